package coordinators

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/txn"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// commitWait returns nil once a marker has committed.
type commitWait func(context.Context) error

// WriteMarkers appends a marker to partitions that this broker leads, and returns
// the outcome in each: nil once the marker has committed there. All are appended
// before any is waited for. leaderEpochs, unless nil, are those that it is meant for.
func (r *Reconciler) WriteMarkers(ctx context.Context, markers txn.Markers, leaderEpochs []int32) []error {
	outcomes := make([]error, len(markers.Partitions))
	waits := make([]commitWait, len(markers.Partitions))
	batch := markers.Batch(time.Now().UnixMilli())
	for i, name := range markers.Partitions {
		leaderEpoch := replica.AnyEpoch
		if leaderEpochs != nil {
			leaderEpoch = leaderEpochs[i]
		}
		waits[i], outcomes[i] = r.admitMarker(ctx, name, leaderEpoch, markers, batch)
	}
	for i, wait := range waits {
		if outcomes[i] == nil {
			outcomes[i] = wait(ctx)
		}
		if isCoordinatorAbsent(outcomes[i]) {
			outcomes[i] = kerr.NotLeaderForPartition
		}
	}
	return outcomes
}

// admitMarker appends a marker unless it would end another transaction than its own.
func (r *Reconciler) admitMarker(ctx context.Context, name protocol.TopicPartition, leaderEpoch int32, markers txn.Markers, batch protocol.Batch) (commitWait, error) {
	if markers.ProducerID < 0 || markers.ProducerEpoch < 0 {
		return nil, protocol.Errorf(kerr.InvalidRequest, "a marker cannot name producer %d at epoch %d", markers.ProducerID, markers.ProducerEpoch)
	}
	partition := r.options.Replicas.Partition(name)
	if partition == nil {
		return nil, kerr.UnknownTopicOrPartition
	}
	fromCoordinator, epoch := markers.Serial != 0, markers.ProducerEpoch
	if fromCoordinator && partition.ReadOnly() {
		// No transaction of ours is open there. This one wrote to a deleted topic of the same name.
		return func(context.Context) error { return nil }, nil
	}
	if markers.V2 {
		epoch--
	}
	if fromCoordinator && r.Doubts(partition, markers.ProducerID, epoch) {
		if err := r.Settle(ctx, partition, markers.ProducerID); err != nil {
			return nil, err
		}
	}

	l, err := r.leaderships.lock(partition)
	if err != nil {
		return nil, err
	}
	defer l.mu.Unlock()
	if leaderEpoch != replica.AnyEpoch && leaderEpoch != l.leaderEpoch {
		// Only the leader of that epoch knows whether a copy of this marker came first.
		return nil, kerr.NotLeaderForPartition
	}
	if last, ok := l.markers[markers.ProducerID]; ok && fromCoordinator && markers.CoordinatorEpoch == last.coordinatorEpoch && markers.Serial <= last.serial {
		copied := replica.Written{Appended: storage.Appended{EndOffset: last.endOffset, MustSync: true}, LeaderEpoch: l.leaderEpoch}
		return func(ctx context.Context) error { return partition.AwaitCommit(ctx, copied) }, nil
	}
	wait, err := r.appendMarker(ctx, l, markers, batch)
	if err == nil && fromCoordinator && !markers.V2 {
		l.noteMarker(markers.ProducerID, appendedMarker{markers.CoordinatorEpoch, markers.Serial, l.log.Offsets().End})
	}
	return wait, err
}

// appendMarker needs l.mu.
func (r *Reconciler) appendMarker(ctx context.Context, l *leadership, markers txn.Markers, batch protocol.Batch) (_ commitWait, err error) {
	var wait commitWait
	if !markers.Sync && r.disks.Volatile() {
		// Records that are on disk must not outlast every trace of their outcome. The
		// older flow leaves no trace but the marker, whatever the coordinator's settings.
		open, _ := l.log.OpenTransaction(markers.ProducerID)
		markers.Sync = open.Synced || open.Inherited || !markers.V2
	}
	if name := l.partition.ID().TopicPartition; name.Topic == protocol.ConsumerOffsetsTopic {
		// The group shard must see the marker, to settle the offsets that the transaction holds.
		var pending shard.Commit
		pending, err = r.host.WriteOffsetsMarker(ctx, name.Partition, markers.Marker, markers.V2)
		wait = pending.Wait
	} else {
		var written replica.Written
		written, err = l.partition.Append(replica.Write{
			Batch: batch, AcksAll: true, LeaderEpoch: l.leaderEpoch, FromCoordinator: true, TransactionV2: markers.V2,
		})
		wait = func(ctx context.Context) error { return l.partition.AwaitCommit(ctx, written) }
	}
	if !markers.Sync {
		return wait, err
	}
	log, end := l.log, l.log.Offsets().End
	log.BeginSync(end)
	return func(ctx context.Context) error { return errors.Join(log.Sync(end), wait(ctx)) }, err
}

func isCoordinatorAbsent(err error) bool {
	return errors.Is(err, kerr.NotCoordinator) || errors.Is(err, kerr.CoordinatorNotAvailable) || errors.Is(err, kerr.CoordinatorLoadInProgress)
}
