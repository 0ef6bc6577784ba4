package groups_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/coordinator/internal/shardtest"
	"github.com/klamm/klamm/coordinator/offsets"
	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/protocol"
)

const (
	group = "g"

	sessionTimeout   = 10 * time.Second
	rebalanceTimeout = time.Minute
	retention        = time.Hour
	retentionCheck   = time.Minute
)

var (
	client    = view.Client{ID: "client", Host: "/127.0.0.1", MayDescribe: func(topic string) bool { return topic != "t-secret" }}
	partition = protocol.TopicPartition{Topic: protocol.ConsumerOffsetsTopic}

	settings = map[string]string{
		"offsets.commit.timeout.ms": "5000", "offsets.topic.compression.codec": "0", "offset.metadata.max.bytes": "16",
		"offsets.retention.minutes": "60", "offsets.retention.check.interval.ms": "60000", "klamm.max.groups": "1000",
		"klamm.max.group.member.bytes": "268435456", "group.share.max.size": "100",
		"share.session.timeout.ms": "10000", "share.heartbeat.interval.ms": "1000", "share.assignment.interval.ms": "0",
		"group.min.session.timeout.ms": "6000", "group.max.session.timeout.ms": "1800000",
		"group.initial.rebalance.delay.ms": "0", "group.max.size": "100", "group.consumer.max.size": "100",
		"group.consumer.assignors": "uniform,range", "group.consumer.migration.policy": "bidirectional",
		"group.consumer.regex.refresh.interval.ms": "600000", "consumer.assignment.interval.ms": "0",
		"consumer.session.timeout.ms": "10000", "consumer.heartbeat.interval.ms": "1000",
	}
)

// fixture is a coordinator with one shard, and a topic "t" of four partitions.
type fixture struct {
	testing.TB
	*coordinator.Coordinator
	broker *shardtest.Broker
	log    *shardtest.Log
	topic  view.Topic
}

func newFixture(t testing.TB) *fixture {
	f := &fixture{TB: t, broker: shardtest.NewBroker(settings)}
	f.broker.SetTopic(protocol.ConsumerOffsetsTopic, 1)
	f.topic = f.broker.SetTopic("t", 4)
	f.Coordinator = coordinator.New(coordinator.Options{Broker: f.broker})
	t.Cleanup(f.Close)
	f.lead(shardtest.NewLog())
	return f
}

func run(t *testing.T, test func(f *fixture)) {
	synctest.Test(t, func(t *testing.T) { test(newFixture(t)) })
}

func (f *fixture) lead(log *shardtest.Log) {
	f.log = log
	f.Lead(partition, 0, log)
}

// failOver hands the shard to a follower that has only what is committed.
func (f *fixture) failOver() {
	f.lead(f.log.Committed())
	synctest.Wait()
}

// pass lets time go by, and the timers that fall due run.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// background runs work until it ends or blocks.
func background[T any](work func() T) <-chan T {
	result := make(chan T, 1)
	go func() { result <- work() }()
	synctest.Wait()
	return result
}

// now returns what must already be there.
func now[T any](f *fixture, result <-chan T) T {
	f.Helper()
	synctest.Wait()
	require.Len(f, result, 1, "still waiting")
	return <-result
}

func (f *fixture) isCode(want *kerr.Error, code int16) {
	f.Helper()
	require.ErrorIs(f, kerr.ErrorForCode(code), want)
}

// listing returns the group's type and state, or "" if there is no such group.
func (f *fixture) listing() string {
	f.Helper()
	groups, err := f.ListGroups(f.Context())
	require.NoError(f, err)
	for _, g := range groups {
		if g.Group == group {
			return g.GroupType + " " + g.GroupState
		}
	}
	return ""
}

func (f *fixture) causes() (causes []rebalance.Cause) {
	f.Helper()
	events, err := f.Rebalances(f.Context(), group)
	require.NoError(f, err)
	for _, event := range events {
		causes = append(causes, event.Cause)
	}
	return causes
}

// offsetCommit returns a commit from outside the group.
func offsetCommit(topic view.Topic, index int32, offset int64) *offsets.Commit {
	return &offsets.Commit{Group: group, Generation: -1, Version: 9, Partitions: []offsets.Partition{{
		TopicPartition: protocol.TopicPartition{Topic: topic.Name, Partition: index}, TopicID: topic.ID, Offset: offset, LeaderEpoch: -1,
	}}}
}

func (f *fixture) commit(commit *offsets.Commit) error {
	pending, err := f.CommitOffsets(f.Context(), commit)
	if err != nil {
		return err
	}
	return pending.Wait(f.Context())
}

func (f *fixture) commitAs(memberID string, generation, index int32) error {
	commit := offsetCommit(f.topic, index, 1)
	commit.MemberID, commit.Generation = memberID, generation
	return f.commit(commit)
}

func (f *fixture) fetch(topic string, index int32, requireStable bool) kmsg.OffsetFetchResponseGroupTopicPartition {
	f.Helper()
	topics, err := f.FetchOffsets(f.Context(), &kmsg.OffsetFetchRequestGroup{
		Group: group, MemberEpoch: -1, Topics: []kmsg.OffsetFetchRequestGroupTopic{{Topic: topic, Partitions: []int32{index}}},
	}, requireStable)
	require.NoError(f, err)
	return topics[0].Partitions[0]
}

func (f *fixture) offset(topic string, index int32) int64 {
	f.Helper()
	return f.fetch(topic, index, false).Offset
}
