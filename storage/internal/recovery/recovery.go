package recovery

import (
	"context"
	"errors"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/checkpoint"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/epochs"
	"github.com/klamm/klamm/storage/internal/format"
	"github.com/klamm/klamm/storage/internal/logstate"
	"github.com/klamm/klamm/storage/internal/producers"
	"github.com/klamm/klamm/storage/internal/segment"
)

// Options are what a recovery needs to know of the log's settings.
type Options struct {
	IndexIntervalBytes int
	ProducerExpiration time.Duration
	Expected           Expected
	// Logger is called only if there is something to report.
	Logger func() *zerolog.Logger
}

// Result is a log as its files have it.
type Result struct {
	// Listing is the directory as it was before the recovery.
	*checkpoint.Listing
	Segments []*segment.Segment
	logstate.State
	// SnapshotOffset is that of the snapshot which the checkpoint counts on, or -1.
	SnapshotOffset int64
	// SavedEpochs is the content of the epochs' file, or nil if that may not be durable.
	SavedEpochs []byte
}

type recovery struct {
	Result
	options Options
	tail    tailCheck
	// altered is damage that no crash can explain, however far the log was synced.
	altered error

	reported  time.Time
	bytesRead int64
}

// Run reads the log in a directory, and cuts a torn write off its end.
func Run(d diskio.Dir, options Options) (*Result, error) {
	v, err := checkpoint.ReadListing(d)
	if err != nil {
		return nil, err
	}
	if losses := v.MissingData(); len(losses) > 0 {
		return nil, &losses[0].DamageError
	}
	r := &recovery{Result: Result{Listing: v, SnapshotOffset: -1}, options: options, reported: time.Now()}
	r.tail = newTailCheck(v, options.Expected)
	if err := r.run(); err != nil {
		for _, s := range r.Segments {
			s.Retire()
		}
		return nil, err
	}
	return &r.Result, nil
}

func (r *recovery) run() error {
	// A crash can leave segments that retention had already let go.
	for len(r.BaseOffsets) > 1 && r.BaseOffsets[1] <= r.Watermarks.StartOffset && r.BaseOffsets[1] <= r.Watermarks.EndOffset {
		r.BaseOffsets = r.BaseOffsets[1:]
	}
	if len(r.BaseOffsets) == 0 {
		r.BaseOffsets = []int64{min(r.Watermarks.StartOffset, r.Watermarks.EndOffset)}
		if r.BaseOffsets[0] < r.Watermarks.EndOffset {
			return &diskio.DamageError{Path: r.Dir.Join(format.OffsetFile(r.BaseOffsets[0], format.LogSuffix)), Reason: "the file is missing"}
		}
		if err := segment.New(r.Dir, r.BaseOffsets[0], "").Create(); err != nil {
			return err
		}
	}
	history, haveEpochs, err := diskio.ReadOptional(r.Dir, format.EpochsFile, epochs.Decode)
	if err != nil {
		return err
	}
	if haveEpochs && len(r.Saved.Segments) > 0 {
		r.SavedEpochs = history.Encode()
	}
	if checked, err := epochs.Decode([]byte(r.Saved.Epochs)); err == nil && (!haveEpochs || !slices.Equal(checked, history)) {
		// The file is damaged or newer. The batches tell what came after the checkpoint.
		checked.DropFrom(r.Saved.EndOffset)
		history, haveEpochs = checked, true
	}

	first, resumed, snapshot, err := r.startingPoint(haveEpochs)
	if err != nil {
		return err
	}
	r.Epochs = history
	for _, base := range r.BaseOffsets[:first] {
		if err := r.adopt(base); err != nil {
			return err
		}
	}
	r.Producers = producers.Restore(snapshot, r.Watermarks.HighWatermark)
	if err := r.replay(r.BaseOffsets[first:], resumed); err != nil {
		return err
	}
	// A broker that restarts often may never reach its first periodic check.
	r.Producers.Expire(time.Now().Add(-r.options.ProducerExpiration))
	if r.Has(format.DamagedFile) {
		if err := r.Dir.Remove(format.DamagedFile); err != nil {
			return err
		}
	}
	return r.removeLeftovers()
}

// startingPoint finds the latest place from which replay gives the right state:
// the checkpoint, or else the start of a segment that has a snapshot. It returns
// the number of that segment and, for the checkpoint, the segment as it was then.
func (r *recovery) startingPoint(haveEpochs bool) (first int, resumed *segment.Segment, snapshot producers.Table, err error) {
	endOffset := r.Saved.EndOffset
	tail := max(0, sort.Search(len(r.BaseOffsets), func(i int) bool { return r.BaseOffsets[i] > endOffset })-1)
	if !haveEpochs {
		tail = 0
	} else if s := r.FromCheckpoint(r.BaseOffsets[tail], true); s != nil && s.EndOffset == endOffset && !r.grewOddly(s.Summary) {
		if snapshot, ok, err := producers.ReadSnapshot(r.Dir, endOffset); ok || err != nil {
			r.SnapshotOffset = endOffset
			return tail, s, snapshot, err
		}
	}
	for first = tail; ; first-- {
		if snapshot, ok, err := producers.ReadSnapshot(r.Dir, r.BaseOffsets[first]); ok || err != nil || first == 0 {
			return first, nil, snapshot, err
		}
	}
}

// grewOddly reports whether a segment is longer than at the checkpoint with no sound
// batch to show for it. Whatever wrote there may have hit the synced bytes too.
func (r *recovery) grewOddly(saved segment.Summary) bool {
	size := r.DataFile(saved.BaseOffset).Size
	if size == saved.Size {
		return false
	}
	s := segment.New(r.Dir, saved.BaseOffset, "")
	defer s.Retire()
	batches := s.Scan(context.Background(), size)
	batches.Position, batches.MinOffset = saved.Size, saved.EndOffset
	_, err := batches.Next()
	return err != nil
}

// superseded reports whether a segment is one that compaction merged into the
// segment before it, and did not live to remove.
func (r *recovery) superseded(baseOffset int64) bool {
	return r.MayBeMerged(baseOffset) && len(r.Segments) > 0 && baseOffset < r.Segments[len(r.Segments)-1].EndOffset
}

// adopt takes in a synced segment, and reads it only if its indexes must be rebuilt.
func (r *recovery) adopt(baseOffset int64) error {
	if s := r.FromCheckpoint(baseOffset, false); s != nil {
		r.Segments = append(r.Segments, s)
		return nil
	}
	if r.superseded(baseOffset) {
		return nil
	}
	scratch, err := r.stateAt(baseOffset)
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
	for _, start := range scratch.Epochs {
		if start.Epoch > r.Epochs.Latest() {
			r.Epochs.Begin(start.Epoch, start.Offset)
		}
	}
	return s.Seal()
}

// stateAt works out the producers at the start of the next segment. Its
// transaction index needs to know where their open transactions began.
func (r *recovery) stateAt(baseOffset int64) (logstate.State, error) {
	from := len(r.Segments)
	snapshot, ok, err := producers.ReadSnapshot(r.Dir, baseOffset)
	for !ok && err == nil && from > 0 {
		from--
		snapshot, ok, err = producers.ReadSnapshot(r.Dir, r.Segments[from].BaseOffset)
	}
	scratch := logstate.Scratch(snapshot)
	for _, s := range r.Segments[from:] {
		if err != nil {
			break
		}
		unused, modified := segment.New(r.Dir, s.BaseOffset, ""), r.DataFile(s.BaseOffset).Modified
		err = s.EachBatch(context.Background(), func(batch protocol.Batch) error {
			scratch.Track(unused, batch, math.MaxInt32, producers.AssumedWriteMs(modified, batch.MaxTimestamp()))
			r.progress(s, batch)
			return nil
		})
	}
	return scratch, err
}

// begin adds a segment that is about to be read from its start, and sees to it
// that there is a snapshot for that place.
func (r *recovery) begin(baseOffset int64, state *logstate.State) (*segment.Segment, error) {
	s := segment.New(r.Dir, baseOffset, "")
	if info := r.DataFile(baseOffset); info.Name != "" {
		s.ModifiedNs = info.Modified.UnixNano()
	}
	r.Segments = append(r.Segments, s)
	_, ok, err := producers.ReadSnapshot(r.Dir, baseOffset)
	if !ok && err == nil && len(r.Segments) > 1 {
		err = diskio.IgnoreFull(r.Dir.Write(format.OffsetFile(baseOffset, format.SnapshotSuffix), state.Producers.ByID.Encode()))
	}
	if r.hasEmptyIndexes(baseOffset) {
		return s, err
	}
	return s, errors.Join(err, s.EmptyIndexFiles())
}

// hasEmptyIndexes reports whether a segment's index files are as those of a new one.
func (r *recovery) hasEmptyIndexes(baseOffset int64) bool {
	for kind, suffix := range segment.IndexSuffixes {
		if info, exists := r.Files[format.OffsetFile(baseOffset, suffix)]; info.Size > 0 || exists == (kind == segment.AbortIndex) {
			return false
		}
	}
	return true
}

// removeLeftovers makes sure that no segment or snapshot from beyond the log's
// end comes back, once the log has grown past that place again.
func (r *recovery) removeLeftovers() error {
	mustSync := false
	for _, name := range r.Leftovers(r.Segments, r.SnapshotOffset) {
		if err := r.Dir.Remove(name); err != nil {
			return err
		}
		mustSync = mustSync || strings.Count(name, ".") == 1
	}
	if mustSync {
		return r.Dir.Sync()
	}
	return nil
}
