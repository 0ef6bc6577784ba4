package storage

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/inspect"
	"github.com/klamm/klamm/storage/internal/checkpoint"
	"github.com/klamm/klamm/storage/internal/format"
)

func unpaced(int) error { return nil }

// rot flips one bit as a disk would, with the time on the file unchanged.
func (f *fixture) rot(name string, bit int) {
	info, err := f.fs.Stat(testDir + "/" + name)
	require.NoError(f.t, err)
	data := f.file(name)
	file, err := f.fs.Open(testDir + "/" + name)
	require.NoError(f.t, err)
	_, err = file.WriteAt([]byte{data[bit/8] ^ 1<<(bit%8)}, int64(bit/8))
	require.NoError(f.t, err)
	require.NoError(f.t, file.Close())
	require.NoError(f.t, f.fs.SetModified(testDir+"/"+name, info.Modified))
}

// gappedLog is a follower's copy of a compacted log, in which neither offsets nor epochs follow on.
func gappedLog(t *testing.T) (f *fixture, batches []protocol.Batch) {
	f = newFixture(t, Config{IndexIntervalBytes: 100, FlushMs: math.MaxInt64})
	for i := range 4 {
		batches = append(batches, placed(records(nil, 1, "k=v"), int64(16*i), int32(4*i)))
	}
	_, err := f.Replicate(slices.Concat(batches...), 100)
	require.NoError(t, err)
	return f, batches
}

// copyChecked reads the log as a follower that is behind does.
func (f *fixture) copyChecked() (copied []protocol.Batch, err error) {
	for offset := int64(0); offset < f.Offsets().End; offset = copied[len(copied)-1].LastOffset() + 1 {
		fetched, err := f.Read(context.Background(), Read{Offset: offset, Bound: ToEnd, MaxBytes: 1, MinOneBatch: true, Check: true})
		if err != nil {
			return copied, err
		}
		data, err := fetched.Records.AppendTo(nil)
		fetched.Records.Release()
		require.NoError(f.t, err)
		copied = append(copied, data)
	}
	return copied, nil
}

func TestNoFlippedBitOfASegmentIsServedToAFollowerOrOutlastsARestart(t *testing.T) {
	t.Parallel()
	gapped, gappedBatches := gappedLog(t)
	plain := newFixture(t, gapped.topic)
	for plain.epoch = 0; plain.epoch < 4; plain.epoch++ {
		plain.put("k=v")
	}
	for original, sound := range map[*fixture][]protocol.Batch{gapped: gappedBatches, plain: plain.batches()} {
		original.stop()
		for bit := range 8 * len(original.file(firstSegment)) {
			if inHeader := bit / 8 % 70; inHeader > 16 && bit%61 != 0 {
				continue
			}
			f := &fixture{t: blame{t, fmt.Sprint("bit ", bit)}, fs: original.fs.AfterKill(), options: original.options, topic: original.topic}
			offline := make(chan error, 1)
			f.options.OnOffline = func(_ ID, err error) { offline <- err }
			f.rot(firstSegment, bit)
			require.NoError(f.t, f.open())
			require.Error(f.t, Damage(f.Check(t.Context(), unpaced)))

			copied, err := f.copyChecked()
			require.Error(f.t, Damage(err))
			require.Equal(f.t, slices.Concat(sound[:len(copied)]...), slices.Concat(copied...))
			<-offline
			f.become(f.fs.AfterPowerCut(nil))
			f.rot(firstSegment, bit) // the cut has undone the first
			require.Error(f.t, Damage(f.open()))
		}
	}
}

func TestSoundLogWithGapsPassesEveryCheck(t *testing.T) {
	t.Parallel()
	f, batches := gappedLog(t)
	for range 2 {
		var read int
		require.NoError(t, f.Check(t.Context(), func(bytes int) error { read += bytes; return nil }))
		require.Len(t, f.file(firstSegment), read)
		copied, err := f.copyChecked()
		require.NoError(t, err)
		require.Equal(t, batches, copied)
		f.kill()
	}
}

func TestFlippedIndexOfARunningLogIsRebuilt(t *testing.T) {
	t.Parallel()
	const index = "00000000000000000000.index"
	for bit := range 64 {
		f := newFixture(t, Config{IndexIntervalBytes: 100, FlushMs: math.MaxInt64})
		f.fillTo(6)
		f.restart()
		sound, batches := f.file(index), f.batches()
		require.NoError(t, f.search.verify(t.Context(), new(*f.active())))
		f.rot(index, bit)
		require.NoError(t, f.Check(t.Context(), unpaced))
		require.Equal(t, sound, f.file(index))
		require.Equal(t, batches, f.batches())
	}
}

func TestFlippedOffsetOrEpochPastTheCheckpointIsNeverKept(t *testing.T) {
	t.Parallel()
	original := newFixture(t, Config{FlushMs: math.MaxInt64, Expected: Expected{Contiguous: true, EpochsBelow: 6}})
	original.epoch = 5
	original.put("k=v")
	original.checkpointNow()
	original.put("k=v", "k=v", "k=v")
	for batch := 1; batch < 4; batch++ {
		for bit := range 8 * 16 {
			// A slightly later epoch in the last batch cannot be told from an election.
			if batch == 3 && bit/8 == 15 {
				continue
			}
			f := &fixture{t: blame{t, fmt.Sprint("batch ", batch, " bit ", bit)}, fs: original.fs.AfterKill(), options: original.options, topic: original.topic}
			f.rot(firstSegment, 8*70*batch+bit)
			if err := f.open(); err == nil {
				require.EqualValues(f.t, batch, f.Offsets().End, "what is not synced may be cut as torn")
			} else {
				require.Error(f.t, Damage(err))
				require.NoError(f.t, inspect.Repair(f.fs, "/data", func(inspect.Repaired) {}))
				require.NoError(f.t, f.open())
			}
			f.stop()
		}
	}
}

func TestCompactionDoesNotCopyAFlippedEpoch(t *testing.T) {
	t.Parallel()
	config := smallSegments()
	config.Compact = true
	f := newFixture(t, config)
	f.put("a=1", "b=1", "a=2")
	f.rollNow()
	f.rot(firstSegment, 8*(70+15))
	require.False(t, f.cleaner.compact())
	require.Error(t, Damage(f.usable()))
}

func TestRepairAcceptsASegmentWhoseRecordsAreAllWhole(t *testing.T) {
	t.Parallel()
	f, _ := gappedLog(t)
	f.stop()
	f.rot(firstSegment, 8*(70+15))
	var repaired inspect.Repaired
	require.NoError(t, inspect.Repair(f.fs, "/data", func(r inspect.Repaired) { repaired = r }))
	require.Len(t, repaired.Losses, 1)
	require.NoError(t, f.open())
	require.NoError(t, f.Check(t.Context(), unpaced))
	require.Len(t, f.batches(), 4)
}

func TestFlippedEpochFileChangesNoEpoch(t *testing.T) {
	t.Parallel()
	original, batches := gappedLog(t)
	original.stop()
	for bit := range 8 * len(original.file(format.EpochsFile)) {
		f := &fixture{t: blame{t, fmt.Sprint("bit ", bit)}, fs: original.fs.AfterKill(), options: original.options, topic: original.topic}
		f.rot(format.EpochsFile, bit)
		require.NoError(f.t, f.open())
		for offset := range f.Offsets().End {
			require.Equal(f.t, batches[offset/16].LeaderEpoch(), f.EpochAt(offset))
		}
		f.stop()
	}
}

func TestCheckReadsARealFileOfAnySize(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	f := newFixture(t, Config{FlushMs: math.MaxInt64}, func(o *Options) { o.FS, o.Dirs, o.NoSync = vfs.OS, []string{dir}, true })
	for _, size := range []int{1, 4096 - 139, 300_000, 1 << 20, 7} {
		f.put("k=" + strings.Repeat("x", size))
		require.NoError(t, f.Check(t.Context(), unpaced))
	}
	require.NoError(t, os.Truncate(filepath.Join(dir, testID.String(), firstSegment), 5000))
	require.Error(t, Damage(f.Check(t.Context(), unpaced)))
}

func TestDamagedLogsThatAreSetAsideAreBounded(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Config{})
	f.put("k=v")
	require.NoError(t, f.store.SetAside(testID))
	for range maxReplaced + 3 {
		var err error
		f.Log, err = f.store.Log(testID, f.topic)
		require.NoError(t, err)
		f.put("k=v")
		require.NoError(t, f.store.SetAsideDamaged(testID))
	}
	f.restart()
	strays := f.store.Strays()
	require.Len(t, strays, maxReplaced+1)
	kept := slices.DeleteFunc(strays, func(stray Stray) bool { return stray.Damaged })
	require.Len(t, kept, 1, "a log that may be the only copy is never removed unasked")

	f.put("k=v")
	for path, want := range map[string]bool{testDir: false, "/data": false, kept[0].Path: true} {
		found, err := f.store.RemoveStray(path)
		require.NoError(t, err)
		require.Equal(t, want, found, path)
	}
	f.restart()
	require.Len(t, f.store.Strays(), maxReplaced)
	require.Equal(t, []string{"k=v"}, f.pairs())
}

func TestSyncedLogWithoutACheckpointKnowsItsHeadersAndItsTopic(t *testing.T) {
	t.Parallel()
	original, _ := gappedLog(t)
	require.NoError(t, original.Sync(math.MaxInt64))
	require.Empty(t, original.files(format.CheckpointFile))
	f := &fixture{t: t, fs: original.fs.AfterKill(), options: original.options, topic: original.topic}
	f.rot(firstSegment, 8*(3*70+15))
	require.Error(t, Damage(f.open()))

	f.fs = original.fs.AfterKill()
	f.overwrite(format.TopicIDFile, checkpoint.EncodeTopicID(protocol.UUID{9}))
	store, err := Open(quietOptions(f.fs))
	require.NoError(t, err)
	require.Equal(t, testID, store.ConfirmID(store.List()[0]))
	require.NoError(t, store.Close())
	require.NoError(t, f.open())
	require.Len(t, f.batches(), 4)
	f.stop()
}
