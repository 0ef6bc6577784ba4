package compaction

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/logstate"
	"github.com/klamm/klamm/storage/internal/producers"
	"github.com/klamm/klamm/storage/internal/segment"
)

// Log is what a round needs of the log that it compacts.
type Log interface {
	// EachAbort visits, in the order of their markers, the aborted transactions that
	// touch the offsets from from up to to.
	EachAbort(from, to int64, visit func(segment.Abort)) error
	// Pace accounts for bytes read or written. It may wait, and an error ends the round.
	Pace(bytes int) error
	// Swap puts cleaned, which is synced, in the place of group.
	Swap(cleaned *segment.Segment, group []segment.Segment) error
}

// Plan says what a round is to do.
type Plan struct {
	Dir diskio.Dir
	// Segments are copies of the log's, from its first up to DirtyTo.
	Segments []segment.Segment
	// The dirty offsets, whose keys no round has read, run from DirtyFrom up to DirtyTo.
	DirtyFrom, DirtyTo int64
	// BufferBytes bounds the memory for keys.
	BufferBytes int64
	// NoScratch has the round end where memory is full of keys, for want of disk to sort them on.
	NoScratch bool
	// These are the topic's settings.
	SegmentBytes, DeleteRetentionMs       int64
	SegmentIndexBytes, IndexIntervalBytes int
}

// Outcome is what a round has done.
type Outcome struct {
	// EndOffset is where the next round begins to read keys.
	EndOffset               int64
	BytesBefore, BytesAfter int64
	// Partial says that dirty keys were left unread.
	Partial bool
}

// Round is one pass of compaction. It finds the latest record of each key, and then
// rewrites the log from its start.
type Round struct {
	plan  Plan
	log   Log
	nowMs int64

	keys latestRecords
	// endOffset is where the round stopped reading keys, and lastBatch the base
	// offset of the last batch that it read.
	endOffset, lastBatch int64
	lastWrites           map[int64]lastWrite
	// undecided holds the producers of whose current transaction a batch was seen.
	undecided map[int64]bool
	// output tracks what is kept, to index it.
	output logstate.State
}

// latestRecords tells a key's latest record from those that it supersedes.
type latestRecords interface {
	// seek comes before the questions about a batch. Batches come in order.
	seek(batch protocol.Batch) error
	superseded(key []byte, offset int64) bool
	close()
}

// lastWrite identifies the batch that carries a producer's sequence and epoch.
type lastWrite struct {
	epoch int16
	// lastOffset is -1 if the producer has only markers in this epoch.
	lastOffset int64
}

var (
	errKeysFull = errors.New("no room for more keys")
	// ErrUnreadable marks records that cannot be decoded although their CRC holds.
	ErrUnreadable = errors.New("its records cannot be read")
)

func unreadable(batch protocol.Batch, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the batch at offset %d is sound, but %w: %w", batch.BaseOffset(), ErrUnreadable, err)
}

// NewRound prepares a round. It does no I/O, and does not keep the producers.
func NewRound(log Log, plan Plan, byID producers.Table) *Round {
	r := &Round{
		plan: plan, log: log, nowMs: time.Now().UnixMilli(), endOffset: plan.DirtyTo,
		lastWrites: make(map[int64]lastWrite, len(byID)), undecided: map[int64]bool{}, output: logstate.Scratch(nil),
	}
	for id, p := range byID {
		last := lastWrite{epoch: p.Epoch, lastOffset: -1}
		if len(p.Batches) > 0 {
			last.lastOffset = p.Batches[len(p.Batches)-1].LastOffset
		}
		r.lastWrites[id] = last
	}
	return r
}

// Run carries the round out. If it fails, the groups that were swapped stay so.
func (r *Round) Run() (Outcome, error) {
	err := r.mapKeys()
	if errors.Is(err, errKeysFull) && !r.plan.NoScratch {
		r.keys, r.endOffset = nil, r.plan.DirtyTo
		err = r.sortKeys()
	}
	if err != nil && !errors.Is(err, errKeysFull) {
		return Outcome{}, err
	}
	defer r.keys.close()
	var before, after int64
	rest := slices.DeleteFunc(r.plan.Segments, func(s segment.Segment) bool { return s.BaseOffset >= r.endOffset })
	for len(rest) > 0 {
		group := rest[:r.groupLength(rest)]
		rest = rest[len(group):]
		size, err := r.rewrite(group)
		if err != nil {
			return Outcome{}, err
		}
		for i := range group {
			before += group[i].Size
		}
		after += size
	}
	return Outcome{EndOffset: r.endOffset, BytesBefore: before, BytesAfter: after, Partial: r.endOffset < r.plan.DirtyTo}, nil
}

// eachBatch visits a segment's batches, and says of each whether it was aborted.
func (r *Round) eachBatch(s *segment.Segment, visit func(batch protocol.Batch, aborted bool) error) error {
	byProducer := map[int64][]segment.Abort{}
	err := r.log.EachAbort(s.BaseOffset, s.EndOffset, func(abort segment.Abort) {
		byProducer[abort.ProducerID] = append(byProducer[abort.ProducerID], abort)
	})
	if err != nil {
		return err
	}
	return s.EachBatch(context.Background(), func(batch protocol.Batch) error {
		if err := r.log.Pace(len(batch)); err != nil {
			return err
		}
		aborts := byProducer[batch.ProducerID()]
		at := sort.Search(len(aborts), func(i int) bool { return aborts[i].LastOffset >= batch.BaseOffset() })
		return visit(batch, batch.IsTransactional() && at < len(aborts) && aborts[at].FirstOffset <= batch.LastOffset())
	})
}

// readKeys visits the records from an offset on. An aborted value must not displace
// a committed one, and a marker's key is not a user's.
func (r *Round) readKeys(from int64, visit func(key []byte, offset int64) error) error {
	for i := range r.plan.Segments {
		if r.plan.Segments[i].EndOffset <= from {
			continue
		}
		err := r.eachBatch(&r.plan.Segments[i], func(batch protocol.Batch, aborted bool) error {
			if batch.LastOffset() < from {
				return nil
			}
			r.lastBatch = batch.BaseOffset()
			if aborted || batch.IsControl() {
				return nil
			}
			records := batch.Keys()
			for record := records.Next(); record != nil; record = records.Next() {
				if record.Key == nil || record.Offset < from {
					continue
				}
				if err := visit(record.Key, record.Offset); err != nil {
					_ = records.Close() // stopped early on purpose
					return err
				}
			}
			return unreadable(batch, records.Close())
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// groupLength counts the leading segments that are sure to fit in one.
func (r *Round) groupLength(segments []segment.Segment) (length int) {
	var size int64
	var offsetBytes, timeBytes int
	for i := range segments {
		s := &segments[i]
		size += s.Size
		offsets, times := s.IndexBytes()
		offsetBytes, timeBytes = offsetBytes+offsets, timeBytes+times
		tooLarge := size > r.plan.SegmentBytes || max(offsetBytes, timeBytes) > r.plan.SegmentIndexBytes
		if i > 0 && (tooLarge || !segments[0].CanIndex(s.EndOffset-1)) {
			return i
		}
	}
	return len(segments)
}
