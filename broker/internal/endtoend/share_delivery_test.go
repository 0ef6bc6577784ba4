package endtoend

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
)

func TestAWaitingFetchIsWokenByAnAppendAndByAClosedConnection(t *testing.T) {
	t.Parallel()
	q := startQueue(t)
	q.startAt(0)
	for _, want := range []string{"0-0 x1", "0-0 x2"} {
		waiter := q.member("bob" + want)
		request := waiter.fetchRequest(10 * patience)
		require.NoError(t, waiter.Send(request))
		if want == "0-0 x1" {
			q.produce(q.client, 1)
		}
		response, err := waiter.Receive(request)
		require.NoError(t, err)
		assert.Equal(t, []string{want}, acquired(t, response))
		require.NoError(t, waiter.Close())
	}
}

func TestALockThatRunsOutFreesItsRecord(t *testing.T) {
	t.Parallel()
	q := startQueue(t)
	q.configure("share.record.lock.duration.ms", "1000")
	q.startAt(0)
	q.produce(q.client, 1)
	alice, bob := q.member("alice"), q.member("bob")
	require.Equal(t, []string{"0-0 x1"}, alice.fetch(patience))
	assert.Equal(t, []string{"0-0 x2"}, bob.fetch(patience))
	assert.Equal(t, kerr.InvalidRecordState.Code, alice.acknowledge(0, accept))
}

func TestANewGroupStartsWhereItsSettingSays(t *testing.T) {
	t.Parallel()
	for reset, want := range map[string]int64{"earliest": 0, "by_duration:PT1H30M": 1, "by_duration:PT1S": 2, "latest": 2} {
		t.Run(reset, func(t *testing.T) {
			t.Parallel()
			q := startQueue(t)
			q.configure("share.auto.offset.reset", reset)
			for _, age := range []time.Duration{2 * time.Hour, time.Hour} {
				require.NoError(t, q.client.ProduceSync(t.Context(), &kgo.Record{Timestamp: time.Now().Add(-age)}).FirstErr())
			}
			require.Len(t, q.heartbeat("alice", q.heartbeat("alice", 0).MemberEpoch).Assignment.TopicPartitions, 1)
			q.member("alice").fetch(0)
			assert.Equal(t, [2]int64{want, 2 - want}, q.standing(q.leader("t")))
		})
	}
}

func TestReadCommittedLeavesOutAbortedAndOpenTransactions(t *testing.T) {
	t.Parallel()
	q := startQueue(t)
	q.configure("share.isolation.level", "read_committed")
	q.startAt(0)
	writer, alice := q.newClient(kgo.TransactionalID("x")), q.member("alice")
	require.NoError(t, writer.BeginTransaction())
	q.produce(writer, 2)
	assert.Empty(t, alice.fetch(0))
	require.NoError(t, writer.EndTransaction(t.Context(), kgo.TryAbort))
	assert.Equal(t, []string{"2-2 x1"}, alice.fetch(patience), "only the marker")
}

func TestDeletedRecordsAreSkippedAndMayStillBeAcknowledged(t *testing.T) {
	t.Parallel()
	q := startQueue(t)
	q.startAt(0)
	q.produce(q.client, 1)
	alice := q.member("alice")
	require.Equal(t, []string{"0-0 x1"}, alice.fetch(patience))
	q.produce(q.client, 3)
	askQueue[*kmsg.DeleteRecordsResponse](q, &kmsg.DeleteRecordsRequest{TimeoutMillis: 60000, Topics: []kmsg.DeleteRecordsRequestTopic{
		{Topic: "t", Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: 3}}},
	}})
	assert.Equal(t, []string{"3-3 x1"}, alice.fetch(patience))
	assert.Zero(t, alice.acknowledge(0, accept))
	assert.Equal(t, [2]int64{3, 1}, q.standing(q.leader("t")))
}

func TestAResetFencesASessionThatIsStillOpen(t *testing.T) {
	t.Parallel()
	q := startQueue(t)
	q.startAt(0)
	q.produce(q.client, 3)
	alice := q.member("alice")
	require.Equal(t, []string{"0-2 x1"}, alice.fetch(patience))
	q.startAt(1)
	assert.Equal(t, kerr.NotLeaderForPartition.Code, alice.acknowledge(0, accept, accept, accept))
	assert.Equal(t, []string{"1-2 x1"}, alice.fetch(patience))
}

func TestRecordsThatAreGivenUpBecomeDeadLetters(t *testing.T) {
	t.Parallel()
	q := startQueue(t, brokertest.Brokers(2), brokertest.Setting("errors.deadletterqueue.auto.create.topics.enable", "true"))
	q.configure("errors.deadletterqueue.topic.name", "dlq.t")
	q.configure("errors.deadletterqueue.copy.record.enable", "true")
	q.configure("share.delivery.count.limit", "2")
	q.startAt(0)
	q.produce(q.client, 3)
	alice := q.member("alice")
	require.Equal(t, []string{"0-2 x1"}, alice.fetch(patience))
	require.Zero(t, alice.acknowledge(0, accept, reject, release))
	require.Equal(t, []string{"2-2 x2"}, alice.fetch(patience))
	require.Zero(t, alice.acknowledge(2, release))
	q.eventually(func() bool { return q.standing(q.leader("t")) == [2]int64{3, 0} })

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var letters [][]string
	for reader := q.newClient(kgo.ConsumeTopics("dlq.t")); len(letters) < 2; {
		fetches := reader.PollFetches(ctx)
		require.NoError(t, ctx.Err())
		for _, record := range fetches.Records() {
			letter := []string{string(record.Value)}
			for _, header := range record.Headers {
				letter = append(letter, string(header.Value))
			}
			letters = append(letters, letter)
		}
	}
	assert.Equal(t, [][]string{
		{"v1", "t", "0", "1", "g", "1", "a consumer rejected the record"},
		{"v2", "t", "0", "2", "g", "2", "the record reached the limit on deliveries"},
	}, letters)
}
