package inspect

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
	"github.com/klamm/klamm/storage/internal/format"
	"github.com/klamm/klamm/storage/internal/segment"
)

func FuzzDump(f *testing.F) {
	var builder protocol.Builder
	builder.Add(protocol.Record{Timestamp: 1, Key: []byte("k"), Value: []byte("\x1b")})
	f.Add([]byte(builder.Finish()))
	f.Add([]byte(protocol.Marker{ProducerID: 1, ProducerEpoch: 2, Commit: true}.Batch(1)))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, suffix := range append(segment.IndexSuffixes[:], format.LogSuffix, format.SnapshotSuffix) {
			text, _ := dumped(format.OffsetFile(0, suffix), data)
			require.False(t, strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }), "%q", text)
		}
	})
}

func dumped(name string, data []byte) (string, error) {
	var out bytes.Buffer
	err := dump(&out, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), name, DumpOptions{})
	return out.String(), err
}

func TestDumpPrintsEveryKindOfFile(t *testing.T) {
	t.Parallel()
	logDir := t.TempDir()
	store, err := storage.Open(storage.Options{Dirs: []string{logDir}, NoSync: true})
	require.NoError(t, err)
	log, err := store.Log(storage.ID{TopicPartition: protocol.TopicPartition{Topic: "orders"}, TopicID: protocol.UUID{1, 2, 3}}, storage.Config{})
	require.NoError(t, err)
	builder := protocol.Builder{Codec: protocol.Zstd, Producer: &protocol.Producer{ID: 7, Transactional: true}}
	builder.Add(protocol.Record{Timestamp: 50, Value: []byte("\x1b[2J\n\u202e\xff"), Headers: []protocol.Header{{Key: []byte("h\r"), Value: []byte{}}}})
	for _, batch := range []protocol.Batch{builder.Finish(), protocol.Marker{ProducerID: 7, CoordinatorEpoch: 4}.Batch(60)} {
		guard, _, err := log.Guard(batch, false)
		require.NoError(t, err)
		appended, err := log.Append(storage.Append{Batch: batch, Guard: guard, FromCoordinator: batch.IsControl()})
		require.NoError(t, err)
		log.SetHighWatermark(appended.EndOffset)
	}
	require.NoError(t, store.Close())
	for name, want := range map[string]string{
		"00000000000000000000.log":       `  record offset=0 timestamp=50 key=null value="\x1b[2J\n\u202e\xff" header="h\r":""` + "\nbatch baseOffset=1 ",
		"00000000000000000000.index":     "offset=1 position=",
		"00000000000000000000.timeindex": "timestamp=60 offset=1\n",
		"00000000000000000000.txnindex":  "producerId=7 firstOffset=0 lastOffset=1 lastStableOffset=2\n",
		"00000000000000000002.snapshot":  "producerId=7 producerEpoch=0 coordinatorEpoch=4 lastTimestamp=60 transactionStartOffset=-1\n",
		format.EpochsFile:                "leaderEpoch=0 startOffset=0\n",
		format.TopicIDFile:               "topicId=AQIDAAAAAAAAAAAAAAAAAA\n",
		format.WatermarksFile:            "startOffset=0 highWatermark=2 syncedOffset=2\n",
		format.CheckpointFile:            "  segment baseOffset=0 endOffset=2 ",
	} {
		data, err := os.ReadFile(filepath.Join(logDir, "orders-0", name))
		require.NoError(t, err)
		text, err := dumped(name, data)
		require.NoError(t, err, name)
		assert.Contains(t, text, want, name)
		_, err = dumped(name, data[:len(data)-1])
		assert.Error(t, err, "%s, cut short", name)
	}
}
