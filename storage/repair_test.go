package storage

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

func (f *fixture) repair() (repaired Repaired) {
	require.NoError(f.t, repairUnder(f.fs, testDir, func(r Repaired) { repaired = r }))
	return repaired
}

func TestRepairLosesOnlyTheBatchThatIsHitAndKeepsTheOriginal(t *testing.T) {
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
	f := newFixture(t, Config{})
	f.put("a=1", "b="+string(placed(records(nil, 1, "smuggled=1"), 1, 0)), "c=3")
	f.stop()
	f.flip(firstSegment, 70+30)
	f.repair()
	require.NoError(t, f.open())
	assert.Equal(t, []string{"a=1", "c=3"}, f.pairs())
}

func TestRepairLeavesASoundLogAlone(t *testing.T) {
	f, _ := busyLog(t)
	f.stop()
	segments := f.files(logSuffix)
	last := segments[len(segments)-1]
	f.overwrite(last, append(f.file(last), "a torn write"...))
	f.fs.Intercept(func(op vfs.Op, path string) error {
		assert.Contains(t, []vfs.Op{vfs.OpOpen, vfs.OpRead, vfs.OpStat, vfs.OpList}, op, path)
		return nil
	})
	assert.Equal(t, Repaired{Partition: testID.TopicPartition}, f.repair())
}

func TestInterruptedRepairCanBeRunAgain(t *testing.T) {
	eachSeed(t, 1, func(t *testing.T, random *rand.Rand) {
		f := newFixture(t, smallSegments())
		f.put(slices.Repeat([]string{"k=v"}, 12)...)
		f.stop()
		time.Sleep(time.Second)
		f.flip(firstSegment, 100)
		require.NoError(t, f.dir.syncFile(firstSegment))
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

func dumped(name string, data []byte) (string, error) {
	var out bytes.Buffer
	err := dump(&out, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), name, DumpOptions{})
	return out.String(), err
}

func TestDumpPrintsEveryKindOfFile(t *testing.T) {
	f := newFixture(t, Config{})
	builder := protocol.Builder{Codec: protocol.Zstd, Producer: &protocol.Producer{ID: 7, Transactional: true}}
	builder.Add(protocol.Record{Timestamp: 50, Value: []byte("\x1b[2J\n\u202e\xff"), Headers: []protocol.Header{{Key: []byte("h\r"), Value: []byte{}}}})
	f.commitBatch(builder.Finish())
	f.commitBatch(protocol.Marker{ProducerID: 7, CoordinatorEpoch: 4}.Batch(60))
	f.stop()
	for name, want := range map[string]string{
		firstSegment:                     `  record offset=0 timestamp=50 key=null value="\x1b[2J\n\u202e\xff" header="h\r":""` + "\nbatch baseOffset=1 ",
		"00000000000000000000.index":     "offset=1 position=",
		"00000000000000000000.timeindex": "timestamp=60 offset=1\n",
		"00000000000000000000.txnindex":  "producerId=7 firstOffset=0 lastOffset=1 lastStableOffset=2\n",
		"00000000000000000002.snapshot":  "producerId=7 producerEpoch=0 coordinatorEpoch=4 lastTimestamp=60 transactionStartOffset=-1\n",
		epochsFile:                       "leaderEpoch=0 startOffset=0\n",
		topicIDFile:                      "topicId=AQIDAAAAAAAAAAAAAAAAAA\n",
		watermarksFile:                   "startOffset=0 highWatermark=2 syncedOffset=2\n",
		checkpointFile:                   "  segment baseOffset=0 endOffset=2 ",
	} {
		text, err := dumped(name, f.file(name))
		require.NoError(t, err, name)
		assert.Contains(t, text, want, name)
		_, err = dumped(name, f.file(name)[:len(f.file(name))-1])
		assert.Error(t, err, "%s, cut short", name)
	}
}
