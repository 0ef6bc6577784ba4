package host

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/protocol"
)

// MarkerWriter appends transaction markers to the partitions that this broker leads.
type MarkerWriter struct {
	Replicas    *replica.Set
	Coordinator *coordinator.Coordinator
}

// Write returns the outcome in each partition: nil once the marker has
// committed there. All are appended before any is waited for.
func (w MarkerWriter) Write(ctx context.Context, markers coordinator.Markers) []error {
	outcomes := make([]error, len(markers.Partitions))
	waits := make([]func(context.Context) error, len(markers.Partitions))
	batch := markers.Batch(time.Now().UnixMilli())
	for i, name := range markers.Partitions {
		waits[i], outcomes[i] = w.append(ctx, name, markers, batch)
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

func (w MarkerWriter) append(ctx context.Context, name protocol.TopicPartition, markers coordinator.Markers, batch protocol.Batch) (wait func(context.Context) error, err error) {
	if markers.ProducerID < 0 || markers.ProducerEpoch < 0 {
		return nil, protocol.Errorf(kerr.InvalidRequest, "a marker cannot name producer %d at epoch %d", markers.ProducerID, markers.ProducerEpoch)
	}
	partition := w.Replicas.Partition(name)
	if partition == nil {
		return nil, kerr.UnknownTopicOrPartition
	}
	if name.Topic == protocol.ConsumerOffsetsTopic {
		// The group shard must see the marker, to settle the offsets that the transaction holds.
		pending, err := w.Coordinator.WriteOffsetsMarker(ctx, name.Partition, markers.Marker, markers.V2)
		return pending.Wait, err
	}
	written, err := partition.Append(replica.Write{
		Batch: batch, AcksAll: true, LeaderEpoch: replica.AnyEpoch, FromCoordinator: true, TransactionV2: markers.V2,
	})
	return func(ctx context.Context) error { return partition.AwaitCommit(ctx, written) }, err
}

func isCoordinatorAbsent(err error) bool {
	return errors.Is(err, kerr.NotCoordinator) || errors.Is(err, kerr.CoordinatorNotAvailable) || errors.Is(err, kerr.CoordinatorLoadInProgress)
}
