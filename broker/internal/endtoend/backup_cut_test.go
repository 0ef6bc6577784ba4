package endtoend

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/backup"
	"github.com/klamm/klamm/internal/backup/wire"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

func TestCommitWaitsWhileABackupTakesItsCut(t *testing.T) {
	t.Parallel()
	for endTxnVersion, versions := range map[int16]*kversion.Versions{3: kversion.V3_7_0(), 5: kversion.Stable()} {
		t.Run(fmt.Sprint("EndTxn v", endTxnVersion), func(t *testing.T) {
			t.Parallel()
			b := newBackedUp(t, 1)
			b.create("a", 1, nil)
			b.create("b", 1, nil)
			require.NoError(t, b.beginTransfer("before", kgo.MaxVersions(versions)).EndTransaction(b.ctx, kgo.TryCommit))
			open := b.beginTransfer("during", kgo.MaxVersions(versions))
			producerID, epoch, err := open.ProducerID(b.ctx)
			require.NoError(t, err)

			b.take(before(wire.HoldCommits, func() {}), before(wire.ReadLogs, func() {
				commit := &kmsg.EndTxnRequest{TransactionalID: "during", ProducerID: producerID, ProducerEpoch: epoch, Commit: true}
				assert.Equal(t, kerr.ConcurrentTransactions.Code, wiretest.Ask[*kmsg.EndTxnResponse](t, b.dial(), endTxnVersion, commit).ErrorCode)
				err := b.cluster().Ask(b.ctx, 1, wire.Question{Step: wire.HoldCommits, Hold: protocol.NewUUID()}, new(any))
				assert.ErrorContains(t, err, "another backup")
			}))
			require.NoError(t, open.EndTransaction(b.ctx, kgo.TryCommit))

			restored := b.restore()
			assert.Equal(t, wholeTransfer, restored.transferred("before"))
			assert.Equal(t, noTransfer, restored.transferred("during"))
			require.NoError(t, restored.beginTransfer("during", kgo.MaxVersions(versions)).EndTransaction(b.ctx, kgo.TryCommit))
			assert.Equal(t, []string{"0 before=1", "4 during=1"}, restored.committed("a"))
		})
	}
}

func TestCutIsTakenAgainIfItsHoldHasEnded(t *testing.T) {
	t.Parallel()
	b := newBackedUp(t, 1)
	b.create("a", 1, nil)
	b.create("b", 1, nil)
	open := b.beginTransfer("late")
	var hold protocol.UUID
	b.take(cue{wire.HoldCommits, func(question wire.Question) { hold = question.Hold }}, before(wire.ReadLogs, func() {
		// The offsets have been read, and the logs have not.
		assert.NoError(t, b.cluster().Ask(b.ctx, 1, wire.Question{Step: wire.ReleaseCommits, Hold: hold}, new(any)))
		assert.NoError(t, open.EndTransaction(b.ctx, kgo.TryCommit))
	}))
	assert.Equal(t, wholeTransfer, b.restore().transferred("late"))
}

func TestCutIsTakenAgainIfTheFirstTransactionComesDuringIt(t *testing.T) {
	t.Parallel()
	b := newBackedUp(t, 1)
	b.create("a", 1, nil)
	b.create("b", 1, nil)
	require.NoError(t, b.admin.CommitAllOffsets(b.ctx, "other", kadm.Offsets{"a": {0: {Topic: "a", LeaderEpoch: -1}}}))
	// The groups are read once to check the rights, and once for the cut.
	b.take(before(wire.ReadGroups, func() {}), before(wire.ReadGroups, func() {}), before(wire.ReadLogs, func() {
		assert.NoError(t, b.beginTransfer("first").EndTransaction(b.ctx, kgo.TryCommit))
	}))
	assert.Equal(t, wholeTransfer, b.restore().transferred("first"))
}

func TestKeyThatIsCompactedAwayAfterTheCutIsNotLost(t *testing.T) {
	t.Parallel()
	b := newBackedUp(t, 1)
	b.create("a", 1, nil)
	b.create("b", 1, nil)
	require.NoError(t, b.beginTransfer("any").EndTransaction(b.ctx, kgo.TryCommit))
	b.create(topic, 1, eagerCompaction(never))
	b.write(topic, "first=1")
	b.take(before(wire.HoldCommits, func() { b.write(topic, "key=old") }), before(fetchStep, func() {
		b.write(topic, "key=new")
		b.awaitCompaction(topic, "key=old")
	}))
	assert.Subset(t, b.restore().committed(topic), []string{"0 first=1", "2 key=new"})
}

func TestRecordsThatAreDeletedAfterTheCutMoveTheCut(t *testing.T) {
	t.Parallel()
	b := newBackedUp(t, 1)
	b.create("a", 1, nil)
	b.create("b", 1, nil)
	b.create("doomed", 1, nil)
	require.NoError(t, b.beginTransfer("any").EndTransaction(b.ctx, kgo.TryCommit))
	b.take(before(wire.HoldCommits, func() { b.write("b", "k=1"); b.write("doomed", "k=1") }), before(fetchStep, func() {
		b.write("b", "k=2")
		b.deleteRecords("b", 3)
		_, err := b.admin.DeleteTopic(b.ctx, "doomed")
		assert.NoError(t, err)
	}))
	restored := b.restore()
	assert.Equal(t, []string{"3 k=2"}, restored.committed("b"))
	topics, err := restored.admin.ListTopics(b.ctx)
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b"}, topics.Names())
}

func (b *backedUp) deleteRecords(topic string, below int64) {
	deleted, err := b.admin.DeleteRecords(b.ctx, kadm.Offsets{topic: {0: {Topic: topic, At: below}}})
	require.NoError(b.t, err)
	require.NoError(b.t, deleted.Error())
}

func TestBackupWaitsForAllThatWasAcknowledgedOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.Brokers(2), brokertest.Faults(), brokertest.Settings(fewShards),
		brokertest.Topics(broker.Topic{Name: topic, Partitions: 1, Replicas: 2, Settings: settings{"min.insync.replicas": "2"}}))
	o := &opened{Broker: cluster.Broker, t: t, ctx: bounded(t)}
	b := withBackupDir(o, t.TempDir())
	b.write(topic, "k=committed")
	follower := broker.Follower{Broker: partitionsOf(t, o.Addrs()[0], topic)[0].Replicas[1], Topic: topic}
	require.NoError(t, cluster.Faults().Hold(o.ctx, follower))
	b.writeWith(o.newClient(kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.LeaderAck())), topic, "k=acknowledged")

	_, err := backup.Take(o.ctx, backup.Options{Cluster: b.cluster(), Dir: b.dir})
	require.ErrorContains(t, err, "t-0 has records from before the backup that are not yet committed")
	b.take(before(fetchStep, func() { assert.NoError(t, cluster.Faults().Release(o.ctx, follower)) }))
	assert.Equal(t, []string{"0 k=committed", "1 k=acknowledged"}, b.restore().committed(topic))
}

func TestBackupHasNoCommitBeyondItsRecords(t *testing.T) {
	t.Parallel()
	b := newBackedUp(t, 1)
	b.create(topic, 1, nil)
	b.write(topic, "k=1", "k=2")
	const group, note = "not UTF-8: \xff", "\x00\xfe"
	require.NoError(t, b.admin.CommitAllOffsets(b.ctx, group, kadm.Offsets{topic: {0: {Topic: topic, At: 99, LeaderEpoch: -1, Metadata: note}}}))
	b.take()
	offsets, err := b.restore().admin.FetchOffsets(b.ctx, group)
	require.NoError(t, err)
	assert.Equal(t, kadm.Offset{Topic: topic, TopicID: kadm.TopicID(b.topicID(topic)), At: 2, LeaderEpoch: -1, Metadata: note}, offsets[topic][0].Offset)
}
