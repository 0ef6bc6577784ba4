package storage

import (
	"bytes"
	"context"
	"io"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/format"
)

func onDisk(t testing.TB) func(*Options) {
	dir := t.TempDir()
	return func(o *Options) { o.FS, o.Dirs = vfs.OS, []string{dir} }
}

func TestRecordsSurviveRestartOnTheRealFileSystem(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments(), onDisk(t))
	f.fillTo(30)
	written := f.consume()
	require.Len(t, written, 30)
	f.restart()
	assert.Equal(t, written, f.consume())
	assert.Equal(t, Offsets{0, 30, 30, 30}, f.Offsets())
}

func TestFilesAppearAtTheFirstAppend(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	require.NoError(t, f.BeginEpoch(4))
	require.NoError(t, f.Sync(0))
	entries, err := f.fs.List("/data")
	require.NoError(t, err)
	assert.Empty(t, entries)

	f.epoch = 4
	f.put("a=1")
	assert.Subset(t, f.files(""), []string{"00000000000000000000.log", "00000000000000000000.index", "00000000000000000000.timeindex"})
	assert.Equal(t, "version: 0\ntopic_id: AQIDAAAAAAAAAAAAAAAAAA", string(f.file("partition.metadata")))
	assert.Equal(t, "0\n1\n4 0\n", string(f.file("leader-epoch-checkpoint")))
}

func TestIndexesAreInKafkasFormat(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	for i := range int64(4) {
		require.Len(t, records(nil, 1000+i, "k=v"), 70)
		f.commitBatch(records(nil, 1000+i, "k=v"))
	}
	f.stop()
	assert.Equal(t, []byte{0, 0, 0, 2, 0, 0, 0, 140}, f.file("00000000000000000000.index"))
	assert.Equal(t, []byte{0, 0, 0, 0, 0, 0, 3, 234, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 3, 235, 0, 0, 0, 3}, f.file("00000000000000000000.timeindex"))
}

func TestSegmentsRoll(t *testing.T) {
	t.Parallel()
	segmentsAfter := func(t *testing.T, config Config, timestamps ...int64) int {
		f := newFixture(t, config)
		for _, timestamp := range timestamps {
			f.commitBatch(records(nil, timestamp, "k=v"))
		}
		return len(f.files(format.LogSuffix))
	}
	assert.Equal(t, 2, segmentsAfter(t, Config{SegmentBytes: 140}, 1, 1, 1, 1), "by size")
	assert.Equal(t, 1, segmentsAfter(t, Config{SegmentMs: 100}, 1000, 1100, 5), "not before their age")
	assert.Equal(t, 2, segmentsAfter(t, Config{SegmentMs: 100}, 1000, 1101), "by the records' age")
	assert.Equal(t, 2, segmentsAfter(t, Config{Compact: true, MaxCompactionLagMs: 100}, 1000, 1101), "for compaction's deadline")
	assert.Equal(t, 2, segmentsAfter(t, Config{SegmentIndexBytes: 24}, 1, 2, 3), "when an index is full")
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, Config{SegmentMs: 100})
		f.commitBatch(records(nil, -1, "k=v"))
		time.Sleep(101 * time.Millisecond)
		f.commitBatch(records(nil, -1, "k=v"))
		assert.Len(t, f.files(format.LogSuffix), 2, "by the clock, if records have no time")
	})
}

func TestBatchLargerThanASegmentIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Config{SegmentBytes: 69})
	_, err := f.try(records(nil, 1, "k=v"))
	assert.ErrorIs(t, err, kerr.RecordListTooLarge)
}

func TestReadStartsWithTheBatchThatHoldsTheOffset(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Config{})
	f.commitBatch(records(nil, 1, "a=1", "b=2", "c=3"))
	f.commitBatch(records(nil, 1, "d=4"))

	batches, fetched := f.fetch(Read{Offset: 1, MaxBytes: 1, MinOneBatch: true})
	require.Len(t, batches, 1, "the first batch may exceed the limit")
	assert.EqualValues(t, 0, batches[0].BaseOffset())
	assert.True(t, fetched.More)

	batches, fetched = f.fetch(Read{Offset: 1, MaxBytes: 1})
	assert.Empty(t, batches)
	assert.True(t, fetched.More)

	for _, offset := range []int64{-1, 5} {
		fetched, err := f.Read(t.Context(), Read{Offset: offset, MaxBytes: 100})
		assert.ErrorIs(t, err, kerr.OffsetOutOfRange)
		assert.EqualValues(t, 4, fetched.Offsets.End)
	}
}

func TestAppendIsOneWriteAndATailingReadIsOneRead(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, Config{IndexIntervalBytes: 4096, FlushMs: math.MaxInt64})
		f.fillTo(100)
		var ops []vfs.Op
		f.fs.Intercept(func(op vfs.Op, _ string) error {
			ops = append(ops, op)
			return nil
		})
		f.put("k=v")
		batches, _ := f.fetch(Read{Offset: 100, Bound: ToLastStable, MaxBytes: 1 << 20})
		f.fs.Intercept(nil)
		assert.Len(t, batches, 1)
		assert.Equal(t, []vfs.Op{vfs.OpWrite, vfs.OpRead}, ops)
	})
}

func TestAppendDoesNotAllocate(t *testing.T) {
	f := newFixture(t, Config{IndexIntervalBytes: 4096, FlushMs: math.MaxInt64}, onDisk(t))
	batches := make([]protocol.Batch, 1001)
	for i := range batches {
		batches[i] = idempotent(7, 0, int32(i), "k=v")
	}
	assert.Zero(t, testing.AllocsPerRun(1000, func() {
		appended, _ := f.Append(Append{Batch: batches[0]})
		f.SetHighWatermark(appended.EndOffset)
		batches = batches[1:]
	}))
	assert.EqualValues(t, 1001, f.Offsets().End)
}

func TestBytesOfferedForSendfileAreNeverOverwritten(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Config{}, onDisk(t))
	f.put("a=1", "b=2")
	_, err := f.try(records(nil, 1, "c=3"))
	require.NoError(t, err)

	committed, err := f.Read(t.Context(), Read{Offset: 1, MaxBytes: 1000})
	require.NoError(t, err)
	defer committed.Records.Release()
	file, position := committed.Records.File()
	require.NotNil(t, file)
	data, err := io.ReadAll(io.NewSectionReader(file, position, int64(committed.Records.Len())))
	require.NoError(t, err)
	assert.Equal(t, []entry{{1, "b=2"}}, entriesOf(t, data))

	beyond, err := f.Read(t.Context(), Read{Offset: 1, Bound: ToEnd, MaxBytes: 1000})
	require.NoError(t, err)
	defer beyond.Records.Release()
	file, _ = beyond.Records.File()
	require.NotNil(t, file)

	require.NoError(t, f.Truncate(2))
	cut, _ := beyond.Records.File()
	assert.Nil(t, cut, "after a cut above the high watermark")
	f.put("c=4")
	info, err := file.Stat()
	require.NoError(t, err)
	assert.Equal(t, position+int64(committed.Records.Len()), info.Size(), "a new batch lies where the old one was")

	require.NoError(t, f.Truncate(1))
	file, _ = committed.Records.File()
	assert.Nil(t, file, "after a cut below the high watermark")
}

func TestReaderNoticesTruncationUnderIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Config{})
	f.put("a=1")
	_, err := f.try(records(nil, 1, "b=2"))
	require.NoError(t, err)
	committed, err := f.Read(t.Context(), Read{MaxBytes: 1000})
	require.NoError(t, err)
	defer committed.Records.Release()
	doomed, err := f.Read(t.Context(), Read{Bound: ToEnd, MaxBytes: 1000})
	require.NoError(t, err)
	defer doomed.Records.Release()

	require.NoError(t, f.Truncate(1))
	f.put("c=3")
	_, err = doomed.Records.AppendTo(nil)
	assert.ErrorIs(t, err, kerr.NotLeaderForPartition)
	_, err = committed.Records.AppendTo(nil)
	assert.NoError(t, err)
}

func TestLookupByTimeFindsTheFirstRecordAtOrAfter(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	_, ok, err := f.FindMaxTimestamp(t.Context())
	require.NoError(t, err)
	assert.False(t, ok)

	f.epoch = 2
	builder := protocol.Builder{Codec: protocol.Gzip}
	for _, timestamp := range []int64{10, 30, 20, 30} {
		builder.Add(protocol.Record{Timestamp: timestamp})
	}
	f.commitBatch(builder.Finish())
	found, _, err := f.FindTimestamp(t.Context(), 11)
	require.NoError(t, err)
	assert.Equal(t, Found{Offset: 1, Timestamp: 30, LeaderEpoch: 2}, found)
	latest, _, err := f.FindMaxTimestamp(t.Context())
	require.NoError(t, err)
	assert.Equal(t, found, latest)
	_, ok, err = f.FindTimestamp(t.Context(), 31)
	require.NoError(t, err)
	assert.False(t, ok)
}

func TestEpochEndsWhereTheNextBegins(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	for _, f.epoch = range []int32{2, 2, 5} {
		f.put("k=v")
	}
	require.NoError(t, f.BeginEpoch(6))
	require.NoError(t, f.BeginEpoch(8))
	f.restart()
	for asked, want := range map[int32][2]int64{-1: {-1, -1}, 1: {1, 0}, 2: {2, 2}, 4: {2, 2}, 5: {5, 3}, 6: {5, 3}, 8: {8, 3}, 9: {-1, -1}} {
		epoch, endOffset := f.EpochEnd(asked)
		assert.Equal(t, want, [2]int64{int64(epoch), endOffset}, "epoch %d", asked)
	}
	assert.EqualValues(t, 5, f.EpochAt(2))

	require.NoError(t, f.Truncate(3))
	assert.EqualValues(t, 5, f.LatestEpoch(), "a truncation that removes no record still drops an epoch that has none")
}

func placed(batch protocol.Batch, offset int64, epoch int32) []byte {
	batch.Place(offset, epoch)
	return batch
}

func TestFollowerEndsWithTheLeadersFiles(t *testing.T) {
	t.Parallel()
	// A snapshot holds the time of each write, so the clock must stand still.
	synctest.Test(t, func(t *testing.T) {
		leader, follower := newFixture(t, smallSegments()), newFixture(t, smallSegments())
		for i := range int32(12) {
			leader.epoch = i / 5
			leader.commitBatch(transactional(1, 0, i, "k=v"))
			leader.commitBatch(marker(1, 0, i%2 == 0))
		}
		var data []byte
		for _, batch := range leader.batches() {
			data = append(data, batch...)
		}
		_, err := follower.Replicate(data, 2)
		require.NoError(t, err)
		follower.SetHighWatermark(math.MaxInt64)
		assert.Equal(t, leader.Producers(), follower.Producers())
		leader.stop()
		follower.stop()
		require.Equal(t, leader.files(""), follower.files(""))
		for _, name := range slices.DeleteFunc(leader.files(""), func(name string) bool { return name == format.CheckpointFile }) {
			assert.Equal(t, leader.file(name), follower.file(name), name)
		}
	})
}

func TestFollowerTakesOnlySoundBatchesOfItsEpoch(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	first, second := placed(records(nil, 1, "a=1"), 0, 1), placed(records(nil, 1, "b=2"), 1, 2)

	corrupt := slices.Concat(first, second)
	corrupt[len(corrupt)-1]++
	_, err := f.Replicate(corrupt, 2)
	assert.ErrorIs(t, err, kerr.CorruptMessage)
	assert.Zero(t, f.Offsets().End)

	appended, err := f.Replicate(slices.Concat(first, second), 1)
	require.NoError(t, err)
	assert.EqualValues(t, 1, appended.EndOffset, "a batch from a later epoch waits")

	appended, err = f.Replicate(second[:len(second)-1], 2)
	require.NoError(t, err)
	assert.EqualValues(t, 1, appended.EndOffset, "a partial batch is ignored")

	_, err = f.Replicate(first, 2)
	assert.ErrorIs(t, err, kerr.InvalidRecord, "offsets never go back")
}

func TestFollowerCrossesGapsThatCompactionLeft(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Config{SegmentBytes: 100})
	offsets := []int64{5, 900, 1 << 40, 1<<40 + 7}
	for _, offset := range offsets {
		_, err := f.Replicate(placed(records(nil, 1, "k=v"), offset, 0), 0)
		require.NoError(t, err)
	}
	f.kill()
	var found []int64
	for _, batch := range f.batches() {
		found = append(found, batch.BaseOffset())
	}
	assert.Equal(t, offsets, found)
}

func TestFollowerStartsInTheMiddleOfABatch(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	f.fillTo(12)
	require.NoError(t, f.Reset(101))
	assert.Equal(t, Offsets{101, 101, 101, 101}, f.Offsets())
	assert.EqualValues(t, -1, f.LatestEpoch())
	batch := placed(records(nil, 1, "a=1", "b=2"), 100, 3)
	_, err := f.Replicate(batch, 3)
	require.NoError(t, err)
	f.restart()
	require.Len(t, f.batches(), 1)
	assert.True(t, bytes.Equal(batch, f.batches()[0]))
}

func TestCanceledReadTouchesNoFileAndLeavesTheLogOnline(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	f.fillTo(12)
	f.restart()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	before := f.fs.BytesRead()

	_, readErr := f.Read(ctx, Read{Offset: 3, MaxBytes: 100})
	_, _, timeErr := f.FindTimestamp(ctx, 0)
	_, _, maxErr := f.FindMaxTimestamp(ctx)
	_, segmentsErr := f.SegmentOffsets(ctx, 0)
	for _, err := range []error{readErr, timeErr, maxErr, segmentsErr} {
		assert.ErrorIs(t, err, context.Canceled)
		assert.ErrorIs(t, err, kerr.NotLeaderForPartition)
	}
	assert.Equal(t, before, f.fs.BytesRead())
	assert.Len(t, f.consume(), 12)
}
