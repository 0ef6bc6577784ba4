package endtoend

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

// straggling is a controller and brokers 2, 3 and 4. Broker 2, the straggler, reaches
// the controller over a route. No session times out, so nothing depends on a timer.
type straggling struct {
	t                            *testing.T
	controller, straggler, other *process
	route                        *route
}

func startStraggling(t *testing.T, settings map[string]string) *straggling {
	controller := newQuorum(t, 1, "controller")[0]
	all := []*process{controller}
	for id := range int32(3) {
		all = append(all, newProcess(t, id+2, "broker").list(controller))
	}
	for _, p := range all {
		p.settings["broker.session.timeout.ms"], p.settings["offsets.topic.num.partitions"] = never, "1"
		for key, value := range settings {
			p.settings[key] = value
		}
	}
	s := &straggling{t: t, controller: controller, straggler: all[1], other: all[2], route: newRoute(t, controller.controller)}
	s.straggler.settings["controller.quorum.voters"] = "1@" + s.route.addr
	start(t, all...)
	awaitBrokers(t, s.other.addr, 2, 3, 4)
	return s
}

// place moves a topic's first partition to some brokers, and has the first of them lead.
func (s *straggling) place(topic string, replicas ...int32) {
	eventually(s.t, func(t *assert.CollectT) {
		ask[*kmsg.AlterPartitionAssignmentsResponse](t, s.other.addr, &kmsg.AlterPartitionAssignmentsRequest{
			AllowReplicationFactorChange: true,
			Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{
				{Topic: topic, Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Replicas: replicas}}},
			},
		})
		ask[*kmsg.ElectLeadersResponse](t, s.other.addr, &kmsg.ElectLeadersRequest{Topics: []kmsg.ElectLeadersRequestTopic{{Topic: topic, Partitions: []int32{0}}}})
		partition := partitionsOf(t, s.other.addr, topic)[0]
		assert.Equal(t, replicas[0], partition.Leader)
		assert.ElementsMatch(t, replicas, partition.ISR)
	})
}

// lead gives the straggler a new topic with ten records.
func (s *straggling) lead(topic string, replicas ...int32) {
	createTopic(s.t, s.other.addr, topic, 1, int16(len(replicas)))
	s.place(topic, replicas...)
	produce(s.t, []string{s.other.addr}, topic, "before ", 10)
}

func configure(t *testing.T, addr string, kind kmsg.ConfigResourceType, resource, name, value string) {
	response := ask[*kmsg.IncrementalAlterConfigsResponse](t, addr, &kmsg.IncrementalAlterConfigsRequest{
		Resources: []kmsg.IncrementalAlterConfigsRequestResource{
			{ResourceType: kind, ResourceName: resource, Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: name, Value: &value}}},
		},
	})
	require.Zero(t, response.Resources[0].ErrorCode)
}

// write stores a record through one broker, whatever the others believe.
func write(t *testing.T, addr, topic string, timestamp int64) {
	var builder protocol.Builder
	builder.Add(protocol.Record{Timestamp: timestamp, Key: []byte("key"), Value: []byte("after")})
	request := &kmsg.ProduceRequest{Acks: -1, TimeoutMillis: 60_000, Topics: []kmsg.ProduceRequestTopic{
		{Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: builder.Finish()}}},
	}}
	require.Zero(t, wiretest.Ask[*kmsg.ProduceResponse](t, wiretest.Dial(t, addr), 9, request).Topics[0].Partitions[0].ErrorCode)
}

func listOffset(t require.TestingT, addr, topic string, timestamp int64) (int64, error) {
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{{CurrentLeaderEpoch: -1, Timestamp: timestamp}}}}
	found := ask[*kmsg.ListOffsetsResponse](t, addr, request).Topics[0].Partitions[0]
	return found.Offset, kerr.ErrorForCode(found.ErrorCode)
}

func requireEnd(t *testing.T, addr, topic string, want int64) {
	t.Helper()
	end, err := listOffset(t, addr, topic, -1)
	require.NoError(t, err)
	require.Equal(t, want, end)
}

func fetchError(t *testing.T, addr, topic string, offset int64, lastEpoch int32) error {
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.FetchOffset, wanted.LastFetchedEpoch = offset, lastEpoch
	request := kmsg.NewPtrFetchRequest()
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
	return kerr.ErrorForCode(wiretest.Ask[*kmsg.FetchResponse](t, wiretest.Dial(t, addr), 12, request).Topics[0].Partitions[0].ErrorCode)
}

func TestReplacedLeaderSendsNoConsumerBack(t *testing.T) {
	t.Parallel()
	s := startStraggling(t, nil)
	s.lead("orders", 2, 3, 4)
	epoch := partitionsOf(t, s.straggler.addr, "orders")[0].LeaderEpoch
	s.route.hold()
	s.place("orders", 3, 4)
	write(t, s.other.addr, "orders", 0)
	requireEnd(t, s.other.addr, "orders", 11)

	_, err := listOffset(t, s.straggler.addr, "orders", -1)
	assert.ErrorIs(t, err, kerr.NotLeaderForPartition)
	assert.ErrorIs(t, fetchError(t, s.straggler.addr, "orders", 11, -1), kerr.NotLeaderForPartition)
	assert.ErrorIs(t, fetchError(t, s.straggler.addr, "orders", 11, epoch), kerr.NotLeaderForPartition, "a diverging epoch")
	end := ask[*kmsg.OffsetForLeaderEpochResponse](t, s.straggler.addr, &kmsg.OffsetForLeaderEpochRequest{ReplicaID: -1, Topics: []kmsg.OffsetForLeaderEpochRequestTopic{
		{Topic: "orders", Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{CurrentLeaderEpoch: -1, LeaderEpoch: epoch}}},
	}})
	assert.Equal(t, kerr.NotLeaderForPartition.Code, end.Topics[0].Partitions[0].ErrorCode)
	assert.NoError(t, fetchError(t, s.straggler.addr, "orders", 5, -1), "what it has is committed")
}

func TestFollowersConfirmALeaderThatHasNoController(t *testing.T) {
	t.Parallel()
	s := startStraggling(t, nil)
	s.lead("orders", 2, 3, 4)
	s.lead("single", 2)
	s.route.hold()
	requireEnd(t, s.straggler.addr, "orders", 10)

	createTopic(t, s.other.addr, "unrelated", 1, 1)
	s.controller.kill()
	requireEnd(t, s.straggler.addr, "orders", 10)
	require.ErrorIs(t, fetchError(t, s.straggler.addr, "orders", 11, -1), kerr.OffsetOutOfRange)

	s.other.kill()
	_, err := listOffset(t, s.straggler.addr, "orders", -1)
	require.ErrorIs(t, err, kerr.NotLeaderForPartition, "the silent follower may lead by now")
	_, err = listOffset(t, s.straggler.addr, "orders", -2)
	require.NoError(t, err, "the log can still be read from its start")
	requireEnd(t, s.straggler.addr, "single", 10)
}

func TestReplacedCoordinatorGivesNoOldCommit(t *testing.T) {
	t.Parallel()
	s := startStraggling(t, nil)
	s.lead("orders", 2, 3, 4)
	var offsets kadm.Offsets
	offsets.AddOffset("orders", 0, 4, -1)
	require.NoError(t, kadm.NewClient(newClient(t, []string{s.other.addr})).CommitAllOffsets(bounded(t), "g", offsets))
	s.place(protocol.ConsumerOffsetsTopic, 2, 3, 4)
	committed := func(t require.TestingT) kmsg.OffsetFetchResponseGroup {
		return ask[*kmsg.OffsetFetchResponse](t, s.straggler.addr, &kmsg.OffsetFetchRequest{Groups: []kmsg.OffsetFetchRequestGroup{{Group: "g", MemberEpoch: -1}}}).Groups[0]
	}
	eventually(t, func(t *assert.CollectT) { assert.Len(t, committed(t).Topics, 1) })

	s.route.hold()
	require.Len(t, committed(t).Topics, 1, "its followers confirm it")
	s.place(protocol.ConsumerOffsetsTopic, 3, 4)
	require.Equal(t, kerr.NotCoordinator.Code, committed(t).ErrorCode)
}

func TestShareGroupDoesNotStartUnderOldSettings(t *testing.T) {
	t.Parallel()
	s := startStraggling(t, map[string]string{"share.coordinator.state.topic.num.partitions": "1", "group.share.assignment.interval.ms": "0"})
	s.lead("jobs", 2, 3, 4)
	client := newClient(t, []string{s.other.addr})
	var topicID protocol.UUID
	eventually(t, func(t *assert.CollectT) {
		joined, err := (&kmsg.ShareGroupHeartbeatRequest{GroupID: "g", MemberID: "m", SubscribedTopicNames: []string{"jobs"}}).RequestWith(bounded(s.t), client)
		require.NoError(t, err)
		require.NotNil(t, joined.Assignment)
		require.Len(t, joined.Assignment.TopicPartitions, 1)
		topicID = joined.Assignment.TopicPartitions[0].TopicID
	})
	fetch := func() kmsg.ShareFetchResponseTopicPartition {
		return ask[*kmsg.ShareFetchResponse](t, s.straggler.addr, &kmsg.ShareFetchRequest{
			GroupID: new("g"), MemberID: new("m"), MaxBytes: 1 << 20, MaxRecords: 100,
			Topics: []kmsg.ShareFetchRequestTopic{{TopicID: topicID, Partitions: []kmsg.ShareFetchRequestTopicPartition{{}}}},
		}).Topics[0].Partitions[0]
	}
	requireEnd(t, s.straggler.addr, "jobs", 10) // so it knows where the group's state is

	s.route.hold()
	configure(t, s.other.addr, kmsg.ConfigResourceTypeGroupConfig, "g", "share.auto.offset.reset", "earliest")
	assert.Equal(t, kerr.NotLeaderForPartition.Code, fetch().ErrorCode)
	s.route.release()
	require.Equal(t, []kmsg.ShareFetchResponseTopicPartitionAcquiredRecord{{LastOffset: 9, DeliveryCount: 1}}, fetch().AcquiredRecords)
}

func TestNoRecordIsRemovedUnderOldSettings(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ policy, setting, keeping, logged string }{
		{"delete", "retention.ms", "-1", "deleting old segments"},
		{"compact", "min.compaction.lag.ms", "9000000000000", "compacted"},
	} {
		t.Run(c.policy, func(t *testing.T) {
			t.Parallel()
			s := startStraggling(t, map[string]string{
				"log.initial.task.delay.ms": "0", "log.retention.check.interval.ms": "10", "log.cleaner.backoff.ms": "10",
				"log.cleanup.policy": c.policy, "log.roll.ms": "1", "log.cleaner.min.cleanable.ratio": "0.01",
			})
			for _, topic := range []string{"kept", "cleaned"} {
				createTopic(t, s.other.addr, topic, 1, 1)
				s.place(topic, 2)
				eventually(t, func(t *assert.CollectT) {
					_, err := listOffset(t, s.straggler.addr, topic, -1)
					assert.NoError(t, err)
				})
			}
			fill := func(topic string) {
				for i := range int64(3) {
					write(t, s.straggler.addr, topic, 1+1000*i)
				}
			}
			firstOffset := func(t require.TestingT, topic string) int64 {
				offset, err := listOffset(t, s.straggler.addr, topic, 0)
				require.NoError(t, err)
				return offset
			}

			s.route.hold()
			configure(t, s.other.addr, kmsg.ConfigResourceTypeTopic, "kept", c.setting, c.keeping)
			fill("kept")
			eventually(t, func(t *assert.CollectT) {
				assert.Regexp(t, "retention and compaction wait|"+c.logged, s.straggler.log.String())
			})
			s.route.release()
			eventually(t, func(t *assert.CollectT) {
				assert.Equal(t, c.keeping, settingOf(t, s.straggler.addr, "kept", c.setting))
			})

			s.controller.kill()
			fill("cleaned")
			eventually(t, func(t *assert.CollectT) { assert.NotZero(t, firstOffset(t, "cleaned"), "no broker has newer settings") })
			require.Zero(t, firstOffset(t, "kept"))
		})
	}
}

func settingOf(t require.TestingT, addr, topic, name string) string {
	return *ask[*kmsg.DescribeConfigsResponse](t, addr, &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{name}},
	}}).Resources[0].Configs[0].Value
}
