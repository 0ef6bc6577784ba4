package storage

import (
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/storage/internal/format"
)

func TestFewLogsTryAFullDiskAndAllCatchUpOnceThereIsRoom(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const count = 200
		disk := vfs.NewMemory()
		store, err := Open(quietOptions(disk))
		require.NoError(t, err)
		defer store.Close()
		logs := writeToEach(t, store, count, 0)

		var tries atomic.Int64
		disk.Intercept(func(op vfs.Op, path string) error {
			if op != vfs.OpWrite || !strings.HasSuffix(path, format.SnapshotSuffix) {
				return nil
			}
			tries.Add(1)
			return syscall.ENOSPC
		})
		for _, l := range logs {
			l.mu.Lock()
			l.checkpoints.takeSoon()
			l.mu.Unlock()
		}
		time.Sleep(2*tidyDelay + tidyDelay/2)
		require.Positive(t, tries.Load())
		require.LessOrEqual(t, tries.Load(), int64(3*diskWorkers))

		disk.Intercept(nil)
		time.Sleep(tidyDelay)
		synctest.Wait()
		for _, l := range logs {
			require.EqualValues(t, 1, l.saved.Checkpoint.EndOffset)
		}
	})
}

func TestStopOnAFullDiskSyncsTheVolumeAndKeepsTheEpochs(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const count = 200
		disk := vfs.NewMemory()
		store, err := Open(quietOptions(disk))
		require.NoError(t, err)
		for number := range int32(count) {
			l, err := store.Log(partition(number), largeSegments())
			require.NoError(t, err)
			for epoch := range int32(2) {
				require.NoError(t, l.BeginEpoch(epoch))
				_, err = l.Append(Append{Batch: records(nil, 1, "k=v"), LeaderEpoch: epoch})
				require.NoError(t, err)
			}
		}
		disk.SetFree(0)
		syncs := countSyncs(disk)
		require.NoError(t, store.Close())
		require.Less(t, syncs.Load(), int64(10))

		eachReopened(t, disk.AfterPowerCut(nil), count, func(l *Log) {
			require.EqualValues(t, 2, l.Offsets().End)
			require.EqualValues(t, 0, l.EpochAt(0))
			require.EqualValues(t, 1, l.EpochAt(1))
		})
	})
}
