package endtoend

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/internal/backup"
	"github.com/klamm/klamm/internal/backup/wire"
)

func (b *backedUp) batchFiles() []string {
	files, err := filepath.Glob(filepath.Join(b.dir, "batches", "*"))
	require.NoError(b.t, err)
	return files
}

func TestSecondBackupCopiesWhatIsNewAndFreesWhatIsGone(t *testing.T) {
	t.Parallel()
	b := newBackedUp(t, 1)
	for _, name := range []string{"grown", "trimmed", "emptied", "deleted", "recreated"} {
		b.create(name, 1, nil)
		b.write(name, "k=1", "k=2")
	}
	first := b.take()
	assert.Equal(t, first.Bytes, first.CopiedBytes)
	assert.Zero(t, b.take().CopiedBytes)

	_, err := b.admin.DeleteTopics(b.ctx, "deleted", "recreated")
	require.NoError(t, err)
	b.create("recreated", 1, nil)
	b = withBackupDir(b.opened, b.dir) // for a producer that has not seen the old topic
	b.write("recreated", "k=3")
	b.write("grown", "k=3")
	b.deleteRecords("trimmed", 1)
	b.deleteRecords("emptied", 2)
	second := b.take()
	assert.Equal(t, first.Bytes/5, second.CopiedBytes, "two batches of the ten")
	assert.Empty(t, second.Notes)
	assert.Len(t, b.batchFiles(), 4)

	restored := b.restore()
	restored.write("emptied", "k=3")
	for name, want := range map[string][]string{"grown": {"0 k=1", "1 k=2", "2 k=3"}, "trimmed": {"1 k=2"}, "emptied": {"2 k=3"}, "recreated": {"0 k=3"}} {
		assert.Equal(t, want, restored.committed(name), name)
	}
	_, err = backup.Take(b.ctx, backup.Options{Cluster: restored.cluster(), Dir: b.dir})
	assert.ErrorContains(t, err, "holds a backup of cluster")
}

func TestKeyWhoseTombstoneCameAndWentBetweenBackupsStaysDeleted(t *testing.T) {
	t.Parallel()
	b := newBackedUp(t, 1)
	b.create(topic, 1, eagerCompaction("0"))
	b.create("patient", 1, eagerCompaction("86400000"))
	for _, name := range []string{topic, "patient"} {
		b.write(name, "kept=1", "gone=1")
	}
	b.take()
	b.write(topic, "gone")
	b.write("patient", "kept=2", "kept=3")
	b.awaitCompaction(topic, "gone")
	b.awaitCompaction("patient", "kept=2")
	notes := b.take().Notes
	require.Len(t, notes, 1, "only one topic's tombstones can have gone")
	assert.Contains(t, notes[0], "t-0 was copied anew")

	restored := strings.Join(b.restore().committed(topic), ",")
	assert.Contains(t, restored, "0 kept=1")
	assert.NotContains(t, restored, "gone")
}

func TestFirstCopyOfACompactedLogBeginsAgainIfTheCleanerGetsIn(t *testing.T) {
	t.Parallel()
	b := newBackedUp(t, 1)
	b.create(topic, 1, eagerCompaction("0"))
	// A fetch ends with its segment, so the value and its tombstone come in different ones.
	require.NoError(t, b.cluster().Ask(b.ctx, 1, wire.Question{Step: wire.PauseCompaction}, new(any)))
	b.write(topic, "gone=1", "kept=1", "gone")
	b.take(before(fetchStep, func() {}), before(fetchStep, func() { b.awaitCompaction(topic, "gone") }))
	restored := strings.Join(b.restore().committed(topic), ",")
	assert.Contains(t, restored, "1 kept=1")
	assert.NotContains(t, restored, "gone")
}

func TestLogThatHasDivergedIsCopiedAnew(t *testing.T) {
	t.Parallel()
	for name, later := range map[string][]string{"shorter": nil, "as long": {"k=new"}, "longer": {"k=new", "k=newer"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dataDir, snapshot := t.TempDir(), t.TempDir()
			b := withBackupDir(open(t, dataDir, nil), filepath.Join(t.TempDir(), "backup"))
			b.create(topic, 1, nil)
			b.write(topic, "k=shared")
			require.NoError(t, os.CopyFS(snapshot, os.DirFS(dataDir)))
			b.write(topic, "k=lost")
			b.take()

			b = withBackupDir(open(t, snapshot, nil), b.dir)
			b.write(topic, later...)
			assert.Equal(t, []string{"t-0 was copied anew, since its log has been truncated"}, b.take().Notes)
			assert.Equal(t, b.committed(topic), b.restore().committed(topic))
		})
	}
}

func TestInterruptedBackupLeavesTheLastOneAndHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	b := newBackedUp(t, 1)
	b.create("a", 1, nil)
	b.create("b", 1, nil)
	b.write("a", "k=1")
	b.take()
	files := b.batchFiles()
	open := b.beginTransfer("later")

	ctx, interrupt := context.WithCancel(b.ctx)
	defer interrupt()
	meddler := &meddler{Cluster: b.cluster(), script: []cue{before(wire.HoldCommits, func() {}), before(wire.ReadLogs, interrupt)}}
	_, err := backup.Take(ctx, backup.Options{Cluster: meddler, Dir: b.dir, Patience: patience})
	require.ErrorContains(t, err, "is still there")
	assert.Equal(t, files, b.batchFiles())
	assert.Equal(t, []string{"0 k=1"}, b.restore().committed("a"))
	require.NoError(t, open.EndTransaction(b.ctx, kgo.TryCommit))

	require.NoError(t, os.Remove(files[0]))
	assert.Contains(t, b.take().Notes[0], "missing")
	assert.Equal(t, []string{"0 k=1", "1 later=1"}, b.restore().committed("a"))
}
