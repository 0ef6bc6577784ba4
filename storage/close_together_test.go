package storage

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/storage/internal/format"
)

func largeSegments() Config {
	config := smallSegments()
	config.SegmentBytes = 1 << 20
	return config
}

// writeToEach appends a batch of an idempotent producer to each of count logs. Every
// fourth is large enough for a checkpoint.
func writeToEach(t *testing.T, store *Store, count int, sequence int32) (logs []*Log) {
	for number := range int32(count) {
		l, err := store.Log(partition(number), largeSegments())
		require.NoError(t, err)
		value := "v"
		if number%4 == 0 {
			value = strings.Repeat("v", recentBytes)
		}
		_, err = l.Append(Append{Batch: idempotent(7, 0, sequence, "k="+value)})
		require.NoError(t, err)
		l.SetHighWatermark(math.MaxInt64)
		logs = append(logs, l)
	}
	return logs
}

func eachReopened(t *testing.T, disk *vfs.Memory, count int, check func(*Log)) {
	store, err := Open(quietOptions(disk))
	require.NoError(t, err)
	defer store.Close()
	for number := range int32(count) {
		l, err := store.Log(partition(number), largeSegments())
		require.NoError(t, err)
		check(l)
	}
}

func countSyncs(disk *vfs.Memory) *atomic.Int64 {
	var syncs atomic.Int64
	disk.Intercept(func(op vfs.Op, _ string) error {
		if op == vfs.OpSync || op == vfs.OpSyncDir {
			syncs.Add(1)
		}
		return nil
	})
	return &syncs
}

func TestStopWithManyLogsTakesThreeSyncsAndLosesNothing(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		disk := vfs.NewMemory()
		store, err := Open(quietOptions(disk))
		require.NoError(t, err)
		for _, l := range writeToEach(t, store, sharedSaveLogs, 0) {
			require.NoError(t, l.BeginEpoch(5))
		}
		syncs := countSyncs(disk)
		require.NoError(t, store.Close())
		require.EqualValues(t, 3, syncs.Load())
		require.Zero(t, disk.OpenFiles())

		disk = disk.AfterPowerCut(nil)
		syncs = countSyncs(disk)
		eachReopened(t, disk, sharedSaveLogs, func(l *Log) {
			synctest.Wait()
			require.Zero(t, syncs.Load(), "the start waits for no checkpoint")
			require.Equal(t, Offsets{0, 1, 1, 1}, l.Offsets())
			require.EqualValues(t, 1, l.DurableOffset())
			require.EqualValues(t, 5, l.state.Epochs.Latest())
			require.Len(t, l.Producers(), 1)
			require.Equal(t, l.id.Partition%4 == 0, len(l.saved.Checkpoint.Segments) > 0, "has a checkpoint")
		})
	})
}

func TestPowerCutDuringASharedSaveLosesNothingSynced(t *testing.T) {
	t.Parallel()
	eachSeed(t, 2, func(t *testing.T, random *rand.Rand) {
		const count = 5
		disk := vfs.NewMemory()
		options := quietOptions(disk)
		options.sharedSaveLogs = 1
		// The second stop replaces what the first has written.
		for stop := range int32(2) {
			store, err := Open(options)
			require.NoError(t, err)
			synced := int64(3*stop + 2)
			for sequence := 3 * stop; sequence < 3*stop+2; sequence++ { // in place, and then through the journal
				for _, l := range writeToEach(t, store, count, sequence) {
					require.NoError(t, l.Sync(math.MaxInt64))
				}
			}
			writeToEach(t, store, count, 3*stop+2)

			var mu sync.Mutex
			var cuts []*vfs.Memory
			disk.Intercept(func(vfs.Op, string) error {
				mu.Lock()
				defer mu.Unlock()
				cuts = append(cuts, disk.AfterPowerCut(nil), disk.AfterPowerCut(random))
				return nil
			})
			require.NoError(t, store.Close())
			disk.Intercept(nil)
			for i, cut := range cuts {
				eachReopened(t, cut, count, func(l *Log) {
					require.GreaterOrEqual(t, l.Offsets().End, synced, "cut %d", i)
					require.EqualValues(t, l.Offsets().End-1, l.Producers()[0].LastSequence, "cut %d", i)
				})
			}
			eachReopened(t, disk.AfterPowerCut(nil), count, func(l *Log) { require.Equal(t, synced+1, l.Offsets().End) })
		}
	})
}

func TestLogsSyncThemselvesIfTheirVolumeReportsAnError(t *testing.T) {
	t.Parallel()
	const count = 5
	for failing := int64(1); failing <= 3; failing++ {
		disk := vfs.NewMemory()
		options := quietOptions(disk)
		options.sharedSaveLogs = 1
		store, err := Open(options)
		require.NoError(t, err)
		writeToEach(t, store, count, 0)
		var volumeSyncs atomic.Int64
		broken := fmt.Sprint("/data/", partition(count-1), "/", format.OffsetFile(0, format.LogSuffix))
		disk.Intercept(func(op vfs.Op, path string) error {
			if op == vfs.OpSync && (path == broken || path == "/data" && volumeSyncs.Add(1) == failing) {
				return syscall.EIO
			}
			return nil
		})
		require.ErrorIs(t, store.Close(), syscall.EIO)
		eachReopened(t, disk.AfterPowerCut(nil), count-1, func(l *Log) { require.EqualValues(t, 1, l.Offsets().End) })
	}
}

func TestCheckpointsThatAStopLeftOutDoNotCompeteWithTheStart(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		disk := vfs.NewMemory()
		store, err := Open(quietOptions(disk))
		require.NoError(t, err)
		writeToEach(t, store, sharedSaveLogs, 0)
		require.NoError(t, store.Close())

		store, err = Open(quietOptions(disk))
		require.NoError(t, err)
		defer store.Close()
		l, err := store.Log(partition(1), largeSegments())
		require.NoError(t, err)
		syncs := countSyncs(disk)
		time.Sleep(time.Minute - time.Second)
		require.Zero(t, syncs.Load())
		time.Sleep(2 * time.Second)
		synctest.Wait()
		require.EqualValues(t, 1, l.saved.Checkpoint.EndOffset)
	})
}
