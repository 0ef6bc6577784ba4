package archive

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/protocol"
)

func batchAt(offset int64) protocol.Batch {
	var builder protocol.Builder
	builder.Add(protocol.Record{Value: []byte("value")})
	batch := builder.Finish()
	batch.Place(offset, 0)
	return batch
}

func manifestOf(files ...File) *Manifest {
	orders := Topic{Name: "orders", ID: protocol.UUID{1}, Partitions: []Partition{{EndOffset: 10, Files: files}}}
	offsets := Topic{Name: protocol.ConsumerOffsetsTopic, ID: protocol.UUID{2}, Partitions: make([]Partition, 1)}
	group := Group{ID: []byte("\xff"), Offsets: []Offset{{TopicID: orders.ID, Offset: 10, Metadata: []byte{0, 0xfe}}}}
	return &Manifest{ClusterID: "c", Topics: []Topic{orders, offsets}, Groups: []Group{group}}
}

func addFile(t testing.TB, w *Writer, offset int64) File {
	file, err := w.NewFile().Append(batchAt(offset), offset+1)
	require.NoError(t, err)
	return file
}

// written returns a directory whose backup has one file.
func written(t testing.TB) (dir string, m *Manifest) {
	dir = filepath.Join(t.TempDir(), "backup")
	w, err := Begin(dir)
	require.NoError(t, err)
	m = manifestOf(addFile(t, w, 0))
	require.NoError(t, w.Commit(m))
	require.NoError(t, w.Close())
	return dir, m
}

func verify(t testing.TB, dir string) error {
	r, err := Open(dir)
	if err != nil {
		return err
	}
	defer r.Close()
	return r.Verify(t.Context(), func(Progress) {})
}

func batchFiles(t *testing.T, dir string) []string {
	names, err := fs.Glob(os.DirFS(dir), "batches/*")
	require.NoError(t, err)
	return names
}

func TestBackupReadsAsItWasWritten(t *testing.T) {
	t.Parallel()
	dir, m := written(t)
	require.NoError(t, os.Remove(filepath.Join(dir, lockFile)), "as a copy may lack it")
	r, err := Open(dir)
	require.NoError(t, err)
	defer r.Close()
	assert.Equal(t, m, r.Manifest)
	var read []byte
	require.NoError(t, r.EachBatch(t.Context(), protocol.TopicPartition{}, &r.Topics[0].Partitions[0], func(batch protocol.Batch) error {
		read = append(read, batch...)
		return nil
	}))
	assert.EqualValues(t, batchAt(0), read)
}

func TestAnyChangedByteOrLengthIsFound(t *testing.T) {
	t.Parallel()
	dir, _ := written(t)
	for _, name := range append(batchFiles(t, dir), manifestFile) {
		path := filepath.Join(dir, name)
		sound, err := os.ReadFile(path)
		require.NoError(t, err)
		variants := [][]byte{nil, sound[:len(sound)-1], append(bytes.Clone(sound), '\n')}
		for i := range sound {
			variants = append(variants, bytes.Clone(sound))
			variants[len(variants)-1][i] ^= 1
		}
		for i, damaged := range variants {
			require.NoError(t, os.WriteFile(path, damaged, 0o600))
			require.ErrorContains(t, verify(t, dir), path, "variant %d", i)
		}
		require.NoError(t, os.Remove(path))
		require.Error(t, verify(t, dir))
		require.NoError(t, os.WriteFile(path, sound, 0o600))
		require.NoError(t, verify(t, dir))
	}
}

func TestOldFilesGoOnlyOnceTheNewManifestIsInPlace(t *testing.T) {
	t.Parallel()
	dir, old := written(t)
	before := batchFiles(t, dir)
	begin := func() (*Writer, File) {
		w, err := Begin(dir)
		require.NoError(t, err)
		require.Equal(t, old, w.Previous)
		require.Equal(t, before, batchFiles(t, dir))
		w.Discard(old.Topics[0].Partitions[0].Files[0])
		return w, addFile(t, w, 5)
	}
	killed, _ := begin()
	require.NoError(t, killed.lock.Close())
	require.NoError(t, verify(t, dir))

	failed, _ := begin()
	require.NoError(t, failed.Close())
	require.Equal(t, before, batchFiles(t, dir))

	finished, file := begin()
	require.NoError(t, finished.Commit(manifestOf(file)))
	require.NoError(t, finished.Close())
	assert.Equal(t, []string{"batches/" + fileName(file.Number)}, batchFiles(t, dir))
	assert.NoError(t, verify(t, dir))
}

func TestOneRunWritesOrSeveralRead(t *testing.T) {
	t.Parallel()
	dir, _ := written(t)
	r, err := Open(dir)
	require.NoError(t, err)
	require.NoError(t, verify(t, dir))
	_, err = Begin(dir)
	require.ErrorContains(t, err, "in use")
	r.Close()

	w, err := Begin(dir)
	require.NoError(t, err)
	defer w.Close()
	_, err = Begin(dir)
	assert.ErrorContains(t, err, "in use")
	assert.ErrorContains(t, verify(t, dir), "in use")
}

func TestDirectoryWithOtherUsesIsLeftAlone(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"notes.txt", "batches/000000000001", "manifest"} {
		dir := t.TempDir()
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte("mine"), 0o644))
		_, err := Begin(dir)
		assert.ErrorContains(t, err, "another directory", name)
		assert.FileExists(t, path)
		entries, _ := os.ReadDir(dir)
		assert.Len(t, entries, 1, name)
	}
}

func TestFilesArePrivate(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no such modes")
	}
	dir := t.TempDir()
	require.NoError(t, os.Chmod(dir, 0o777))
	w, err := Begin(dir)
	require.NoError(t, err)
	defer w.Close()
	require.NoError(t, w.Commit(manifestOf(addFile(t, w, 0))))
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		assert.Zero(t, info.Mode().Perm()&0o077, path)
		return err
	}))
}

func TestLaterFormatIsRefusedAsSuch(t *testing.T) {
	t.Parallel()
	_, err := parseManifest([]byte("klamm-backup 2 in whatever form\n"))
	assert.ErrorContains(t, err, "use a later release")
}

func TestManifestThatNoBackupWroteIsRefused(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string]func(*Manifest, *Partition){
		"path as topic":     func(m *Manifest, _ *Partition) { m.Topics[0].Name = "../x" },
		"topic twice":       func(m *Manifest, _ *Partition) { m.Topics = append(m.Topics, m.Topics[1]) },
		"no partitions":     func(m *Manifest, _ *Partition) { m.Topics[1].Partitions = nil },
		"file twice":        func(m *Manifest, p *Partition) { m.Topics[0].Partitions = []Partition{*p, *p} },
		"huge file":         func(_ *Manifest, p *Partition) { p.Files[0].Bytes = math.MaxInt64 },
		"start past end":    func(_ *Manifest, p *Partition) { p.StartOffset = 11 },
		"last epoch":        func(_ *Manifest, p *Partition) { p.LeaderEpoch = math.MaxInt32 },
		"last producer id":  func(m *Manifest, _ *Partition) { m.NextProducerID = math.MaxInt64 },
		"commit past end":   func(m *Manifest, _ *Partition) { m.Groups[0].Offsets[0].Offset = 11 },
		"commit elsewhere":  func(m *Manifest, _ *Partition) { m.Groups[0].Offsets[0].Partition = 1 },
		"no offsets topic":  func(m *Manifest, _ *Partition) { m.Topics = m.Topics[:1] },
		"no share topic":    func(m *Manifest, _ *Partition) { m.Groups[0].Share = true },
		"coordinator's log": func(m *Manifest, _ *Partition) { m.Topics[1].Partitions[0].EndOffset = 1 },
	} {
		m := manifestOf(File{Number: 1, Bytes: 100, EndOffset: 1})
		require.NoError(t, m.check())
		edit(m, &m.Topics[0].Partitions[0])
		body, err := json.Marshal(m)
		require.NoError(t, err)
		_, err = parseManifest(seal(body))
		assert.Error(t, err, name)
	}
}

// FuzzBackup gives a manifest the right checksum, so that the rest of the reader sees it.
func FuzzBackup(f *testing.F) {
	dir, m := written(f)
	body, err := json.Marshal(m)
	require.NoError(f, err)
	f.Add(body, []byte(batchAt(0)))
	f.Add(body[:len(body)/2], []byte{})
	f.Fuzz(func(t *testing.T, body, batches []byte) {
		_, _ = parseManifest(body)
		parsed, err := parseManifest(seal(body))
		if err != nil {
			return
		}
		require.NoError(t, os.WriteFile(File{Number: 1}.path(dir), batches, 0o600))
		r, err := Open(dir)
		require.NoError(t, err)
		defer r.Close()
		r.Manifest = parsed
		var progress Progress
		if r.Verify(t.Context(), func(p Progress) { progress = p }) == nil {
			assert.Equal(t, parsed.Summary().Bytes, progress.DoneBytes)
		}
	})
}
