package endtoend

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/mirroradmin"
	"github.com/klamm/klamm/internal/testhook"
)

func (s side) transactor() *kgo.Client {
	return connect(s.t, s.addrs, kgo.TransactionalID("app"), kgo.TransactionTimeout(10*time.Minute))
}

// begin leaves a transaction open, with a record in each topic.
func (s side) begin(producer *kgo.Client, topics ...string) {
	require.NoError(s.t, producer.BeginTransaction())
	for _, name := range topics {
		s.write(producer, name, 1)
	}
}

// commitIn adds a group's offset to the open transaction.
func (s side) commitIn(producer *kgo.Client, group, topic string, offset int64) {
	ctx := bounded(s.t)
	id, epoch, err := producer.ProducerID(ctx)
	require.NoError(s.t, err)
	described, err := s.admin.ListTopics(ctx, topic)
	require.NoError(s.t, err)
	request := kmsg.NewPtrTxnOffsetCommitRequest()
	request.TransactionalID, request.Group, request.ProducerID, request.ProducerEpoch = "app", group, id, epoch
	request.Topics = []kmsg.TxnOffsetCommitRequestTopic{{Topic: topic, TopicID: described[topic].ID, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: offset}}}}
	eventually(s.t, func(t *assert.CollectT) {
		response, err := request.RequestWith(ctx, producer)
		require.NoError(t, err)
		assert.NoError(t, kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode))
	})
}

func waitsFor(text string) func(mirroradmin.Promotion) bool {
	return func(p mirroradmin.Promotion) bool { return !strings.Contains(p.Waiting, text) }
}

func TestPromotionTakesTheLastOffsetsAndAbortsWhatIsOpen(t *testing.T) {
	t.Parallel()
	source, target := newSide(t, brokertest.Topic("a", 1), brokertest.Topic("b", 1)), newSide(t)
	target.mirror(source)
	producer := source.transactor()
	source.begin(producer, "a")
	require.NoError(t, producer.EndTransaction(bounded(t), kgo.TryCommit))
	source.begin(producer, "a")
	source.commit("g", "a", 1)

	promotion := target.mustPromote("a")
	require.Equal(t, []mirroradmin.PromotedTopic{{Name: "a", Behind: new(int64(0)), Aborted: 1}}, promotion.Topics)
	require.Empty(t, promotion.ActiveGroups)
	require.EqualValues(t, 1, target.committed(t, "g", "a").At)
	require.Equal(t, 1, target.countCommitted("a"))

	// The other topic is still followed, and the promoted one is not.
	source.commit("g", "a", 3)
	source.commit("g", "b", 0)
	target.awaitCommitted("g", "b", 0)
	require.EqualValues(t, 1, target.committed(t, "g", "a").At)
	require.Equal(t, map[string]string{"a": mirroradmin.Promoted, "b": mirroradmin.Copying}, statesOf(target.mirrorStatus(t)))
}

func TestPromotionWaitsForTheMarkersOfADecidedTransactionAndCanBeRunAgain(t *testing.T) {
	t.Parallel()
	target, release := mirrorHalfATransaction(t)
	promotion, err := target.promote(mirroradmin.Request{}, waitsFor("commit markers"))
	require.NoError(t, err)
	require.False(t, promotion.Done)
	release()
	target.mustPromote()
	require.Equal(t, []int{1, 1}, []int{target.countCommitted("quick"), target.countCommitted("slow")})
}

func TestPromotedOffsetsAgreeWithTheTransactionsThatWereCopied(t *testing.T) {
	t.Parallel()
	source, target := newSide(t, brokertest.Topic("in", 1), brokertest.Topic("x", 1), brokertest.Topic("y", 1)), newSide(t)
	source.write(source.client, "in", 5000)
	source.commit("g", "in", 0)
	target.mirror(source)
	producer, consumed := source.transactor(), int64(0)
	process := func() {
		consumed++
		source.begin(producer, "x", "y")
		source.commitIn(producer, "g", "in", consumed)
	}
	process()
	// The application goes on between the answers, until the promotion has found its offsets pending a few times.
	waits := 0
	promotion, err := target.promote(mirroradmin.Request{}, func(p mirroradmin.Promotion) bool {
		if strings.Contains(p.Waiting, "offsets in an open transaction") && waits < 2 {
			require.NoError(t, producer.EndTransaction(bounded(t), kgo.TryCommit))
			if waits++; waits < 2 {
				process()
			}
		}
		return true
	})
	require.NoError(t, err)
	require.True(t, promotion.Done)
	require.Equal(t, 2, waits)
	require.Equal(t, []int64{2, 2, 2}, []int64{target.committed(t, "g", "in").At, int64(target.countCommitted("x")), int64(target.countCommitted("y"))})
}

func TestTransactionThatEndsDuringThePauseIsCopiedWhole(t *testing.T) {
	t.Parallel()
	source, target := newSide(t, brokertest.Faults(), brokertest.Topic("x", 1), brokertest.Topic("y", 1)), newSide(t)
	target.mirror(source)
	producer := source.transactor()
	source.begin(producer, "x", "y")
	// The pause begins with a Metadata request, whose delay holds it open.
	slow, err := source.Faults().Disturb(broker.Requests{API: "Metadata", ClientID: "klamm-mirror", Delay: 300 * time.Millisecond})
	require.NoError(t, err)
	var promoting sync.WaitGroup
	var promotion mirroradmin.Promotion
	promoting.Go(func() { promotion, err = sideAt(t, target.addrs...).promote(mirroradmin.Request{}, nil) })
	eventually(t, func(t *assert.CollectT) {
		assert.NotEqual(t, mirroradmin.Copying, target.mirrorStatus(t).Topics[0].State)
	})
	require.NoError(t, producer.EndTransaction(bounded(t), kgo.TryCommit))
	slow.End()
	promoting.Wait()
	require.NoError(t, err)
	// On a slow machine the commit may come too late, and is then aborted as a whole.
	committed := 1 - promotion.Topics[0].Aborted
	t.Logf("committed: %d", committed)
	require.Equal(t, []int{committed, committed}, []int{target.countCommitted("x"), target.countCommitted("y")})
}

func TestPromotionWhoseBrokerIsKilledCanBeRunAgain(t *testing.T) {
	t.Parallel()
	source, target := newSide(t, brokertest.Faults(), brokertest.Topic(topic, 1)), newSide(t)
	source.write(source.client, topic, 2)
	target.mirror(source)
	slow, err := source.Faults().Disturb(broker.Requests{API: "Metadata", ClientID: "klamm-mirror", Delay: 300 * time.Millisecond})
	require.NoError(t, err)
	var promoting sync.WaitGroup
	promoting.Go(func() { _, _ = sideAt(t, target.addrs...).promote(mirroradmin.Request{}, nil) })
	eventually(t, func(t *assert.CollectT) {
		assert.NotEqual(t, mirroradmin.Copying, target.mirrorStatus(t).Topics[0].State)
	})
	nodes := testhook.Of(target.Cluster)
	require.NoError(t, nodes.Kill(nodes.IDs()[0]))
	promoting.Wait()
	slow.End()
	require.NoError(t, nodes.Restart(bounded(t), nodes.IDs()[0]))

	target = sideAt(t, target.addrs...)
	t.Logf("after the restart: %v", statesOf(target.mirrorStatus(t)))
	target.mustPromote()
	require.Equal(t, mirroradmin.Promoted, target.mirrorStatus(t).State)
	require.Equal(t, 2, target.countCommitted(topic))
}

func TestPromotionSaysWhoStillUsesTheSource(t *testing.T) {
	t.Parallel()
	source, target := newSide(t, brokertest.Topic("busy", 1), brokertest.Topic("quiet", 1), brokertest.Setting("group.initial.rebalance.delay.ms", "0")), newSide(t)
	source.write(source.client, "quiet", 1)
	source.commit("idle", "quiet", 1)
	member := connect(t, source.addrs, kgo.ConsumerGroup("live"), kgo.ConsumeTopics("quiet"))
	require.NoError(t, member.CommitRecords(bounded(t), member.PollFetches(bounded(t)).Records()...))
	target.mirror(source)
	ctx, stop := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	defer writing.Wait()
	defer stop()
	writing.Go(func() {
		for ticker := time.NewTicker(5 * time.Millisecond); source.client.ProduceSync(ctx, &kgo.Record{Topic: "busy"}).FirstErr() == nil; {
			<-ticker.C
		}
	})
	promotion := target.mustPromote()
	require.Equal(t, []bool{true, false}, []bool{promotion.Topics[0].StillWritten, promotion.Topics[1].StillWritten})
	require.Equal(t, []string{"live"}, promotion.ActiveGroups)
}

func TestOnlyAForcedPromotionDoesWithoutTheSource(t *testing.T) {
	t.Parallel()
	source, target := newSide(t, brokertest.Topic(topic, 1)), newSide(t)
	source.write(source.client, topic, 4)
	source.commit("g", topic, 3)
	source.begin(source.transactor(), topic)
	target.mirror(source)
	target.awaitEnd(topic, 5)
	target.awaitCommitted("g", topic, 3)
	require.NoError(t, testhook.Of(source.Cluster).Kill(testhook.Of(source.Cluster).IDs()[0]))

	_, err := target.promote(mirroradmin.Request{}, nil)
	require.ErrorContains(t, err, "--force")
	promotion, err := target.promote(mirroradmin.Request{Force: true}, nil)
	require.NoError(t, err)
	require.NotEmpty(t, promotion.SourceTrouble)
	require.Equal(t, []mirroradmin.PromotedTopic{{Name: topic, Behind: new(int64(0)), Aborted: 1}}, promotion.Topics)
	require.EqualValues(t, 3, target.committed(t, "g", topic).At)
	require.Equal(t, 4, target.countCommitted(topic))
	require.Equal(t, mirroradmin.Promoted, target.mirrorStatus(t).State)
}
