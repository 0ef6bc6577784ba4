package registry

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/broker/internal/replica/rules"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

const (
	readBytes = 1 << 20
	// readWait is how long a read at the end of the log waits for more.
	readWait = 30 * time.Second
)

// stableEnd returns the offset below which every record is committed and every transaction
// is decided. It fails while a new leader has yet to learn how much was committed.
func stableEnd(ctx context.Context, partition *replica.Partition, l leadership) (position, error) {
	found, err := partition.FindOffset(ctx, replica.OffsetQuery{Timestamp: replica.Latest, LeaderEpoch: l.LeaderEpoch, Bound: storage.ToLastStable})
	return position{l.TopicID, l.LeaderEpoch, found.Offset}, err
}

// localEnd is stableEnd, once it is certain that no other broker has taken over.
func (r *Registry) localEnd(ctx context.Context, l leadership) (position, error) {
	partition, err := r.options.Replicas.Lookup(l.TopicID, 0)
	if err != nil {
		return position{}, err
	}
	confirmation := replica.NewConfirmation(ctx)
	if err := confirmation.Leader(partition, l.LeaderEpoch); err != nil {
		return position{}, err
	}
	return stableEnd(ctx, partition, l)
}

// localRead answers a follower. It waits if that has all there is, from this leader.
func (r *Registry) localRead(ctx context.Context, l leadership, from cursor) (answer, error) {
	partition, err := r.options.Replicas.Lookup(l.TopicID, 0)
	if err != nil {
		return answer{}, err
	}
	changed := make(chan struct{}, 1)
	partition.Watch(changed)
	defer partition.Unwatch(changed)
	for patience := time.After(readWait); ; {
		end, err := stableEnd(ctx, partition, l)
		if err != nil {
			return answer{}, err
		}
		if end.Offset != from.Offset || from.LeaderEpoch != l.LeaderEpoch {
			return read(ctx, partition, from, end)
		}
		select {
		case <-changed:
		case <-patience:
			return answer{Position: end, Cursor: from}, nil
		case <-ctx.Done():
			return answer{}, context.Cause(ctx)
		}
	}
}

func read(ctx context.Context, partition *replica.Partition, from cursor, end position) (answer, error) {
	if from.Offset < 0 {
		from.Offset = partition.Status().Offsets.Start
	}
	confirmation := replica.NewConfirmation(ctx)
	fetch := replica.Fetch{
		Read:        storage.Read{Offset: from.Offset, Bound: storage.ToLastStable, MaxBytes: readBytes, MinOneBatch: true, Check: true},
		LeaderEpoch: end.LeaderEpoch, LastEpoch: -1, Follower: rules.Member{ID: -1}, Confirmation: &confirmation,
	}
	if from.LeaderEpoch != end.LeaderEpoch {
		// After an unclean election this log may lack what the follower has applied.
		fetch.LastEpoch = from.LastEpoch
	}
	fetched, err := partition.Fetch(ctx, fetch)
	if errors.Is(err, kerr.OffsetOutOfRange) || fetched.Diverged {
		return answer{Reload: true}, nil
	}
	if err != nil {
		return answer{}, err
	}
	a := answer{Position: end, Cursor: from}
	a.Cursor.LeaderEpoch = end.LeaderEpoch
	if fetched.Records == nil {
		// What lies between has been compacted away.
		a.Cursor.Offset = max(from.Offset, end.Offset)
		a.Reload = from.CaughtUp && from.Offset < end.Offset
		return a, nil
	}
	defer fetched.Records.Release()
	batches, err := fetched.Records.AppendTo(nil)
	if err != nil {
		return answer{}, err
	}
	return a, a.take(batches, fetched.Aborted)
}

// take keeps the batches that count, and moves the cursor past all of them.
func (a *answer) take(batches []byte, aborted []storage.AbortedTransaction) error {
	for len(batches) > 0 {
		batch, rest, err := protocol.NextBatch(batches)
		if err != nil {
			return err
		}
		// Compaction may have removed a tombstone here, for a record that the follower has applied.
		if a.Cursor.CaughtUp && int64(batch.RecordCount()) < batch.LastOffset()+1-a.Cursor.Offset {
			*a = answer{Reload: true}
			return nil
		}
		isAborted := batch.IsTransactional() && slices.ContainsFunc(aborted, func(t storage.AbortedTransaction) bool {
			return t.ProducerID == batch.ProducerID() && t.FirstOffset <= batch.LastOffset() && batch.BaseOffset() <= t.LastOffset
		})
		if !isAborted && !batch.IsControl() {
			a.batches = append(a.batches, batch...)
		}
		a.Cursor.Offset, a.Cursor.LastEpoch, batches = batch.LastOffset()+1, batch.LeaderEpoch(), rest
	}
	return nil
}
