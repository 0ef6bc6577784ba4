package storage

import (
	"errors"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
)

func TestFlushMessagesSaysWhichWriteMustWait(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Config{FlushMessages: 3, FlushMs: math.MaxInt64})
	assert.False(t, f.commitBatch(idempotent(1, 0, 0, "a=1", "b=2")).MustSync)
	assert.True(t, f.commitBatch(idempotent(1, 0, 2, "c=3")).MustSync)
	assert.True(t, f.commitBatch(idempotent(1, 0, 2, "c=3")).MustSync, "and so must its retry")
	require.NoError(t, f.Sync(3))
	assert.False(t, f.commitBatch(idempotent(1, 0, 3, "d=4")).MustSync)
	f.cutPower()
	assert.EqualValues(t, 3, f.Offsets().End)
}

func TestFlushMsBoundsWhatAPowerCutTakes(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, Config{FlushMs: math.MaxInt64})
		f.put("a=1")
		f.Configure(Config{FlushMs: 100})
		time.Sleep(101 * time.Millisecond)
		f.put("b=2")
		time.Sleep(101 * time.Millisecond)
		f.put("c=3")
		time.Sleep(99 * time.Millisecond)
		f.cutPower()
		assert.EqualValues(t, 2, f.Offsets().End)
	})
}

func TestConcurrentWritersShareAnFsync(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Config{FlushMessages: 1, FlushMs: math.MaxInt64})
	f.put("k=v")
	var syncs atomic.Int32
	syncing, finish := make(chan struct{}), make(chan struct{})
	f.fs.Intercept(func(op vfs.Op, path string) error {
		if op == vfs.OpSync && (strings.HasSuffix(path, format.LogSuffix) || isJournal(path)) && syncs.Add(1) == 1 {
			close(syncing)
			<-finish
		}
		return nil
	})
	var writers sync.WaitGroup
	writers.Go(func() { assert.NoError(t, f.Sync(1)) })
	<-syncing
	for range 20 {
		appended := f.commitBatch(records(nil, 1, "k=v"))
		writers.Go(func() { assert.NoError(t, f.Sync(appended.EndOffset)) })
	}
	close(finish)
	writers.Wait()
	assert.EqualValues(t, 2, syncs.Load())
	f.cutPower()
	assert.EqualValues(t, 21, f.Offsets().End)
}

func TestFailedFsyncTakesTheLogOfflineForGood(t *testing.T) {
	t.Parallel()
	offline := make(chan ID, 1)
	f := newFixture(t, Config{FlushMs: math.MaxInt64}, func(o *Options) { o.OnOffline = func(id ID, _ error) { offline <- id } })
	f.put("k=v")
	f.fs.Intercept(func(op vfs.Op, _ string) error {
		if op == vfs.OpSync {
			return syscall.ENOSPC
		}
		return nil
	})
	assert.ErrorIs(t, f.Sync(1), kerr.KafkaStorageError)
	assert.Equal(t, testID, <-offline)
	f.fs.Intercept(nil)
	assert.ErrorIs(t, f.Sync(1), kerr.KafkaStorageError)
	f.refuses(kerr.KafkaStorageError, records(nil, 1, "k=v"))
	assert.Error(t, f.store.Close())
}

func TestFullDiskFailsWritesLosesNothingAndPasses(t *testing.T) {
	t.Parallel()
	for free := int64(0); free < 1500; free += 37 {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, smallSegments(), func(o *Options) { o.OnOffline = func(_ ID, err error) { t.Error(err) } })
			f.fs.SetFree(free)
			var model history
			write := func() error {
				batch := idempotent(1, 0, int32(len(model)), "k1=v")
				_, err := f.try(batch)
				if synctest.Wait(); err == nil {
					model = append(model, batch)
					f.SetHighWatermark(math.MaxInt64)
				}
				return err
			}
			for write() == nil {
				require.Less(t, len(model), 100)
			}
			require.ErrorIs(t, write(), kerr.KafkaStorageError)
			time.Sleep(time.Minute)
			model.check(f)
			if free%2 == 0 {
				f.restart()
			} else {
				f.kill()
			}
			f.SetHighWatermark(math.MaxInt64)
			model.check(f)

			f.fs.SetFree(1 << 20)
			require.NoError(t, write())
			f.restart()
			model.check(f)
		})
	}
}

func TestRetentionFreesAFullDisk(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		config := smallSegments()
		config.FileDeleteDelayMs = time.Hour.Milliseconds()
		f := newFixture(t, config)
		f.fillTo(52)
		synctest.Wait()
		f.fs.SetFree(0)
		require.NoError(t, f.AdvanceStart(40))
		f.store.applyRetention()
		f.fillTo(60)
		f.restart()
		assert.Equal(t, Offsets{40, 60, 60, 60}, f.Offsets())
	})
}

// Whichever operation fails, and however, no acknowledged record is lost; and a
// shortage never takes the log offline in the course of appends and reads.
func TestAnyOneOperationMayFail(t *testing.T) {
	t.Parallel()
	for _, cause := range []error{syscall.ENOSPC, syscall.EMFILE, errors.New("bad sector")} {
		for doomed, reached := int32(1), true; reached; doomed++ {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, smallSegments())
				var count atomic.Int32
				f.fs.Intercept(func(op vfs.Op, _ string) error {
					opens := op == vfs.OpOpen || op == vfs.OpCreate
					possible := !diskio.IsTransient(cause) || vfs.IsOutOfFiles(cause) && opens ||
						vfs.IsFull(cause) && (op == vfs.OpWrite || op == vfs.OpCreate || op == vfs.OpMakeDir || op == vfs.OpRename)
					if possible && count.Add(1) == doomed {
						return cause
					}
					return nil
				})
				var model history
				for range 12 {
					batch := idempotent(1, 0, int32(len(model)), "k1=v")
					if _, err := f.try(batch); err == nil {
						model = append(model, batch)
					}
					synctest.Wait()
				}
				f.fs.Intercept(nil)
				reached = count.Load() >= doomed
				if diskio.IsTransient(cause) {
					require.NoError(t, f.usable(), "operation %d: %v", doomed, cause)
				}
				f.kill()
				f.SetHighWatermark(math.MaxInt64)
				model.check(f)
			})
		}
	}
}
