package storage

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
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
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/inspect"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
	"github.com/klamm/klamm/storage/internal/journal"
)

func neverFlushed() Config { return Config{FlushMs: math.MaxInt64} }

func isJournal(path string) bool { return strings.Contains(path, "klamm-journal") }

// putDurably appends each pair and syncs it. All but a segment's first go through the journal.
func (f *fixture) putDurably(pairs ...string) {
	for _, pair := range pairs {
		f.put(pair)
		require.NoError(f.t, f.Sync(math.MaxInt64))
	}
}

func (f *fixture) journalPaths() (paths []string) {
	infos, err := f.fs.List("/data")
	require.NoError(f.t, err)
	for _, name := range journal.FileNames(infos) {
		paths = append(paths, "/data/"+name.String())
	}
	return paths
}

func (f *fixture) committedPairs() []string {
	f.SetHighWatermark(math.MaxInt64)
	return f.pairs()
}

// siblings opens so many more partitions of the fixture's topic, each with one durable record.
func (f *fixture) siblings(count int) (logs []*fixture) {
	for i := range count {
		id, sibling := testID, *f
		id.Partition = int32(100 + i)
		var err error
		sibling.Log, err = f.store.Log(id, f.topic)
		require.NoError(f.t, err)
		sibling.putDurably("first=v")
		logs = append(logs, &sibling)
	}
	return logs
}

func TestLogsShareOneSync(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, neverFlushed())
		logs := f.siblings(20)
		f.putDurably("a=1", "b=2")

		var syncs atomic.Int32
		finish := make(chan struct{})
		f.fs.Intercept(func(op vfs.Op, _ string) error {
			if op == vfs.OpSync && syncs.Add(1) == 1 {
				<-finish
			}
			return nil
		})
		f.put("c=3")
		f.BeginSync(3)
		synctest.Wait()
		for _, l := range logs {
			l.put("second=v")
			require.EqualValues(t, 1, l.BeginSync(2))
		}
		close(finish)
		synctest.Wait()
		assert.EqualValues(t, 2, syncs.Load())

		f.cutPower()
		assert.Equal(t, []string{"a=1", "b=2", "c=3"}, f.committedPairs())
		for _, l := range logs {
			reopened, err := f.store.Log(l.id, f.topic)
			require.NoError(t, err)
			assert.EqualValues(t, 2, reopened.Offsets().End)
		}
		assert.Empty(t, f.journalPaths())
	})
}

func TestSlowDiskServesAllWritersInEachSyncAndALoneOneAtOnce(t *testing.T) {
	t.Parallel()
	const syncTime, writes = 5 * time.Millisecond, 40
	for writers, atMost := range map[int]time.Duration{1: writes * syncTime, 16: (writes + 4) * syncTime} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, neverFlushed())
			logs := f.siblings(writers)
			f.fs.Intercept(func(op vfs.Op, _ string) error {
				if op == vfs.OpSync {
					time.Sleep(syncTime)
				}
				return nil
			})
			const turnaround = 50 * time.Microsecond
			began := time.Now()
			var running sync.WaitGroup
			for i, l := range logs {
				running.Go(func() {
					for range writes {
						time.Sleep(turnaround + time.Duration(i)*time.Microsecond)
						l.putDurably("k=v")
					}
				})
			}
			running.Wait()
			assert.LessOrEqual(t, time.Since(began), atMost+writes*turnaround, "%d writers", writers)
			f.fs.Intercept(nil)
		})
	}
}

func TestLargeWriteIsNotWrittenTwice(t *testing.T) {
	t.Parallel()
	f := newFixture(t, neverFlushed())
	f.putDurably("a=1", "b="+strings.Repeat("v", journal.MaxEntryBytes))
	assert.Empty(t, f.journalPaths())
	f.cutPower()
	assert.EqualValues(t, 2, f.Offsets().End)
}

func TestSyncCoversEarlierWritesThatAskedForNone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, neverFlushed())
	f.putDurably("a=1")
	f.put("b=2")
	f.putDurably("c=3")
	f.put("d=4")
	f.cutPower()
	assert.Equal(t, []string{"a=1", "b=2", "c=3"}, f.committedPairs())
}

func TestSegmentsAreCompleteByThemselvesAfterAStopOrAnIdleMinute(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*fixture){"stop": (*fixture).stop, "idle": func(*fixture) { time.Sleep(journal.Lifetime + time.Second) }} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, neverFlushed())
			f.putDurably("a=1", "b=2")
			require.Len(t, f.journalPaths(), 1)
			end(f)
			f.become(f.fs.AfterPowerCut(nil))
			assert.Empty(t, f.journalPaths(), name)
			assert.Len(t, splitBatches(t, f.file(format.OffsetFile(0, format.LogSuffix))), 2, name)
		})
	}
}

func TestJournalStaysWithinTwoFiles(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, neverFlushed(), func(o *Options) { o.journalBytes = 1000 })
		for i := range 100 {
			f.putDurably(fmt.Sprintf("k%d=v", i))
			synctest.Wait()
			require.LessOrEqual(t, len(f.journalPaths()), 2)
			for _, path := range f.journalPaths() {
				info, err := f.fs.Stat(path)
				require.NoError(t, err)
				require.Less(t, info.Size, int64(1200))
			}
		}
		f.cutPower()
		assert.EqualValues(t, 100, f.Offsets().End)
	})
}

func TestReplayBringsBackNothingThatWasRemoved(t *testing.T) {
	t.Parallel()
	remake := func(f *fixture) {
		var err error
		f.Log, err = f.store.Log(testID, f.topic)
		require.NoError(t, err)
		f.putDurably("a=1")
	}
	for name, remove := range map[string]func(*fixture){
		"truncated": func(f *fixture) { require.NoError(t, f.Truncate(1)) },
		"reset":     func(f *fixture) { require.NoError(t, f.Reset(0)); f.putDurably("a=1") },
		"deleted":   func(f *fixture) { require.NoError(t, f.store.Delete(testID)); remake(f) },
		"set aside": func(f *fixture) { require.NoError(t, f.store.SetAside(testID)); remake(f) },
	} {
		f := newFixture(t, neverFlushed())
		f.putDurably("a=1", "b=2", "c=3")
		remove(f)
		f.cutPower()
		assert.Equal(t, []string{"a=1"}, f.committedPairs(), name)
	}
}

func TestReplayLeavesADirectoryThatWasRemovedByHandRemoved(t *testing.T) {
	t.Parallel()
	f := newFixture(t, neverFlushed())
	f.putDurably("a=1", "b=2")
	f.become(f.fs.AfterKill())
	require.NoError(t, f.fs.Remove(testDir))
	require.NoError(t, f.open())
	assert.Zero(t, f.Offsets().End)
}

func TestReplaySparesASuccessorOfTheSameName(t *testing.T) {
	t.Parallel()
	f := newFixture(t, neverFlushed())
	f.putDurably("a=1", "b=2")
	successor := ID{testID.TopicPartition, protocol.UUID{9}}
	var err error
	f.Log, err = f.store.Log(successor, f.topic)
	require.NoError(t, err)
	f.putDurably("c=3")

	f.become(f.fs.AfterPowerCut(nil))
	store, err := Open(quietOptions(f.fs))
	require.NoError(t, err)
	f.Log, err = store.Log(successor, f.topic)
	require.NoError(t, err)
	assert.Equal(t, []string{"c=3"}, f.committedPairs())
}

func TestFailedJournalLeavesLogsToSyncThemselves(t *testing.T) {
	t.Parallel()
	for _, doomed := range []vfs.Op{vfs.OpCreate, vfs.OpWrite, vfs.OpSync} {
		for _, cause := range []error{syscall.ENOSPC, syscall.EIO} {
			f := newFixture(t, neverFlushed())
			f.fs.Intercept(func(op vfs.Op, path string) error {
				if op == doomed && isJournal(path) {
					return cause
				}
				return nil
			})
			f.putDurably("a=1", "b=2", "c=3")
			f.cutPower()
			assert.EqualValues(t, 3, f.Offsets().End, "%s: %v", doomed, cause)
		}
	}
}

func TestJournalOutlastsAStopWhileALogCannotSyncWhatItHolds(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, neverFlushed())
		f.putDurably("a=1", "b=2")
		f.fs.Intercept(func(op vfs.Op, path string) error {
			if op == vfs.OpSync && strings.HasSuffix(path, format.LogSuffix) {
				return syscall.EIO
			}
			return nil
		})
		time.Sleep(3 * journal.Lifetime)
		require.ErrorIs(t, f.usable(), kerr.KafkaStorageError)
		require.Error(t, f.store.Close())
		f.cutPower()
		assert.Equal(t, []string{"a=1", "b=2"}, f.committedPairs())
	})
}

func TestSyncIsTriedAgainOnceThereAreDescriptors(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, neverFlushed())
		f.put("a=1")
		f.fs.Intercept(func(vfs.Op, string) error { return syscall.EMFILE })
		require.ErrorIs(t, f.Sync(1), kerr.KafkaStorageError)
		f.fs.Intercept(nil)
		time.Sleep(2 * syncRetryDelay)
		assert.EqualValues(t, 1, f.DurableOffset())
	})
}

func TestDamagedJournalIsReportedAndItsGapIsNotServed(t *testing.T) {
	t.Parallel()
	var logged bytes.Buffer
	f := newFixture(t, neverFlushed(), func(o *Options) { o.Logger = zerolog.New(&logged) })
	f.putDurably("a=1", "b=spoilt", "c=3")
	f.become(f.fs.AfterPowerCut(nil))
	path := f.journalPaths()[0]
	data, err := vfs.ReadFile(f.fs, path)
	require.NoError(t, err)
	require.NoError(t, vfs.WriteFile(f.fs, path, bytes.Replace(data, []byte("spoilt"), []byte("Spoilt"), 1)))
	copied := filepath.Join(t.TempDir(), filepath.Base(path))
	require.NoError(t, os.WriteFile(copied, bytes.Replace(data, []byte("spoilt"), []byte("Spoilt"), 1), 0o600))
	require.True(t, diskio.IsDamage(inspect.Dump(io.Discard, copied, inspect.DumpOptions{})))

	require.True(t, diskio.IsDamage(f.open()))
	assert.Contains(t, logged.String(), path+format.DamagedSuffix)
	require.NoError(t, inspect.Repair(f.fs, testDir, func(inspect.Repaired) {}))
	require.NoError(t, f.open())
	assert.Equal(t, []string{"a=1", "c=3"}, f.committedPairs())
}

func TestRepairAfterAPowerCutReplaysTheJournalFirst(t *testing.T) {
	t.Parallel()
	f := newFixture(t, neverFlushed())
	f.putDurably("a=1", "b=2", "c=3")
	f.become(f.fs.AfterPowerCut(nil))
	f.flip(format.OffsetFile(0, format.LogSuffix), protocol.BatchHeaderSize+2)
	require.NoError(t, inspect.Repair(f.fs, testDir, func(r inspect.Repaired) { assert.Len(t, r.Losses, 1) }))
	require.NoError(t, f.open())
	assert.Equal(t, []string{"b=2", "c=3"}, f.committedPairs())
}

func TestCrashDuringAReplayLosesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, neverFlushed(), func(o *Options) { o.journalBytes = 600 })
	f.putDurably("a=1", "b=2", "x=gone", "y=gone")
	require.NoError(t, f.Truncate(2))
	f.putDurably("c=3", "d=4", "e=5")
	f.become(f.fs.AfterPowerCut(nil))

	var mu sync.Mutex
	var disks []*vfs.Memory
	f.fs.Intercept(func(vfs.Op, string) error {
		mu.Lock()
		defer mu.Unlock()
		disks = append(disks, f.fs.AfterKill(), f.fs.AfterPowerCut(nil))
		return nil
	})
	require.NoError(t, f.open())
	f.stop()
	for _, disk := range disks {
		f.become(disk)
		require.NoError(t, f.open())
		require.Equal(t, []string{"a=1", "b=2", "c=3", "d=4", "e=5"}, f.committedPairs())
	}
}

// After a failed fsync the kernel reports success, though it has dropped the pages.
func TestNoSyncIsTrustedAfterOneFailedInTheBackground(t *testing.T) {
	t.Parallel()
	for _, doomed := range []string{testDir + "/" + format.OffsetFile(2, format.LogSuffix), testDir} {
		synctest.Test(t, func(t *testing.T) {
			topic := neverFlushed()
			topic.Compact = true
			f := newFixture(t, topic)
			f.put("a=1", "a=2")
			f.rollNow()
			synctest.Wait()
			f.put("b=3")

			var failed, asked atomic.Bool
			var answer error
			f.fs.Intercept(func(op vfs.Op, path string) error {
				if path == doomed && (op == vfs.OpSync || op == vfs.OpSyncDir) && failed.CompareAndSwap(false, true) {
					return syscall.EIO
				}
				// Compaction tidies up, with no lock held, before it reports its failure.
				if failed.Load() && strings.HasSuffix(path, format.CleanedSuffix) && asked.CompareAndSwap(false, true) {
					answer = f.Sync(3)
				}
				return nil
			})
			require.False(t, f.cleaner.compact())
			require.True(t, asked.Load(), doomed)
			assert.ErrorIs(t, answer, kerr.KafkaStorageError, doomed)
			assert.EqualValues(t, 2, f.DurableOffset(), doomed)
		})
	}
}

func TestJournalGrowsAgainOnceTheDiskHasRoom(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, neverFlushed())
		write := func() {
			for range 100 {
				f.putDurably("k=" + strings.Repeat("v", 1000))
				synctest.Wait()
			}
		}
		f.fs.SetFree(1 << 20)
		write()
		f.fs.SetFree(1 << 30)
		write()

		var inPlace atomic.Int32
		f.fs.Intercept(func(op vfs.Op, path string) error {
			if op == vfs.OpSync && !isJournal(path) {
				inPlace.Add(1)
			}
			return nil
		})
		write()
		assert.Zero(t, inPlace.Load())
	})
}

// A start after a kill sees names that are not yet durable, and removes files on their word.
func TestKillDuringAMoveAndThenAPowerCutLoseNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, neverFlushed(), twoDirs)
	f.putDurably("a=1", "b=2")

	var mu sync.Mutex
	var disks []*vfs.Memory
	moving := f.fs
	moving.Intercept(func(vfs.Op, string) error {
		mu.Lock()
		defer mu.Unlock()
		disks = append(disks, moving.AfterKill())
		return nil
	})
	require.NoError(t, f.store.Move(testID, "/other"))
	f.stop()
	for step, disk := range disks {
		f.become(disk)
		require.NoError(t, f.open())
		f.cutPower()
		require.Equal(t, []string{"a=1", "b=2"}, f.committedPairs(), "killed at step %d", step)
	}
}
