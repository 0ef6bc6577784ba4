package storage

import (
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/internal/poller"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/producers"
	"github.com/klamm/klamm/storage/internal/segment"
)

// Append is a leader's write of one batch that has passed [protocol.Policy.Admit].
type Append struct {
	// Batch is given its offsets in place and is not kept.
	Batch       protocol.Batch
	LeaderEpoch int32
	// FromCoordinator marks a coordinator's own records and markers, which
	// carry no sequence numbers.
	FromCoordinator bool
	// TransactionV2 applies KIP-890's stricter rule to a marker's epoch. For data,
	// what counts is the version that [Log.Guard] was given.
	TransactionV2 bool
	// Guard, for the first write of a transaction, is what [Log.Guard] returned
	// before the coordinator was asked.
	Guard Guard
}

// Appended says where a batch is. For a retry that is where it first landed.
type Appended struct {
	BaseOffset, EndOffset int64
	MaxTimestamp          int64
	Duplicate             bool
	// MustSync says that flush.messages forbids an acknowledgement before
	// Sync(EndOffset) has returned.
	MustSync bool
}

// Attempt is a write and, once [Log.AppendAll] has returned, its outcome.
type Attempt struct {
	Append
	Appended Appended
	Err      error
}

// Append checks the producer's epoch and sequence, and writes the batch.
func (l *Log) Append(write Append) (Appended, error) {
	attempts := [...]Attempt{{Append: write}}
	l.AppendAll(attempts[:])
	return attempts[0].Appended, attempts[0].Err
}

// AppendAll does what Append would do for each attempt in turn, with as few
// system calls as it can.
func (l *Log) AppendAll(attempts []Attempt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(attempts) > 0 {
		length := 1
		if first := &attempts[0]; l.isNew(first) {
			length = l.runLength(attempts)
			l.appendRun(attempts[:length])
		}
		attempts = attempts[length:]
	}
}

// isNew reports whether a batch is to be written, and otherwise sets its outcome.
func (l *Log) isNew(attempt *Attempt) bool {
	if attempt.Err = l.checkBatch(attempt.Batch); attempt.Err != nil || attempt.Batch.ProducerID() < 0 {
		return attempt.Err == nil
	}
	write := producers.Write{
		Batch: attempt.Batch, Partition: l.id.TopicPartition,
		FromCoordinator: attempt.FromCoordinator, TransactionV2: attempt.TransactionV2, Guard: uint64(attempt.Guard),
	}
	if first, ok := l.state.Producers.FindRetry(&write); ok {
		attempt.Appended = l.appended(first.LastOffset-int64(first.OffsetDelta), first.LastOffset+1, first.Timestamp)
		attempt.Appended.Duplicate = true
		return false
	}
	if attempt.Err = l.state.Producers.Check(&write); attempt.Err == nil && !attempt.FromCoordinator {
		attempt.Err = l.checkRoomFor(attempt.Batch.ProducerID())
	}
	return attempt.Err == nil
}

func (l *Log) checkBatch(batch protocol.Batch) error {
	if len(batch) < protocol.BatchHeaderSize || batch.Size() != len(batch) {
		return protocol.Errorf(kerr.CorruptMessage, "%d bytes are not exactly one record batch", len(batch))
	}
	if err := l.usable(); err != nil {
		return err
	}
	if int64(len(batch)) > l.config.SegmentBytes {
		return protocol.Errorf(kerr.RecordListTooLarge, "a batch of %d bytes does not fit a segment of %d (segment.bytes)", len(batch), l.config.SegmentBytes)
	}
	return nil
}

func (l *Log) appended(baseOffset, endOffset, maxTimestamp int64) Appended {
	return Appended{
		BaseOffset: baseOffset, EndOffset: endOffset, MaxTimestamp: maxTimestamp,
		MustSync: endOffset-l.syncs.durableOffset() >= l.config.FlushMessages,
	}
}

func (l *Log) checkOffsets(batch protocol.Batch, endOffset int64) error {
	if base, last := batch.BaseOffset(), batch.LastOffset(); base < endOffset || last < base || last == math.MaxInt64 {
		return protocol.Errorf(kerr.InvalidRecord, "a batch with offsets %d to %d cannot follow offset %d in %s", base, last, endOffset-1, l.id)
	}
	return nil
}

const asLeader, asFollower = true, false

// write stores batches that have been checked and placed, with one system call
// or two for each segment that they reach.
func (l *Log) write(batches []byte, leading bool) error {
	if !l.onDisk {
		if err := l.createFiles(); err != nil {
			return err
		}
	}
	for len(batches) > 0 {
		length := l.fitting(batches)
		if length == 0 {
			if err := l.rollFor(batches); err != nil {
				return err
			}
			continue
		}
		s := l.active()
		if leading && s.Size == 0 {
			// A segment's age counts from its first batch, so the others are judged once
			// that is in. A follower is spared: one that copied years of a compacted log
			// would make a segment of every batch.
			length = protocol.Batch(batches).Size()
		}
		if err := s.Write(batches[:length], l.config.SegmentBytes); err != nil {
			return err
		}
		poller.NoteLive()
		nowMs := time.Now().UnixMilli()
		for rest := protocol.Batch(batches[:length]); len(rest) > 0; rest = rest[rest.Size():] {
			batch := rest[:rest.Size()]
			l.state.Track(s, batch, l.config.IndexIntervalBytes, nowMs)
			l.segments.NoteWritten(segment.Boundary{Offset: s.EndOffset, Position: s.Size})
			if batch.IsTransactional() {
				l.state.Producers.SettleVerification(batch)
			}
			if l.config.Mirrored {
				l.state.Producers.ForgetUnlessOpen(batch.ProducerID())
			}
		}
		l.countProducers(len(l.state.Producers.ByID))
		batches = batches[length:]
		l.syncs.flushInTime()
		l.checkpoints.tidySoon()
		// The batches are in, so a shortage must not fail them: the entries can wait.
		if err := s.FlushIndexes(segment.PageBytes); err != nil && !diskio.IsTransient(err) {
			return err
		}
	}
	return nil
}
