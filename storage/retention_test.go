package storage

import (
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/storage/internal/format"
)

func retaining(ms, bytes int64) Config {
	config := smallSegments()
	config.Delete, config.RetentionMs, config.RetentionBytes = true, ms, bytes
	return config
}

func TestRetentionByTimeEmptiesAnIdleLog(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		config := retaining(time.Hour.Milliseconds(), -1)
		config.FileDeleteDelayMs = (10 * time.Minute).Milliseconds()
		f := newFixture(t, config, func(o *Options) { o.InitialTaskDelay, o.RetentionCheckInterval = time.Second, time.Minute })
		f.commitBatch(idempotent(1, 0, 0, "k=v"))
		f.fillTo(7)
		time.Sleep(30 * time.Minute)
		f.fillTo(8)
		time.Sleep(31 * time.Minute)
		assert.Equal(t, Offsets{5, 8, 8, 8}, f.Offsets(), "a segment is as young as its latest record")
		assert.Contains(t, f.files(format.DeletedSuffix), firstSegment+format.DeletedSuffix)
		time.Sleep(10 * time.Minute)
		assert.Empty(t, f.files(format.DeletedSuffix))

		time.Sleep(20 * time.Minute)
		f.cutPower()
		assert.Equal(t, Offsets{8, 8, 8, 8}, f.Offsets())
		assert.Equal(t, []string{"00000000000000000008.log"}, f.files(format.LogSuffix))
		assert.True(t, f.commitBatch(idempotent(1, 0, 0, "k=v")).Duplicate, "producers outlive their records")
	})
}

func TestRetentionBySizeKeepsAtLeastThatMuch(t *testing.T) {
	t.Parallel()
	f := newFixture(t, retaining(-1, 800))
	f.fillTo(32)
	f.store.applyRetention()
	size, segments := f.Usage()
	assert.GreaterOrEqual(t, size, int64(800))
	assert.Equal(t, 3, segments)
	assert.EqualValues(t, 20, f.Offsets().Start)
}

func TestRetentionStopsAtTheHighWatermark(t *testing.T) {
	t.Parallel()
	f := newFixture(t, retaining(-1, 0))
	f.fillTo(20)
	f.SetHighWatermark(9)
	f.store.applyRetention()
	assert.Equal(t, Offsets{5, 9, 9, 20}, f.Offsets())
}

func TestReaderFinishesADeletedSegment(t *testing.T) {
	t.Parallel()
	f := newFixture(t, retaining(-1, 0), onDisk(t))
	f.fillTo(12)
	fetched, err := f.Read(t.Context(), Read{MaxBytes: 1000})
	require.NoError(t, err)
	defer fetched.Records.Release()
	f.store.applyRetention()
	require.NoError(t, f.store.Delete(testID))
	data, err := fetched.Records.AppendTo(nil)
	require.NoError(t, err)
	assert.Len(t, splitBatches(t, data), 5)
}

func TestDeletedRecordsStayHiddenAfterAPowerCut(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	f.fillTo(12)
	f.SetHighWatermark(10)
	assert.ErrorIs(t, f.AdvanceStart(11), kerr.OffsetOutOfRange)
	require.NoError(t, f.AdvanceStart(7))
	f.cutPower()
	require.EqualValues(t, 7, f.Offsets().Start)
	f.fillTo(12) // only what lies below the start had to be synced
	_, err := f.Read(t.Context(), Read{Offset: 6})
	assert.ErrorIs(t, err, kerr.OffsetOutOfRange)
	found, _, err := f.FindTimestamp(t.Context(), 0)
	require.NoError(t, err)
	assert.EqualValues(t, 7, found.Offset)
	f.store.applyRetention()
	assert.NotContains(t, f.files(format.LogSuffix), firstSegment)
}

func TestDiskThatOneSegmentFillsCanBeFreed(t *testing.T) {
	t.Parallel()
	for name, free := range map[string]func(*fixture){
		"by retention":        func(f *fixture) { f.Configure(retaining(-1, 0)) },
		"by deleting records": func(f *fixture) { require.NoError(t, f.AdvanceStart(3)) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, smallSegments())
			f.commitBatch(idempotent(1, 0, 0, "k=v"))
			f.fillTo(3)
			// Until the segment has gone, there is room for no byte of a new file.
			var freed atomic.Bool
			f.fs.Intercept(func(op vfs.Op, path string) error {
				if op == vfs.OpRemove && strings.HasSuffix(path, firstSegment) {
					freed.Store(true)
				}
				if op == vfs.OpWrite && !freed.Load() && (strings.HasSuffix(path, format.SnapshotSuffix) || strings.HasSuffix(path, format.TemporarySuffix)) {
					return syscall.ENOSPC
				}
				return nil
			})
			free(f)
			f.store.applyRetention()
			assert.Equal(t, []string{"00000000000000000003.log"}, f.files(format.LogSuffix))
			f.cutPower()
			assert.Equal(t, Offsets{3, 3, 3, 3}, f.Offsets())
			assert.True(t, f.commitBatch(idempotent(1, 0, 0, "k=v")).Duplicate)
		})
	}
}

func TestLossOfTheOldestSegmentIsNotSilent(t *testing.T) {
	t.Parallel()
	var log logBuffer
	f := newFixture(t, retaining(-1, 800), func(o *Options) { o.Logger = zerolog.New(&log) })
	f.fillTo(32)
	f.store.applyRetention()
	f.restart()
	require.NotContains(t, log.String(), "missing")
	f.stop()
	require.NoError(t, f.fs.Remove(testDir+"/"+f.files(format.LogSuffix)[0]))
	require.NoError(t, f.open())
	assert.Contains(t, log.String(), `"from_offset":20,"start_offset":25,"message":"the oldest segments are missing`)
}
