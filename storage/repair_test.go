package storage

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/storage/inspect"
	"github.com/klamm/klamm/storage/internal/format"
)

func (f *fixture) repair() (repaired inspect.Repaired) {
	require.NoError(f.t, inspect.Repair(f.fs, testDir, func(r inspect.Repaired) { repaired = r }))
	return repaired
}

func TestRepairLosesOnlyTheBatchThatIsHitAndKeepsTheOriginal(t *testing.T) {
	t.Parallel()
	eachSeed(t, 1, func(t *testing.T, _ *rand.Rand) {
		original := newFixture(t, Config{})
		original.put("a=1", "b=2", "c=3")
		original.stop()
		time.Sleep(time.Second)
		for position := 70; position < 140; position++ {
			if 70+12 <= position && position < 70+16 {
				continue // nothing can tell a wrong leader epoch
			}
			f := &fixture{t: t, fs: original.fs.AfterKill(), options: original.options}
			f.flip(firstSegment, position)
			damaged := f.file(firstSegment)
			repaired := f.repair()
			require.Len(t, repaired.Losses, 1, "position %d", position)
			kept, err := vfs.ReadFile(f.fs, repaired.Originals+"/"+firstSegment)
			require.NoError(t, err)
			require.Equal(t, damaged, kept)
			require.NoError(t, f.open())
			require.Equal(t, []entry{{0, "a=1"}, {2, "c=3"}}, f.consume(), "position %d", position)
			f.stop()
		}
	})
}

func TestRepairDoesNotTakeARecordsValueForABatch(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Config{})
	f.put("a=1", "b="+string(placed(records(nil, 1, "smuggled=1"), 1, 0)), "c=3")
	f.stop()
	f.flip(firstSegment, 70+30)
	f.repair()
	require.NoError(t, f.open())
	assert.Equal(t, []string{"a=1", "c=3"}, f.pairs())
}

func TestRepairLeavesASoundLogAlone(t *testing.T) {
	t.Parallel()
	f, _ := busyLog(t)
	f.stop()
	segments := f.files(format.LogSuffix)
	last := segments[len(segments)-1]
	f.overwrite(last, append(f.file(last), "a torn write"...))
	f.fs.Intercept(func(op vfs.Op, path string) error {
		assert.Contains(t, []vfs.Op{vfs.OpOpen, vfs.OpRead, vfs.OpStat, vfs.OpList}, op, path)
		return nil
	})
	assert.Equal(t, inspect.Repaired{Partition: testID.TopicPartition}, f.repair())
}

func TestInterruptedRepairCanBeRunAgain(t *testing.T) {
	t.Parallel()
	eachSeed(t, 1, func(t *testing.T, random *rand.Rand) {
		f := newFixture(t, smallSegments())
		f.put(slices.Repeat([]string{"k=v"}, 12)...)
		f.stop()
		time.Sleep(time.Second)
		f.flip(firstSegment, 100)
		require.NoError(t, f.dir.SyncFile(firstSegment))
		var recorder crashRecorder
		recorder.watch(f.fs, random)
		f.repair()
		f.fs.Intercept(nil)
		time.Sleep(time.Second)
		for _, crash := range recorder.crashes {
			after := &fixture{t: blame{t, crash.name}, fs: crash.disk, options: f.options, topic: f.topic}
			after.repair()
			require.NoError(after.t, after.open())
			require.Len(after.t, after.consume(), 11)
			after.stop()
		}
	})
}
