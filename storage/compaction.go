package storage

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/klamm/klamm/protocol"
)

// round is one pass of compaction. It reads the keys of as many dirty records as
// fit in memory, and then rewrites the log from its start up to there.
type round struct {
	log    *Log
	config Config
	nowMs  int64
	// layout is the log's. Any change but the round's own ends the round.
	layout   int64
	dir      directory
	segments []segment // copies
	// logEndOffset is where the log ended when the round began.
	logEndOffset int64

	keys *keyMap
	// endOffset is where the round stopped reading keys, and lastBatch the base
	// offset of the last batch that it read.
	endOffset, lastBatch int64
	lastWrites           map[int64]lastWrite
	// undecided holds the producers of whose current transaction a batch was seen.
	undecided map[int64]bool
	// output tracks what is kept, to index it.
	output ledger
	// owed is the wait that the limit on bytes per second calls for so far.
	owed time.Duration
}

// lastWrite identifies the batch that carries a producer's sequence and epoch.
type lastWrite struct {
	epoch int16
	// lastOffset is -1 if the producer has only markers in this epoch.
	lastOffset int64
}

var (
	errOvertaken = errors.New("the log changed during compaction")
	errKeysFull  = errors.New("no room for more keys")
	// errUnreadable marks records that cannot be decoded although their CRC holds.
	errUnreadable = errors.New("its records cannot be read")
)

func unreadable(batch protocol.Batch, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the batch at offset %d is sound, but %w: %w", batch.BaseOffset(), errUnreadable, err)
}

// compact runs one round if the log is due, and reports whether it did.
func (l *Log) compact() bool {
	if !l.upkeepMu.TryLock() {
		return false
	}
	defer l.upkeepMu.Unlock()
	r, from := l.beginRound()
	if r == nil {
		return false
	}
	err := r.run(from)
	switch {
	case err == nil:
		return true
	case errors.Is(err, errUnreadable):
		l.logger().Error().Err(err).Msg("the log is served, but not compacted until the next start")
		l.mu.Lock()
		l.uncompactable = true
		l.mu.Unlock()
	case r.proceed() == nil:
		_ = l.ioError(err) // which has logged it
	}
	return false
}

func (l *Log) beginRound() (r *round, dirtyFrom int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	d := l.dirt()
	if !d.due || l.interrupted() != nil {
		return nil, 0
	}
	r = &round{
		log: l, config: l.config, nowMs: time.Now().UnixMilli(), layout: l.layout, dir: l.dir, logEndOffset: l.end(),
		keys: newKeyMap(l.store.options.Load().CleanerBufferBytes), endOffset: d.to,
		lastWrites: make(map[int64]lastWrite, len(l.producers)), undecided: map[int64]bool{}, output: scratchLedger(nil),
	}
	for _, s := range l.segments[:l.segmentAt(d.to-1)+1] {
		r.segments = append(r.segments, *s)
	}
	for id, p := range l.producers {
		last := lastWrite{epoch: p.epoch, lastOffset: -1}
		if len(p.batches) > 0 {
			last.lastOffset = p.batches[len(p.batches)-1].lastOffset
		}
		r.lastWrites[id] = last
	}
	return r, d.from
}

// proceed returns an error once the round must be given up.
func (r *round) proceed() error {
	if r.log.currentLayout() != r.layout {
		return errOvertaken
	}
	return r.log.interrupted()
}

// pace accounts for bytes read or written, and waits if the round is too fast.
func (r *round) pace(bytes int) error {
	const shortestWait = 10 * time.Millisecond
	if limit := r.log.store.options.Load().CleanerBytesPerSecond; limit > 0 {
		r.owed += time.Duration(min(float64(bytes)/limit*float64(time.Second), float64(forever)))
	}
	if r.owed >= shortestWait {
		select {
		case <-time.After(r.owed):
		case <-r.log.closing:
		}
		r.owed = 0
	}
	return r.log.interrupted()
}

func (r *round) run(dirtyFrom int64) error {
	if err := r.readKeys(dirtyFrom); err != nil && !errors.Is(err, errKeysFull) {
		return err
	}
	var before, after int64
	rest := slices.DeleteFunc(r.segments, func(s segment) bool { return s.BaseOffset >= r.endOffset })
	for len(rest) > 0 {
		group := rest[:r.groupLength(rest)]
		rest = rest[len(group):]
		size, err := r.rewrite(group)
		if err != nil {
			return err
		}
		for i := range group {
			before += group[i].Size
		}
		after += size
	}
	r.log.logger().Info().Int64("end_offset", r.endOffset).Int64("bytes_before", before).Int64("bytes_after", after).Msg("compacted log")
	return r.finish()
}

// eachBatch visits a segment's batches, and says of each whether it was aborted.
func (r *round) eachBatch(s *segment, visit func(batch protocol.Batch, aborted bool) error) error {
	list, err := r.log.abortedBetween(s.BaseOffset, s.EndOffset)
	if err != nil {
		return err
	}
	byProducer := map[int64][]AbortedTransaction{}
	for _, abort := range list {
		byProducer[abort.ProducerID] = append(byProducer[abort.ProducerID], abort)
	}
	return s.eachBatch(func(batch protocol.Batch) error {
		if err := r.pace(len(batch)); err != nil {
			return err
		}
		aborts := byProducer[batch.ProducerID()]
		at := sort.Search(len(aborts), func(i int) bool { return aborts[i].LastOffset >= batch.BaseOffset() })
		return visit(batch, batch.IsTransactional() && at < len(aborts) && aborts[at].FirstOffset <= batch.LastOffset())
	})
}

// readKeys maps the dirty records. An aborted value must not displace a
// committed one, and a marker's key is not a user's.
func (r *round) readKeys(from int64) error {
	for i := range r.segments {
		if r.segments[i].EndOffset <= from {
			continue
		}
		err := r.eachBatch(&r.segments[i], func(batch protocol.Batch, aborted bool) error {
			if batch.LastOffset() < from {
				return nil
			}
			r.lastBatch = batch.BaseOffset()
			if aborted || batch.IsControl() {
				return nil
			}
			records := batch.Keys()
			for record := records.Next(); record != nil; record = records.Next() {
				if record.Key != nil && record.Offset >= from && !r.keys.put(record.Key, record.Offset) {
					r.endOffset = record.Offset
					_ = records.Close() // stopped early on purpose
					return errKeysFull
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
func (r *round) groupLength(segments []segment) (length int) {
	var size int64
	var indexBytes [indexKinds]int
	for i := range segments {
		s := &segments[i]
		size += s.Size
		for kind := range s.indexes {
			indexBytes[kind] += s.indexes[kind].entries() * s.indexes[kind].width
		}
		tooLarge := size > r.config.SegmentBytes || max(indexBytes[offsetIndex], indexBytes[timeIndex]) > r.config.SegmentIndexBytes
		if i > 0 && (tooLarge || !segments[0].canIndex(s.EndOffset-1)) {
			return i
		}
	}
	return len(segments)
}
