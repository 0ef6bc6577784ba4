package storage

import (
	"errors"
	"math"
	"sort"
	"strings"
	"time"

	"github.com/klamm/klamm/protocol"
)

// recovery brings a log's state in line with its files. It runs when the log
// opens, and again after a truncation. It changes no batch below the synced offset.
type recovery struct {
	*survey
	log      *Log
	segments []*segment
	ledger
	// snapshotOffset is that of the snapshot which the checkpoint counts on, or -1.
	snapshotOffset int64

	reported  time.Time
	bytesRead int64
}

// load replaces all that the log knows with what its files say. It needs both
// diskMu and mu. An inherited log must take a checkpoint before anything else.
func (l *Log) load() (inherited bool, err error) {
	v, err := l.dir.survey()
	if err != nil {
		return false, err
	}
	if losses := v.losses(); len(losses) > 0 {
		return false, &losses[0].DamageError
	}
	r := &recovery{survey: v, log: l, snapshotOffset: -1, reported: time.Now()}
	if err = r.run(); err != nil {
		for _, s := range r.segments {
			s.retire()
		}
		return false, err
	}

	l.setSegments(r.segments)
	l.watermarksFile = l.dir.handle(watermarksFile)
	l.ledger, l.snapshotOffset = r.ledger, r.snapshotOffset
	l.saved, l.savedWatermarks, l.savedAt = v.saved, v.marks, time.Now()
	l.anchored, l.namesUnsynced = len(v.saved.segments) > 0, true
	l.startOffset = min(max(v.marks.StartOffset, r.segments[0].BaseOffset), l.end())
	if len(v.saved.segments) > 0 && l.startOffset > v.marks.StartOffset {
		l.logger().Warn().Int64("from_offset", v.marks.StartOffset).Int64("start_offset", l.startOffset).
			Msg("the oldest segments are missing, so the log starts later")
	}
	l.syncedOffset = max(v.marks.EndOffset, r.segments[0].BaseOffset)
	l.dirtyOffset = min(v.saved.DirtyOffset, l.end())
	l.transactions.setHighWatermark(min(max(v.marks.HighWatermark, l.startOffset), l.end()))
	l.epochs.dropBefore(l.startOffset)
	if v.inherited {
		// Klamm's own files will soon say what is synced, so make it true first.
		l.syncedOffset = l.startOffset
	}
	if v.marks.HighWatermark > l.end() {
		// What is appended next must not pass for committed after another crash.
		err = ignoreFull(l.saveWatermarks(l.watermarks()))
	}
	return v.inherited, err
}

func (r *recovery) run() error {
	// A crash can leave segments that retention had already let go.
	for len(r.bases) > 1 && r.bases[1] <= r.marks.StartOffset && r.bases[1] <= r.marks.EndOffset {
		r.bases = r.bases[1:]
	}
	if len(r.bases) == 0 {
		r.bases = []int64{min(r.marks.StartOffset, r.marks.EndOffset)}
		if r.bases[0] < r.marks.EndOffset {
			return &DamageError{Path: r.dir.join(offsetFile(r.bases[0], logSuffix)), Reason: "the file is missing"}
		}
		if err := r.dir.segment(r.bases[0], "").create(); err != nil {
			return err
		}
	}
	history, haveEpochs, err := readSideFile(r.dir, epochsFile, decodeEpochs)
	if err != nil {
		return err
	}
	r.log.savedEpochs = nil
	if haveEpochs && len(r.saved.segments) > 0 {
		r.log.savedEpochs = history.encode()
	}

	first, resumed, snapshot, err := r.startingPoint(haveEpochs)
	if err != nil {
		return err
	}
	r.epochs = history
	for _, base := range r.bases[:first] {
		if err := r.adopt(base); err != nil {
			return err
		}
	}
	state := newLedger(snapshot, r.marks.HighWatermark)
	r.producers, r.transactions = state.producers, state.transactions
	if err := r.replay(r.bases[first:], resumed); err != nil {
		return err
	}
	// A broker that restarts often may never reach its first periodic check.
	r.producers.expire(time.Now().Add(-r.log.store.options.Load().ProducerExpiration))
	return r.removeLeftovers()
}

// startingPoint finds the latest place from which replay gives the right state:
// the checkpoint, or else the start of a segment that has a snapshot. It returns
// the number of that segment and, for the checkpoint, the segment as it was then.
func (r *recovery) startingPoint(haveEpochs bool) (first int, resumed *segment, snapshot producers, err error) {
	endOffset := r.saved.EndOffset
	tail := max(0, sort.Search(len(r.bases), func(i int) bool { return r.bases[i] > endOffset })-1)
	if !haveEpochs {
		tail = 0
	} else if s := r.vouchedFor(r.bases[tail], true); s != nil && s.EndOffset == endOffset && !r.grewOddly(s.summary) {
		if snapshot, ok, err := r.dir.readSnapshot(endOffset); ok || err != nil {
			r.snapshotOffset = endOffset
			return tail, s, snapshot, err
		}
	}
	for first = tail; ; first-- {
		if snapshot, ok, err := r.dir.readSnapshot(r.bases[first]); ok || err != nil || first == 0 {
			return first, nil, snapshot, err
		}
	}
}

// grewOddly reports whether a segment is longer than at the checkpoint with no sound
// batch to show for it. Whatever wrote there may have hit the synced bytes too.
func (r *recovery) grewOddly(saved summary) bool {
	size := r.dataFile(saved.BaseOffset).Size
	if size == saved.Size {
		return false
	}
	s := r.dir.segment(saved.BaseOffset, "")
	defer s.retire()
	batches := s.scan(size)
	batches.position, batches.minOffset = saved.Size, saved.EndOffset
	_, err := batches.next()
	return err != nil
}

// superseded reports whether a segment is one that compaction merged into the
// segment before it, and did not live to remove.
func (r *recovery) superseded(baseOffset int64) bool {
	return r.mayBeMerged(baseOffset) && len(r.segments) > 0 && baseOffset < r.segments[len(r.segments)-1].EndOffset
}

// adopt takes in a synced segment, and reads it only if its indexes must be rebuilt.
func (r *recovery) adopt(baseOffset int64) error {
	if s := r.vouchedFor(baseOffset, false); s != nil {
		r.segments = append(r.segments, s)
		return nil
	}
	if r.superseded(baseOffset) {
		return nil
	}
	scratch, err := r.ledgerAt(baseOffset)
	if err != nil {
		return err
	}
	s, err := r.begin(baseOffset, &scratch)
	if err != nil {
		return err
	}
	if err := r.read(s, &scratch); err != nil {
		return err
	}
	// The epoch file is sure to be up to date only as far as a checkpoint.
	for _, start := range scratch.epochs {
		if start.epoch > r.epochs.latest() {
			r.epochs.begin(start.epoch, start.offset)
		}
	}
	return s.seal()
}

// ledgerAt works out the producers at the start of the next segment. Its
// transaction index needs to know where their open transactions began.
func (r *recovery) ledgerAt(baseOffset int64) (ledger, error) {
	from := len(r.segments)
	snapshot, ok, err := r.dir.readSnapshot(baseOffset)
	for !ok && err == nil && from > 0 {
		from--
		snapshot, ok, err = r.dir.readSnapshot(r.segments[from].BaseOffset)
	}
	scratch := scratchLedger(snapshot)
	for _, s := range r.segments[from:] {
		if err != nil {
			break
		}
		unused, modified := r.dir.segment(s.BaseOffset, ""), r.dataFile(s.BaseOffset).Modified
		err = s.eachBatch(func(batch protocol.Batch) error {
			scratch.track(unused, batch, math.MaxInt32, assumedWriteMs(modified, batch.MaxTimestamp()))
			r.progress(s, batch)
			return nil
		})
	}
	return scratch, err
}

// begin adds a segment that is about to be read from its start, and sees to it
// that there is a snapshot for that place.
func (r *recovery) begin(baseOffset int64, state *ledger) (*segment, error) {
	s := r.dir.segment(baseOffset, "")
	if info := r.dataFile(baseOffset); info.Name != "" {
		s.ModifiedNs = info.Modified.UnixNano()
	}
	r.segments = append(r.segments, s)
	_, ok, err := r.dir.readSnapshot(baseOffset)
	if !ok && err == nil && len(r.segments) > 1 {
		err = ignoreFull(r.dir.write(offsetFile(baseOffset, snapshotSuffix), state.producers.encode()))
	}
	return s, errors.Join(err, s.emptyIndexFiles())
}

// removeLeftovers makes sure that no segment or snapshot from beyond the log's
// end comes back, once the log has grown past that place again.
func (r *recovery) removeLeftovers() error {
	mustSync := false
	for _, name := range r.leftovers(r.segments, r.snapshotOffset) {
		if err := r.dir.remove(name); err != nil {
			return err
		}
		mustSync = mustSync || strings.Count(name, ".") == 1
	}
	if mustSync {
		return r.dir.sync()
	}
	return nil
}
