package storage

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/storage/inspect"
	"github.com/klamm/klamm/storage/internal/checkpoint"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
)

const firstSegment = "00000000000000000000.log"

func TestTornTailIsCut(t *testing.T) {
	t.Parallel()
	batch := placed(records(nil, 1, "k=v"), 3, 0)
	for _, tail := range [][]byte{batch[:5], batch[:65], make([]byte, 200), slices.Concat(batch[:69], []byte{9}, batch)} {
		f := newFixture(t, Config{})
		f.fillTo(3)
		f.stop()
		sound := f.file(firstSegment)
		f.overwrite(firstSegment, slices.Concat(sound, tail))
		require.NoError(t, f.open())
		assert.EqualValues(t, 3, f.Offsets().End)
		assert.Equal(t, sound, f.file(firstSegment))
	}
}

func TestCleanRestartOpensNoSegment(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	f.fillTo(100)
	f.stop()
	f.fs.Intercept(func(op vfs.Op, path string) error {
		assert.NotContains(t, []vfs.Op{vfs.OpWrite, vfs.OpSync, vfs.OpCreate}, op, path)
		assert.False(t, strings.HasSuffix(path, format.LogSuffix) || strings.HasSuffix(path, "index"), "%s %s", op, path)
		return nil
	})
	require.NoError(t, f.open())
	assert.Equal(t, Offsets{0, 100, 100, 100}, f.Offsets())
	f.stop()
}

func TestRecoveryReadsOnlyPastTheCheckpoint(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Config{IndexIntervalBytes: 4096, FlushMs: math.MaxInt64})
	f.put("large=" + strings.Repeat("x", 1<<20))
	f.checkpointNow()
	f.put("a=1", "b=2")
	f.kill()
	assert.Less(t, f.fs.BytesRead(), int64(2000))
	assert.EqualValues(t, 3, f.Offsets().End)
}

func TestBusyLogSavesItsStateUnasked(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, Config{FlushMs: math.MaxInt64})
		f.put("large=" + strings.Repeat("x", checkpointBytes))
		time.Sleep(tidyDelay + time.Second)
		marks, err := checkpoint.DecodeWatermarks(f.file(format.WatermarksFile))
		require.NoError(t, err)
		assert.Equal(t, checkpoint.Watermarks{HighWatermark: 1}, marks)
		time.Sleep(time.Minute + tidyDelay)
		f.cutPower()
		assert.Equal(t, Offsets{0, 1, 1, 1}, f.Offsets())
		assert.Less(t, f.fs.BytesRead(), int64(2000))
	})
}

// logBuffer collects a store's log.
type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func TestSlowRecoveryShowsProgress(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var log logBuffer
		f := newFixture(t, Config{FlushMs: math.MaxInt64}, func(o *Options) { o.Logger = zerolog.New(&log) })
		for range 4 {
			f.put("large=" + strings.Repeat("x", diskio.ChunkBytes))
		}
		f.become(f.fs.AfterKill())
		f.fs.Intercept(func(op vfs.Op, path string) error {
			if op == vfs.OpRead && strings.HasSuffix(path, format.LogSuffix) {
				time.Sleep(400 * time.Millisecond)
			}
			return nil
		})
		require.NoError(t, f.open())
		assert.Contains(t, log.String(), "recovering log")
	})
}

// busyLog has several segments, epochs, producers and aborted transactions.
func busyLog(t *testing.T) (*fixture, history) {
	f := newFixture(t, smallSegments())
	var model history
	for i := range int32(12) {
		f.epoch = i / 4
		model = append(model, transactional(1, 0, i, "k1=a"), idempotent(2, 0, i, "k2=b"))
		if i%3 == 2 {
			model = append(model, marker(1, 0, i == 5))
		}
		for _, batch := range model[f.Offsets().End:] {
			f.commitBatch(batch)
		}
	}
	return f, model
}

func TestAnySideFileCanBeLostOrDamaged(t *testing.T) {
	t.Parallel()
	original, model := busyLog(t)
	original.stop()
	harms := map[string]func(f *fixture, name string){
		"removed": func(f *fixture, name string) { require.NoError(t, f.fs.Remove(testDir+"/"+name)) },
		"emptied": func(f *fixture, name string) { f.overwrite(name, nil) },
		"grown":   func(f *fixture, name string) { f.overwrite(name, append(f.file(name), " garbage garbage garbage"...)) },
		"flipped": func(f *fixture, name string) {
			if len(f.file(name)) > 0 {
				f.flip(name, 3)
			}
		},
	}
	for _, name := range original.files("") {
		if strings.HasSuffix(name, format.LogSuffix) {
			continue
		}
		for harm, do := range harms {
			f := &fixture{t: blame{t, name + " " + harm}, fs: original.fs.AfterKill(), options: original.options, topic: original.topic}
			do(f, name)
			for range 2 {
				require.NoError(f.t, f.open())
				require.Equal(f.t, original.Offsets(), f.Offsets())
				model.check(f)
				f.stop()
			}
			if strings.HasSuffix(name, "index") && harm != "flipped" {
				require.Equal(f.t, original.file(name), f.file(name))
			}
		}
	}
}

func TestDirectoryWithoutKlammsFilesOpens(t *testing.T) {
	t.Parallel()
	f, model := busyLog(t)
	f.stop()
	for _, name := range []string{format.CheckpointFile, format.WatermarksFile} {
		require.NoError(t, f.fs.Remove(testDir+"/"+name))
	}
	// Kafka leaves the indexes of its active segment padded, if it is killed.
	indexes := f.files(format.OffsetIndexSuffix)
	f.overwrite(indexes[len(indexes)-1], make([]byte, 1<<16))
	require.NoError(t, f.open())
	f.SetHighWatermark(math.MaxInt64)
	model.check(f)
	f.cutPower()
	model.check(f)
}

func TestOldMessageFormatIsRefusedAndNotCut(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Config{})
	f.put("a=1")
	f.stop()
	body := slices.Concat([]byte{1, 0}, make([]byte, 8), bytes.Repeat([]byte{0xff}, 8))
	message := binary.BigEndian.AppendUint32(kbin.AppendInt32(kbin.AppendInt64(nil, 1), int32(4+len(body))), crc32.ChecksumIEEE(body))
	data := slices.Concat(f.file(firstSegment), message, body)
	f.overwrite(firstSegment, data)
	assert.ErrorContains(t, f.open(), "Kafka 0.10 or earlier at position 70")
	assert.Equal(t, data, f.file(firstSegment))
}

func TestDamageToSyncedDataKeepsTheLogOfflineAndUntouched(t *testing.T) {
	t.Parallel()
	const second, last = "00000000000000000005.log", "00000000000000000010.log"
	for name, test := range map[string]struct {
		harm    func(f *fixture)
		message string
	}{
		"a byte in a closed segment": {func(f *fixture) { f.flip(second, 139) }, second + " is damaged at position 70"},
		"a byte in the last batch":   {func(f *fixture) { f.flip(last, 139) }, last + " is damaged at position 70"},
		"a base offset":              {func(f *fixture) { f.flip(second, 4*70+7) }, second + " is damaged at position 280"},
		"a write across the end":     {func(f *fixture) { f.overwrite(last, append(f.file(last)[:139], "stray"...)) }, last + " is damaged at position 70"},
		"a short segment":            {func(f *fixture) { f.overwrite(second, f.file(second)[:140]) }, second + " is damaged at position 140"},
		"a missing segment":          {func(f *fixture) { _ = f.fs.Remove(testDir + "/" + second) }, second + " is damaged at position 0: the file is missing"},
		"a missing last segment":     {func(f *fixture) { _ = f.fs.Remove(testDir + "/" + last) }, last + " is damaged at position 0: the file is missing"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, smallSegments())
				f.put(slices.Repeat([]string{"k=v"}, 12)...)
				f.stop()
				time.Sleep(time.Second)
				test.harm(f)
				segments := func() (data [][]byte) {
					for _, name := range f.files(format.LogSuffix) {
						data = append(data, f.file(name))
					}
					return data
				}
				before := segments()
				for range 2 {
					err := f.open()
					assert.ErrorIs(t, err, kerr.KafkaStorageError)
					assert.ErrorContains(t, err, test.message)
				}
				assert.Equal(t, before, segments())
				assert.Zero(t, f.fs.OpenFiles())

				var repaired inspect.Repaired
				require.NoError(t, inspect.Repair(f.fs, "/data", func(r inspect.Repaired) { repaired = r }))
				require.Len(t, repaired.Losses, 1)
				loss := repaired.Losses[0]
				assert.ErrorContains(t, &loss.DamageError, test.message)
				require.NoError(t, f.open())
				assert.EqualValues(t, 12, f.Offsets().End, "lost offsets are not given out again")
				f.put("k=v")
				f.restart()
				var want []entry
				for offset := range int64(13) {
					if offset < loss.FromOffset || offset >= min(loss.ToOffset, 12) {
						want = append(want, entry{offset, "k=v"})
					}
				}
				assert.Equal(t, want, f.consume())
			})
		})
	}
}

func TestDamageToFlushedDataIsNotTakenForATornTail(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Config{FlushMs: math.MaxInt64})
	f.put("k=v", "k=v")
	require.NoError(t, f.Sync(2))
	f.become(f.fs.AfterKill())
	f.flip(firstSegment, 139)
	assert.ErrorContains(t, f.open(), "damaged at position 70")
}

func TestDamageMetWhileServingTakesOnlyThatLogOffline(t *testing.T) {
	t.Parallel()
	offline := make(chan error, 2)
	f := newFixture(t, Config{IndexIntervalBytes: 4096}, func(o *Options) { o.OnOffline = func(_ ID, err error) { offline <- err } })
	f.put(slices.Repeat([]string{"k=v"}, 50)...)
	f.flip(firstSegment, 70+16)
	_, err := f.Read(t.Context(), Read{Offset: 3, MaxBytes: 100})
	assert.ErrorIs(t, err, kerr.KafkaStorageError)
	assert.ErrorContains(t, <-offline, firstSegment+" is damaged at position 70")
	_, err = f.try(records(nil, 1, "k=v"))
	assert.ErrorIs(t, err, kerr.KafkaStorageError)

	other, err := f.store.Log(partition(4), Config{})
	require.NoError(t, err)
	_, err = other.Append(Append{Batch: records(nil, 1, "k=v")})
	assert.NoError(t, err)
	assert.Error(t, f.store.Close(), "the shutdown is not clean")
	assert.Empty(t, offline)
}

func TestEpochsAreFoundInSegmentsSyncedBeforeAnyCheckpoint(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	require.NoError(t, f.BeginEpoch(0))
	f.diskMu.Lock()
	for f.epoch = 0; f.epoch < 12; f.epoch++ {
		f.put("k=v")
	}
	err := f.syncs.syncData()
	disk := f.fs.AfterKill()
	f.diskMu.Unlock()
	require.NoError(t, err)
	f.become(disk)
	require.NoError(t, f.open())
	for offset := range int64(12) {
		assert.EqualValues(t, offset, f.EpochAt(offset))
	}
}
