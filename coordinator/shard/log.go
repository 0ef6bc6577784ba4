// Package shard is the runtime that every coordinator runs on. A shard is one
// partition of an internal topic, folded into a [State] on the broker that
// leads it.
//
// An operation runs under the shard's lock, on its caller's goroutine. It reads
// the state, adds records and flushes them; the shard appends them as one batch
// and applies them with the function that loading uses. The state thus runs
// ahead of the high watermark, and it is the reply that waits: it is released
// once everything written before it has committed. That is why plain maps do,
// with no snapshots and no rollback. A failed append changes nothing; lost
// leadership, or an append whose outcome is unknown, drops the whole shard.
//
// The methods of [Set], [Commit] and [Reply.Wait] may be called from any
// goroutine. Those of [Shard] and [Timer] need the shard's lock, which
// operations, timer callbacks and the methods of State are given.
package shard

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

// Log is a partition as its leader sees it in one leader epoch. Once that
// epoch has ended, every method fails.
type Log interface {
	// Bounds returns the log's offsets at this moment.
	Bounds() (Bounds, error)
	// Read appends to dst one or more whole batches, starting with the one that
	// holds offset, or nothing if no batch is left. It reads past the high watermark.
	Read(ctx context.Context, dst []byte, offset int64) ([]byte, error)
	// Append writes a batch, which it does not keep, without waiting.
	Append(Append) (Appended, error)
	// AwaitCommit returns nil once the write can no longer be lost.
	AwaitCommit(context.Context, Appended) error
	// DeleteBefore deletes what lies below a committed offset, once all that
	// follows it is on disk. It may block.
	DeleteBefore(offset int64) error
}

// Bounds are a log's offsets, in rising order.
type Bounds struct{ Start, HighWatermark, End int64 }

// Append is one batch for a [Log].
type Append struct {
	Batch protocol.Batch
	// TransactionV2 and Guard are those of the [Transaction] that writes, if any.
	TransactionV2 bool
	Guard         uint64
}

// Appended says where a batch landed.
type Appended struct {
	BaseOffset, EndOffset int64
	// MustSync says that the write commits only once it is on disk.
	MustSync bool
	// Committed says that AwaitCommit would return nil at once.
	Committed bool
}

// Transaction is the producer on whose behalf a shard writes.
type Transaction struct {
	ProducerID    int64
	ProducerEpoch int16
	// V2 applies KIP-890's rules for epochs.
	V2 bool
	// Guard is the log's proof that no marker has landed since the transaction
	// coordinator verified the producer. Zero proves nothing.
	Guard uint64
}

// forClient turns a log's error into the one that tells a coordinator's client
// what to do: wait, look for the coordinator again, or give up.
func forClient(err error) error {
	switch {
	case isDeposed(err), errors.Is(err, kerr.KafkaStorageError):
		return protocol.Errorf(kerr.NotCoordinator, "this broker can no longer write the coordinator's log: %s", err.Error())
	case isAny(err, kerr.NotEnoughReplicas, kerr.NotEnoughReplicasAfterAppend, kerr.UnknownTopicOrPartition, kerr.RequestTimedOut, context.DeadlineExceeded, context.Canceled):
		return protocol.Errorf(kerr.CoordinatorNotAvailable, "the coordinator's log is not replicating: %s", err.Error())
	case isAny(err, kerr.MessageTooLarge, kerr.RecordListTooLarge):
		return protocol.Errorf(kerr.UnknownServerError, "the change is too large for the coordinator's log; raise that topic's max.message.bytes: %s", err.Error())
	}
	return err
}

func isDeposed(err error) bool {
	return isAny(err, kerr.NotLeaderForPartition, kerr.FencedLeaderEpoch, kerr.UnknownLeaderEpoch)
}

func isAny(err error, codes ...error) bool {
	return slices.ContainsFunc(codes, func(code error) bool { return errors.Is(err, code) })
}
