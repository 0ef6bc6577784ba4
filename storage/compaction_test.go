package storage

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/compaction"
	"github.com/klamm/klamm/storage/internal/format"
)

func compacting() Config {
	config := smallSegments()
	config.Compact = true
	return config
}

// clean closes the active segment and compacts.
func (f *fixture) clean() {
	f.rollNow()
	f.store.compactLogs()
}

// shapes describes each batch by its offset and its number of records.
func (f *fixture) shapes() (shapes []string) {
	for _, batch := range f.batches() {
		shapes = append(shapes, fmt.Sprintf("%d:%d", batch.LastOffset(), batch.RecordCount()))
	}
	return shapes
}

func TestCompactionKeepsTheLatestValueAndSparesTheActiveSegment(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, compacting(), func(o *Options) { o.CleanerBackoff = time.Second })
		f.commitBatch(records(nil, nowMs(), "a=1", "b=1", "c=1"))
		f.put("a=2", "c=2")
		f.rollNow()
		f.put("a=3", "a=4")
		time.Sleep(2 * time.Second)
		assert.Equal(t, []entry{{1, "b=1"}, {3, "a=2"}, {4, "c=2"}, {5, "a=3"}, {6, "a=4"}}, f.consume())
	})
}

func TestCompactionMergesSegmentsAndKeepsTheLogSmall(t *testing.T) {
	t.Parallel()
	f := newFixture(t, compacting())
	for range 10 {
		f.put(slices.Repeat([]string{"k=v"}, 20)...)
		f.clean()
	}
	assert.Equal(t, []entry{{199, "k=v"}}, f.consume())
	assert.LessOrEqual(t, len(f.files(format.LogSuffix)), 6)
	assert.Zero(t, f.Offsets().Start)
}

func TestTombstoneStaysForDeleteRetention(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, compacting())
		f.put("a=1", "a", "b=1")
		time.Sleep(2 * time.Hour)
		f.clean()
		time.Sleep(59 * time.Minute)
		f.restart()
		f.put("b=2")
		f.clean()
		assert.Equal(t, []string{"a", "b=2"}, f.pairs(), "the time counts from the first cleaning")
		time.Sleep(time.Minute)
		f.put("b=3")
		f.clean()
		assert.Equal(t, []string{"b=3"}, f.pairs())
	})
}

func TestCompactionHeedsRatioAndLags(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		config := compacting()
		config.MinCleanableDirtyRatio, config.MinCompactionLagMs, config.MaxCompactionLagMs = 0.5, 1000, 60_000
		f := newFixture(t, config)
		f.put("a=1", "a=2", "b=1", "c=1")
		f.clean()
		assert.Len(t, f.pairs(), 4, "too young")
		time.Sleep(time.Second)
		f.clean()
		assert.Len(t, f.pairs(), 3)

		f.put("a=3")
		time.Sleep(time.Minute)
		f.restart()
		f.clean()
		assert.Len(t, f.pairs(), 4, "too clean")
		time.Sleep(time.Second)
		f.clean()
		assert.Equal(t, []string{"b=1", "c=1", "a=3"}, f.pairs(), "overdue")
	})
}

func TestCompactionWorksWithRoomForThreeKeys(t *testing.T) {
	t.Parallel()
	config := compacting()
	config.SegmentBytes = 1 << 20
	f := newFixture(t, config, func(o *Options) { o.CleanerBufferBytes = 3 * compaction.KeyMapEntryBytes })
	var pairs []string
	for i := range 40 {
		pairs = append(pairs, fmt.Sprintf("k%d=%d", i%20, i))
	}
	f.commitBatch(records(nil, nowMs(), pairs...))
	f.clean()
	assert.Equal(t, pairs[20:], f.pairs())
}

func TestCompactionRespectsTransactions(t *testing.T) {
	t.Parallel()
	f := newFixture(t, compacting())
	f.put("a=committed")
	f.commitBatch(transactional(1, 0, 0, "a=aborted"))
	f.commitBatch(marker(1, 0, false))
	f.rollNow()
	f.commitBatch(transactional(2, 0, 0, "a=undecided"))
	f.clean()
	f.commitBatch(marker(2, 0, false))
	assert.Equal(t, []string{"a=committed"}, f.pairs())
	assert.Equal(t, []string{"0:1", "1:0", "2:1", "3:1", "4:1"}, f.shapes())
	_, fetched := f.fetch(Read{Bound: ToLastStable, MaxBytes: 1000})
	assert.Equal(t, []AbortedTransaction{{1, 1, 2}}, fetched.Aborted, "an abort whose batch stays is in the new index")
}

func TestMarkerOutlivesItsRecordsByAPassAndDeleteRetention(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, compacting())
		f.commitBatch(transactional(1, 0, 0, "a=1"))
		f.commitBatch(marker(1, 0, true))
		f.commitBatch(idempotent(1, 0, 1, "b=1"))
		hasMarker := func(after time.Duration, pair string) bool {
			time.Sleep(after)
			f.put(pair)
			f.clean()
			return slices.ContainsFunc(f.batches(), protocol.Batch.IsControl)
		}
		assert.True(t, hasMarker(0, "z=1"))
		assert.True(t, hasMarker(2*time.Hour, "a=2"), "this pass removes the record")
		assert.True(t, hasMarker(2*time.Hour, "z=1"), "this one finds none, and starts the clock")
		assert.True(t, hasMarker(59*time.Minute, "z=1"))
		assert.False(t, hasMarker(time.Minute, "z=1"))
	})
}

func TestCompactionKeepsEachProducersLastBatchAndTheRoundsLast(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, compacting())
		f.commitBatch(idempotent(1, 0, 0, "a=1"))
		f.commitBatch(idempotent(1, 0, 1, "a=2"))
		f.commitBatch(marker(2, 5, false))
		f.put("a=3")
		f.clean()
		time.Sleep(2 * time.Hour)
		f.commitBatch(transactional(3, 0, 0, "a=aborted"))
		f.commitBatch(transactional(3, 0, 1, "a=aborted"))
		f.rollNow()
		f.commitBatch(marker(3, 1, false))
		f.store.compactLogs()
		assert.Equal(t, []string{"1:0", "2:0", "3:1", "5:0", "6:1"}, f.shapes())

		follower := newFixture(t, compacting())
		_, err := follower.Replicate(slices.Concat(f.batches()...), 0)
		require.NoError(t, err)
		assert.EqualValues(t, 1, follower.Producers()[0].LastSequence)
		assert.Equal(t, f.Offsets(), follower.SetHighWatermark(7))
	})
}

func TestCompactionKeepsToItsBytesPerSecondAndYieldsToClose(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, compacting(), func(o *Options) { o.CleanerBytesPerSecond = 70 })
		f.put("k=1", "k=2")
		began := time.Now()
		f.clean()
		assert.Equal(t, 5*time.Second, time.Since(began), "two batches read twice, and one written")

		f.put("k=3")
		f.rollNow()
		go f.store.compactLogs()
		synctest.Wait()
		f.restart()
		assert.Equal(t, 5*time.Second, time.Since(began))
		assert.Equal(t, []string{"k=2", "k=3"}, f.pairs())
	})
}
