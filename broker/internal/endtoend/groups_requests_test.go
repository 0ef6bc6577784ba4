package endtoend

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

// groupRig is a connection to a broker that coordinates every group, in a cluster
// that has a topic "t" of four partitions.
type groupRig struct {
	*wiretest.Conn
	cluster *brokertest.Cluster
	topicID protocol.UUID
}

func startGroupRig(t testing.TB, options ...brokertest.Option) *groupRig {
	cluster := brokertest.Start(t, append(options, brokertest.Topic("t", 4))...)
	conn := wiretest.Dial(t, cluster.Addrs()[0])
	require.Zero(t, wiretest.Ask[*kmsg.FindCoordinatorResponse](t, conn, 0, kmsg.NewPtrFindCoordinatorRequest()).ErrorCode)
	topics := wiretest.Ask[*kmsg.MetadataResponse](t, conn, 12, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: new("t")}}}).Topics
	return &groupRig{conn, cluster, topics[0].TopicID}
}

func (l *groupRig) commitRequest(group string, offset int64, partitions ...int32) *kmsg.OffsetCommitRequest {
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.Topics = group, []kmsg.OffsetCommitRequestTopic{{Topic: "t", TopicID: l.topicID}}
	for _, index := range partitions {
		partition := kmsg.NewOffsetCommitRequestTopicPartition()
		partition.Partition, partition.Offset, partition.LeaderEpoch = index, offset, 3
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, partition)
	}
	return request
}

// fetch asks for partitions of "t", or for all offsets if none is named.
func (l *groupRig) fetch(t *testing.T, version int16, group string, partitions ...int32) (fetched []kmsg.OffsetFetchResponseTopicPartition) {
	t.Helper()
	request := &kmsg.OffsetFetchRequest{Group: group, Groups: []kmsg.OffsetFetchRequestGroup{{Group: group, MemberEpoch: -1}}}
	if partitions != nil {
		request.Topics = []kmsg.OffsetFetchRequestTopic{{Topic: "t", Partitions: partitions}}
		request.Groups[0].Topics = []kmsg.OffsetFetchRequestGroupTopic{{Topic: "t", TopicID: l.topicID, Partitions: partitions}}
	}
	response := wiretest.Ask[*kmsg.OffsetFetchResponse](t, l.Conn, version, request)
	require.Zero(t, response.ErrorCode)
	for _, topic := range response.Topics {
		fetched = append(fetched, topic.Partitions...)
	}
	for _, group := range response.Groups {
		require.Zero(t, group.ErrorCode)
		for _, topic := range group.Topics {
			for _, partition := range topic.Partitions {
				fetched = append(fetched, kmsg.OffsetFetchResponseTopicPartition(partition))
			}
		}
	}
	return fetched
}

func nextRecord(t *testing.T, client *kgo.Client) *kgo.Record {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for {
		fetches := client.PollRecords(ctx, 1)
		require.NoError(t, fetches.Err())
		if records := fetches.Records(); len(records) > 0 {
			return records[0]
		}
	}
}

func commitCodes(response *kmsg.OffsetCommitResponse) (codes []int16) {
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			codes = append(codes, partition.ErrorCode)
		}
	}
	return codes
}

func TestOffsetsComeBackAsCommittedAtEveryVersion(t *testing.T) {
	t.Parallel()
	l := startGroupRig(t)
	for version := range int16(11) {
		group := fmt.Sprint("v", version)
		request := l.commitRequest(group, 7, 0, 1)
		request.Topics[0].Partitions[1].Metadata = new("note")
		require.Equal(t, []int16{0, 0}, commitCodes(wiretest.Ask[*kmsg.OffsetCommitResponse](t, l.Conn, version, request)))

		epoch := int32(-1)
		if version >= 6 {
			epoch = 3
		}
		want := []kmsg.OffsetFetchResponseTopicPartition{
			{Partition: 0, Offset: 7, LeaderEpoch: epoch, Metadata: new("")},
			{Partition: 1, Offset: 7, LeaderEpoch: epoch, Metadata: new("note")},
			{Partition: 2, Offset: -1, LeaderEpoch: -1, Metadata: new("")},
		}
		assert.Equal(t, want, l.fetch(t, version, group, 0, 1, 2), "v%d", version)
		if version >= 2 {
			assert.Equal(t, want[:2], l.fetch(t, version, group), "v%d", version)
		}
	}
}

func TestBadPartitionsOfACommitDoNotStopTheRest(t *testing.T) {
	t.Parallel()
	l := startGroupRig(t)
	for version, unknownTopic := range map[int16]*kerr.Error{2: kerr.UnknownTopicOrPartition, 10: kerr.UnknownTopicID} {
		request := l.commitRequest("g", int64(version), 0, 9, 1)
		request.Topics[0].Partitions[2].Metadata = new(strings.Repeat("x", 4097))
		request.Topics = append(request.Topics, kmsg.OffsetCommitRequestTopic{Topic: "gone", TopicID: protocol.NewUUID(), Partitions: request.Topics[0].Partitions[:1]})

		assert.Equal(t, []int16{kerr.UnknownTopicOrPartition.Code, 0, kerr.OffsetMetadataTooLarge.Code, unknownTopic.Code},
			commitCodes(wiretest.Ask[*kmsg.OffsetCommitResponse](t, l.Conn, version, request)))
		fetched := l.fetch(t, version, "g")
		require.Len(t, fetched, 1)
		assert.EqualValues(t, version, fetched[0].Offset)
	}
}

func TestPipelinedCommitsThatWaitForTheDiskKeepTheirOrder(t *testing.T) {
	t.Parallel()
	l := startGroupRig(t, brokertest.Setting("log.flush.interval.messages", "1"))
	const commits = 100
	var request *kmsg.OffsetCommitRequest
	for offset := range int64(commits) {
		request = l.commitRequest("g", offset, 0, 9)
		request.Version = 9
		require.NoError(t, l.Send(request))
	}
	for range commits {
		response, err := l.Receive(request)
		require.NoError(t, err)
		require.Equal(t, []int16{kerr.UnknownTopicOrPartition.Code, 0}, commitCodes(response.(*kmsg.OffsetCommitResponse)))
	}
	assert.EqualValues(t, commits-1, l.fetch(t, 9, "g", 0)[0].Offset)
}

func TestClassicGroupLivesAndDiesAtEveryVersion(t *testing.T) {
	t.Parallel()
	l := startGroupRig(t)
	for version := range int16(10) {
		group := fmt.Sprint("v", version)
		join := &kmsg.JoinGroupRequest{
			Group: group, SessionTimeoutMillis: 600000, RebalanceTimeoutMillis: 600000, ProtocolType: "workers",
			Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "p", Metadata: []byte("skills")}},
		}
		joined := wiretest.Ask[*kmsg.JoinGroupResponse](t, l.Conn, version, join)
		if version >= 4 {
			require.Equal(t, kerr.MemberIDRequired.Code, joined.ErrorCode)
			join.MemberID = joined.MemberID
			joined = wiretest.Ask[*kmsg.JoinGroupResponse](t, l.Conn, version, join)
		}
		id := joined.MemberID
		require.Equal(t, []kmsg.JoinGroupResponseMember{{MemberID: id, ProtocolMetadata: []byte("skills")}}, joined.Members)

		synced := wiretest.Ask[*kmsg.SyncGroupResponse](t, l.Conn, min(version, 5), &kmsg.SyncGroupRequest{
			Group: group, MemberID: id, Generation: 1, ProtocolType: new("workers"), Protocol: new("p"),
			GroupAssignment: []kmsg.SyncGroupRequestGroupAssignment{{MemberID: id, MemberAssignment: []byte("work")}},
		})
		assert.Equal(t, "work", string(synced.MemberAssignment))
		assert.Zero(t, wiretest.Ask[*kmsg.HeartbeatResponse](t, l.Conn, min(version, 4), &kmsg.HeartbeatRequest{Group: group, MemberID: id, Generation: 1}).ErrorCode)

		describe := func() kmsg.DescribeGroupsResponseGroup {
			return wiretest.Ask[*kmsg.DescribeGroupsResponse](t, l.Conn, min(version, 6), &kmsg.DescribeGroupsRequest{Groups: []string{group}}).Groups[0]
		}
		assert.Equal(t, []kmsg.DescribeGroupsResponseGroupMember{{
			MemberID: id, ClientID: wiretest.ClientID, ClientHost: "/127.0.0.1", ProtocolMetadata: []byte("skills"), MemberAssignment: []byte("work"),
		}}, describe().Members)
		assert.Len(t, wiretest.Ask[*kmsg.ListGroupsResponse](t, l.Conn, min(version, 5), &kmsg.ListGroupsRequest{}).Groups, 1)

		remove := func() int16 {
			return wiretest.Ask[*kmsg.DeleteGroupsResponse](t, l.Conn, min(version, 3), &kmsg.DeleteGroupsRequest{Groups: []string{group}}).Groups[0].ErrorCode
		}
		assert.Equal(t, kerr.NonEmptyGroup.Code, remove())
		leave := &kmsg.LeaveGroupRequest{Group: group, MemberID: id, Members: []kmsg.LeaveGroupRequestMember{{MemberID: id}}}
		assert.Zero(t, wiretest.Ask[*kmsg.LeaveGroupResponse](t, l.Conn, min(version, 5), leave).ErrorCode)
		assert.Zero(t, remove())
		assert.Equal(t, "Dead", describe().State)
		assert.Equal(t, version >= 6, describe().ErrorCode == kerr.GroupIDNotFound.Code)

		again := wiretest.Ask[*kmsg.LeaveGroupResponse](t, l.Conn, min(version, 5), leave)
		if version >= 3 {
			again.ErrorCode = again.Members[0].ErrorCode
		}
		assert.Equal(t, kerr.UnknownMemberID.Code, again.ErrorCode)
	}
}

func (l *groupRig) joinModern(t *testing.T, group string, topics ...string) *kmsg.ConsumerGroupHeartbeatResponse {
	return wiretest.Ask[*kmsg.ConsumerGroupHeartbeatResponse](t, l.Conn, 0, &kmsg.ConsumerGroupHeartbeatRequest{
		Group: group, SubscribedTopicNames: topics, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
	})
}

func TestGroupsAreListedByStateAndType(t *testing.T) {
	t.Parallel()
	l := startGroupRig(t)
	wiretest.Ask[*kmsg.OffsetCommitResponse](t, l.Conn, 9, l.commitRequest("offsets", 1, 0))
	require.Zero(t, l.joinModern(t, "modern", "t").ErrorCode)
	list := func(request kmsg.ListGroupsRequest) []kmsg.ListGroupsResponseGroup {
		return wiretest.Ask[*kmsg.ListGroupsResponse](t, l.Conn, 5, &request).Groups
	}
	assert.Equal(t, []kmsg.ListGroupsResponseGroup{{Group: "offsets", GroupState: "Empty", GroupType: "classic"}},
		list(kmsg.ListGroupsRequest{StatesFilter: []string{"EMPTY"}}))
	assert.Equal(t, []kmsg.ListGroupsResponseGroup{{Group: "modern", ProtocolType: "consumer", GroupState: "Stable", GroupType: "consumer"}},
		list(kmsg.ListGroupsRequest{TypesFilter: []string{"Consumer", "share"}}))
}

func TestGroupsOwnSettingsReachItsMembers(t *testing.T) {
	t.Parallel()
	l := startGroupRig(t)
	altered := wiretest.Ask[*kmsg.IncrementalAlterConfigsResponse](t, l.Conn, 1, &kmsg.IncrementalAlterConfigsRequest{
		Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: "slow",
			Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "consumer.heartbeat.interval.ms", Value: new("9000")}},
		}},
	})
	require.Zero(t, altered.Resources[0].ErrorCode)
	assert.EqualValues(t, 9000, l.joinModern(t, "slow", "t").HeartbeatIntervalMillis)
	assert.EqualValues(t, 5000, l.joinModern(t, "other", "t").HeartbeatIntervalMillis)
}

func TestRequestCannotMultiplyItsAnswerByRepeatingItself(t *testing.T) {
	t.Parallel()
	l := startGroupRig(t)
	refused, repeated := kerr.InvalidRequest.Code, slices.Repeat([]string{"g"}, 9)
	described := wiretest.Ask[*kmsg.DescribeGroupsResponse](t, l.Conn, 5, &kmsg.DescribeGroupsRequest{Groups: repeated}).Groups
	assert.Equal(t, []int16{refused, 0}, []int16{described[0].ErrorCode, described[1].ErrorCode})
	assert.Equal(t, refused, wiretest.Ask[*kmsg.ConsumerGroupDescribeResponse](t, l.Conn, 1, &kmsg.ConsumerGroupDescribeRequest{Groups: repeated}).Groups[0].ErrorCode)
	assert.Equal(t, refused, wiretest.Ask[*kmsg.OffsetFetchResponse](t, l.Conn, 8, &kmsg.OffsetFetchRequest{
		Groups: slices.Repeat([]kmsg.OffsetFetchRequestGroup{{Group: "g"}}, 9),
	}).Groups[8].ErrorCode)
	assert.Equal(t, refused, wiretest.Ask[*kmsg.OffsetFetchResponse](t, l.Conn, 7, &kmsg.OffsetFetchRequest{
		Topics: []kmsg.OffsetFetchRequestTopic{{Topic: "t", Partitions: make([]int32, 9)}},
	}).ErrorCode)
}

func TestConsumerProtocolCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	l := startGroupRig(t, brokertest.Setting("group.coordinator.rebalance.protocols", "classic"))
	assert.Equal(t, kerr.UnsupportedVersion.Code, l.joinModern(t, "g", "t").ErrorCode)
}

func TestCoordinatorIsFoundForEveryKindOfKey(t *testing.T) {
	t.Parallel()
	l := startGroupRig(t)
	find := func(version int16, kind int8, key string) int16 {
		response := wiretest.Ask[*kmsg.FindCoordinatorResponse](t, l.Conn, version, &kmsg.FindCoordinatorRequest{
			CoordinatorType: kind, CoordinatorKey: key, CoordinatorKeys: []string{key},
		})
		if version >= 4 {
			found := response.Coordinators[0]
			response.ErrorCode, response.Host, response.Port = found.ErrorCode, found.Host, found.Port
		}
		if response.ErrorCode == 0 {
			assert.Equal(t, l.cluster.Addrs()[0], fmt.Sprint(response.Host, ":", response.Port))
		}
		return response.ErrorCode
	}
	for version := range int16(7) {
		assert.Zero(t, find(version, 0, "g"))
		assert.Zero(t, find(version, 1, "txn"))
	}
	sharePartition := fmt.Sprint("with:colon:", l.topicID, ":0")
	assert.Zero(t, find(6, 2, sharePartition))
	assert.Equal(t, kerr.InvalidRequest.Code, find(5, 2, sharePartition))
	assert.Equal(t, kerr.InvalidRequest.Code, find(6, 2, "g:t:0"))
	assert.Equal(t, kerr.InvalidRequest.Code, find(6, 9, "g"))
}

func TestCommitIsARecordAtThePartitionThatKafkaWouldChoose(t *testing.T) {
	t.Parallel()
	l := startGroupRig(t)
	wiretest.Ask[*kmsg.OffsetCommitResponse](t, l.Conn, 9, l.commitRequest("my-group", 42, 2))
	record := nextRecord(t, connect(t, l.cluster.Addrs(), kgo.ConsumeTopics(protocol.ConsumerOffsetsTopic)))

	var key kmsg.OffsetCommitKey
	var value kmsg.OffsetCommitValue
	require.NoError(t, key.ReadFrom(record.Key))
	require.NoError(t, value.ReadFrom(record.Value))
	assert.EqualValues(t, 12, record.Partition)
	assert.Equal(t, kmsg.OffsetCommitKey{Version: 1, Group: "my-group", Topic: "t", Partition: 2}, key)
	assert.EqualValues(t, 42, value.Offset)
}

func TestDeletingATopicDeletesItsOffsets(t *testing.T) {
	t.Parallel()
	l := startGroupRig(t)
	wiretest.Ask[*kmsg.OffsetCommitResponse](t, l.Conn, 9, l.commitRequest("g", 1, 0))
	client := connect(t, l.cluster.Addrs(), kgo.ConsumeTopics(protocol.ConsumerOffsetsTopic))
	_, err := kadm.NewClient(client).DeleteTopic(t.Context(), "t")
	require.NoError(t, err)
	assert.Empty(t, l.fetch(t, 9, "g"))
	assert.NotNil(t, nextRecord(t, client).Value)
	assert.Nil(t, nextRecord(t, client).Value)
}

func TestGroupShowsNothingOfATopicThatItsCallerMayNotSee(t *testing.T) {
	t.Parallel()
	l := startGroupRig(t, brokertest.Topic("open", 1), brokertest.Settings(map[string]string{
		"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer", "allow.everyone.if.no.acl.found": "true",
	}))
	wiretest.Ask[*kmsg.OffsetCommitResponse](t, l.Conn, 9, l.commitRequest("g", 1, 0))
	require.Zero(t, l.joinModern(t, "reader", "t").ErrorCode)
	_, err := kadm.NewClient(connect(t, l.cluster.Addrs())).CreateACLs(t.Context(), kadm.NewACLs().
		Deny("User:ANONYMOUS").Topics("t").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpAll))
	require.NoError(t, err)

	denied := kerr.TopicAuthorizationFailed.Code
	assert.Equal(t, []int16{denied}, commitCodes(wiretest.Ask[*kmsg.OffsetCommitResponse](t, l.Conn, 10, l.commitRequest("g", 2, 0))))
	assert.Equal(t, denied, l.fetch(t, 9, "g", 0)[0].ErrorCode)
	assert.Empty(t, l.fetch(t, 9, "g"))
	assert.Equal(t, denied, l.joinModern(t, "other", "open", "t").ErrorCode)
	assert.Equal(t, denied, wiretest.Ask[*kmsg.ConsumerGroupDescribeResponse](t, l.Conn, 1, &kmsg.ConsumerGroupDescribeRequest{Groups: []string{"reader"}}).Groups[0].ErrorCode)
	assert.Equal(t, denied, wiretest.Ask[*kmsg.OffsetDeleteResponse](t, l.Conn, 0, &kmsg.OffsetDeleteRequest{
		Group: "g", Topics: []kmsg.OffsetDeleteRequestTopic{{Topic: "t", Partitions: []kmsg.OffsetDeleteRequestTopicPartition{{}}}},
	}).Topics[0].Partitions[0].ErrorCode)

	byPattern := &kmsg.ConsumerGroupHeartbeatRequest{
		Group: "regex", MemberID: "m", SubscribedTopicRegex: new("[a-z]+"), Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
	}
	byPattern.MemberEpoch = wiretest.Ask[*kmsg.ConsumerGroupHeartbeatResponse](t, l.Conn, 1, byPattern).MemberEpoch
	matched := wiretest.Ask[*kmsg.ConsumerGroupHeartbeatResponse](t, l.Conn, 1, byPattern)
	require.Len(t, matched.Assignment.Topics, 1)
	assert.NotEqualValues(t, l.topicID, matched.Assignment.Topics[0].TopicID)
}

// BenchmarkOffsetCommit sets a pipelined commit beside a heartbeat for a group
// that does not exist, which costs the connection and the dispatch alone.
func BenchmarkOffsetCommit(b *testing.B) {
	const depth = 64
	l := startGroupRig(b)
	commit := l.commitRequest("g", 1, 0)
	commit.Version = 9
	for _, request := range []kmsg.Request{&kmsg.HeartbeatRequest{Version: 4, Group: "none"}, commit} {
		b.Run(kmsg.NameForKey(request.Key()), func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; i < b.N; i += depth {
				for range depth {
					require.NoError(b, l.Send(request))
				}
				for range depth {
					_, err := l.Receive(request)
					require.NoError(b, err)
				}
			}
		})
	}
}
