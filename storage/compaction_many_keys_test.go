package storage

import (
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/storage/internal/compaction"
	"github.com/klamm/klamm/storage/internal/format"
)

// withManyKeys returns a log that has each key twice, and room in memory for 100 keys.
func withManyKeys(t *testing.T, keys int) (f *fixture, latest []string) {
	config := compacting()
	config.SegmentBytes = 64 << 10
	f = newFixture(t, config, func(o *Options) { o.CleanerBufferBytes = 100 * compaction.KeyMapEntryBytes })
	for version := range 2 {
		latest = nil
		for key := range keys {
			if latest = append(latest, fmt.Sprintf("k%d=%0100d", key, version)); len(latest)%50 == 0 {
				f.commitBatch(records(nil, nowMs(), latest[len(latest)-50:]...))
			}
		}
	}
	return f, latest
}

func isScratch(path string) bool {
	return strings.HasSuffix(path, "klamm-keys"+format.TemporarySuffix) || strings.HasSuffix(path, "klamm-offsets"+format.TemporarySuffix)
}

func TestCompactionGoesOverTheLogOnceHoweverManyKeysItHas(t *testing.T) {
	t.Parallel()
	for _, keys := range []int{300, 3000} {
		f, latest := withManyKeys(t, keys)
		var rewrites atomic.Int64
		f.fs.Intercept(func(op vfs.Op, path string) error {
			if op == vfs.OpCreate && strings.HasSuffix(path, format.OffsetFile(0, format.LogSuffix+format.CleanedSuffix)) {
				rewrites.Add(1)
			}
			return nil
		})
		size, _ := f.Usage()
		f.clean()
		require.EqualValues(t, 1, rewrites.Load())
		require.Less(t, f.fs.BytesRead(), 4*size)
		require.Equal(t, latest, f.pairs())
		require.Empty(t, f.files(format.TemporarySuffix))
	}
}

func TestCompactionDoesWithoutScratchFilesOnAFullDisk(t *testing.T) {
	t.Parallel()
	f, latest := withManyKeys(t, 300)
	f.fs.Intercept(func(op vfs.Op, path string) error {
		if op == vfs.OpWrite && isScratch(path) {
			return syscall.ENOSPC
		}
		return nil
	})
	f.clean()
	require.Empty(t, f.files(format.TemporarySuffix))
	f.clean()
	require.Equal(t, latest, f.pairs())
	require.False(t, f.cleaner.diskFull)
}

func TestDamagedScratchFileCostsNoRecord(t *testing.T) {
	t.Parallel()
	f, latest := withManyKeys(t, 300)
	var flipped atomic.Bool
	f.fs.Intercept(func(op vfs.Op, path string) error {
		if op == vfs.OpRead && strings.Contains(path, "klamm-offsets") && !flipped.Swap(true) {
			f.flip("klamm-offsets"+format.TemporarySuffix, 29) // in the first entry's offset
		}
		return nil
	})
	f.clean()
	require.True(t, flipped.Load())
	f.kill()
	f.SetHighWatermark(math.MaxInt64)
	require.Subset(t, f.pairs(), latest)
}
