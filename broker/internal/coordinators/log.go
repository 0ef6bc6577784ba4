package coordinators

import (
	"context"
	"errors"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/storage"
)

// loadReadBytes is how much a loading shard reads at a time.
const loadReadBytes = 256 << 10

// partitionLog implements shard.Log.
type partitionLog struct {
	partition   *replica.Partition
	leaderEpoch int32
}

func (l partitionLog) Bounds() (shard.Bounds, error) {
	// A read beyond the end touches no file, and still reports the offsets.
	fetched, err := l.partition.Read(context.Background(), l.leaderEpoch, storage.Read{Offset: math.MaxInt64, Bound: storage.ToEnd})
	if err != nil && !errors.Is(err, kerr.OffsetOutOfRange) {
		return shard.Bounds{}, err
	}
	return shard.Bounds{Start: fetched.Offsets.Start, HighWatermark: fetched.Offsets.HighWatermark, End: fetched.Offsets.End}, nil
}

func (l partitionLog) Read(ctx context.Context, dst []byte, offset int64) ([]byte, error) {
	fetched, err := l.partition.Read(ctx, l.leaderEpoch, storage.Read{Offset: offset, Bound: storage.ToEnd, MaxBytes: loadReadBytes, MinOneBatch: true, Check: true})
	if err != nil || fetched.Records == nil {
		return dst, err
	}
	defer fetched.Records.Release()
	return fetched.Records.AppendTo(dst)
}

func (l partitionLog) Append(write shard.Append) (shard.Appended, error) {
	written, err := l.partition.Append(replica.Write{
		Batch: write.Batch, AcksAll: true, LeaderEpoch: l.leaderEpoch,
		FromCoordinator: true, TransactionV2: write.TransactionV2, Guard: storage.Guard(write.Guard),
	})
	return shard.Appended{
		BaseOffset: written.BaseOffset, EndOffset: written.EndOffset, MustSync: written.MustSync, Committed: written.Committed,
	}, err
}

func (l partitionLog) AwaitCommit(ctx context.Context, appended shard.Appended) error {
	err := l.partition.AwaitCommit(ctx, replica.Written{
		Appended:    storage.Appended{BaseOffset: appended.BaseOffset, EndOffset: appended.EndOffset, MustSync: appended.MustSync},
		LeaderEpoch: l.leaderEpoch,
	})
	// The high watermark moves only while the ISR is large enough, so a write
	// that it has passed is safe however far the ISR has shrunk since.
	if errors.Is(err, kerr.NotEnoughReplicasAfterAppend) {
		return nil
	}
	return err
}

func (l partitionLog) DeleteBefore(offset int64) error {
	log, err := l.partition.Log()
	if err != nil {
		return err
	}
	// What takes the place of the records must outlast a power cut as well as they would have.
	if err := log.Sync(log.Offsets().End); err != nil {
		return err
	}
	_, _, err = l.partition.DeleteRecords(offset)
	return err
}
