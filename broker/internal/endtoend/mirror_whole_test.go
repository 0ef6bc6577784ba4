package endtoend

import (
	"context"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/backup"
	"github.com/klamm/klamm/internal/backup/wire"
	"github.com/klamm/klamm/internal/mirroradmin"
	"github.com/klamm/klamm/protocol"
)

// mirrorHalfATransaction returns a mirror that has a commit marker in "quick", and gets the one in "slow" after release.
func mirrorHalfATransaction(t *testing.T) (target side, release func()) {
	source := newSide(t, brokertest.Brokers(2), brokertest.Faults(), brokertest.Topic("quick", 1),
		brokertest.Topics(broker.Topic{Name: "slow", Partitions: 1, Replicas: 2, Settings: settings{"min.insync.replicas": "2"}}))
	target, ctx := newSide(t), bounded(t)
	target.mirror(source)
	producer := source.transactor()
	source.begin(producer, "quick", "slow")
	held := broker.Follower{Topic: "slow", Broker: partitionsOf(t, source.addrs[0], "slow")[0].Replicas[1]}
	require.NoError(t, source.Faults().Hold(ctx, held))
	require.NoError(t, producer.EndTransaction(ctx, kgo.TryCommit))
	target.awaitEnd("quick", 2)
	return target, func() { require.NoError(t, source.Faults().Release(ctx, held)) }
}

func TestDeletingAMirrorSplitsNoTransaction(t *testing.T) {
	t.Parallel()
	target, release := mirrorHalfATransaction(t)
	request := mirroradmin.Request{Action: mirroradmin.Delete, Name: "m", Attempt: protocol.NewUUID()}
	for ctx, released := bounded(t), false; ; {
		response, err := request.Send(ctx, target.client.SeedBrokers()[0])
		require.NoError(t, err)
		if response.Promotion.Done {
			break
		}
		if !released && strings.Contains(response.Promotion.Waiting, "commit markers") {
			release()
			released = true
		}
	}
	require.Equal(t, []int{1, 1}, []int{target.countCommitted("quick"), target.countCommitted("slow")})
}

// restoredFrom starts a broker from a backup.
func restoredFrom(t *testing.T, dir string) side {
	dataDir := filepath.Join(t.TempDir(), "data")
	_, err := broker.Restore{BackupDir: dir, DataDir: dataDir}.Run(bounded(t))
	require.NoError(t, err)
	return sideAt(t, open(t, dataDir, nil).Addrs()...)
}

func TestBackupOfAMirrorSplitsNoTransactionUnlessItIsToldTo(t *testing.T) {
	t.Parallel()
	target, release := mirrorHalfATransaction(t)
	options := backup.Options{Cluster: backup.Over(target.client), Dir: t.TempDir()}
	_, err := backup.Take(bounded(t), options)
	require.ErrorContains(t, err, "--ignore-mirror-sources")
	options.IgnoreSources, options.Patience = true, patience
	_, err = backup.Take(bounded(t), options)
	require.NoError(t, err)

	release()
	options.IgnoreSources = false
	_, err = backup.Take(bounded(t), options)
	require.NoError(t, err)
	restored := restoredFrom(t, options.Dir)
	require.Equal(t, []int{1, 1}, []int{restored.countCommitted("quick"), restored.countCommitted("slow")})
}

func TestBackupOfAMirrorWhoseSourceIsGoneFailsUnlessItIsToldToGoOn(t *testing.T) {
	t.Parallel()
	source, target := newSide(t, brokertest.Topic("orders", 1)), newSide(t)
	target.mirror(source)
	source.begin(source.transactor(), "orders")
	target.awaitEnd("orders", 1)
	require.NoError(t, source.Close())

	options := backup.Options{Cluster: backup.Over(target.client), Dir: t.TempDir()}
	_, err := backup.Take(bounded(t), options)
	require.ErrorContains(t, err, "mirror m: ")
	require.ErrorContains(t, err, "--ignore-mirror-sources")
	options.IgnoreSources, options.Patience = true, patience
	_, err = backup.Take(bounded(t), options)
	require.NoError(t, err)
}

func TestBackupOfAMirrorHasTheOffsetsOfATransactionThatCameDuringItsCut(t *testing.T) {
	t.Parallel()
	source, target := newSide(t, brokertest.Topic("in", 1), brokertest.Topic("out", 1)), newSide(t)
	source.write(source.client, "in", 2)
	source.commit("g", "in", 0)
	target.mirror(source)
	target.awaitCommitted("g", "in", 0)
	producer := source.transactor()
	source.begin(producer, "out")
	source.commitIn(producer, "g", "in", 1)
	require.NoError(t, producer.EndTransaction(bounded(t), kgo.TryAbort))

	// The groups are read once to check the rights, and once for the cut, whose logs come next.
	late := &meddler{Cluster: backup.Over(target.client), script: []cue{before(wire.ReadGroups, func() {}), before(wire.ReadGroups, func() {}), before(wire.ReadLogs, func() {
		source.begin(producer, "out")
		source.commitIn(producer, "g", "in", 1)
		assert.NoError(t, producer.EndTransaction(bounded(t), kgo.TryCommit))
		target.awaitEnd("out", 4)
	}), before(wire.ReadCatalog, func() {
		// This one comes after the source's cut.
		source.begin(producer, "out")
		source.commitIn(producer, "g", "in", 2)
		assert.NoError(t, producer.EndTransaction(bounded(t), kgo.TryCommit))
		target.awaitEnd("out", 6)
	})}}
	dir := t.TempDir()
	_, err := backup.Take(bounded(t), backup.Options{Cluster: late, Dir: dir, Patience: patience})
	require.NoError(t, err)
	restored := restoredFrom(t, dir)
	require.Empty(t, late.script)
	// On a slow machine the cut may have been taken again.
	offset := restored.committed(t, "g", "in").At
	require.Positive(t, offset)
	require.EqualValues(t, offset, restored.countCommitted("out"))
}

func TestPromotionAbortsATransactionThatIsStillGrowing(t *testing.T) {
	t.Parallel()
	source, target := newSide(t, brokertest.Faults(), brokertest.Topic(topic, 1)), newSide(t)
	target.mirror(source)
	// So records arrive between any two looks at the producers.
	slow, err := source.Faults().Disturb(broker.Requests{API: "DescribeProducers", Delay: 50 * time.Millisecond})
	require.NoError(t, err)
	defer slow.End()
	producer := source.transactor()
	source.begin(producer, topic)
	ctx, stop := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	defer writing.Wait()
	defer stop()
	writing.Go(func() {
		for err := error(nil); err == nil && ctx.Err() == nil; {
			err = producer.ProduceSync(ctx, &kgo.Record{Topic: topic}).FirstErr()
		}
	})
	promoted := target.mustPromote().Topics[0]
	require.True(t, promoted.StillWritten)
	require.Equal(t, 1, promoted.Aborted)
	require.Zero(t, target.countCommitted(topic))
}
