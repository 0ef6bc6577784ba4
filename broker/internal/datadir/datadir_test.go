package datadir

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

func options(dirs ...string) Options {
	return Options{Dirs: dirs, MetadataDir: dirs[0], NodeID: 1}
}

func open(t *testing.T, options Options) *Set {
	t.Helper()
	set, err := Open(options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, set.Close()) })
	return set
}

func write(t *testing.T, dir, name, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
}

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		files[path] = string(content)
		return err
	}))
	return files
}

func TestIdentitySurvivesARestartAndACleanMarkOnlyOne(t *testing.T) {
	options := options(filepath.Join(t.TempDir(), "new", "a"), t.TempDir())
	first := open(t, options)
	require.EqualValues(t, -1, first.CleanEpoch)
	require.NoError(t, first.Join("cluster", protocol.NewUUID()))
	require.NoError(t, first.MarkClean(7))
	require.NoError(t, first.Close())

	second := open(t, options)
	require.Equal(t, first.ID, second.ID)
	require.Equal(t, "cluster", second.ClusterID)
	require.EqualValues(t, 7, second.CleanEpoch)
	require.ErrorContains(t, second.Join("other", protocol.NewUUID()), `belongs to cluster "cluster"`)
	require.NoError(t, second.Close())

	require.EqualValues(t, -1, open(t, options).CleanEpoch)
}

func TestWipedDirectoryMakesAShutdownUnclean(t *testing.T) {
	options := options(t.TempDir(), t.TempDir())
	set := open(t, options)
	require.NoError(t, set.MarkClean(7))
	require.NoError(t, set.Close())
	require.NoError(t, os.RemoveAll(options.Dirs[1]))
	require.EqualValues(t, -1, open(t, options).CleanEpoch)
}

func TestIDChangesWithAnyDirectoryButNotWithTheirOrder(t *testing.T) {
	a, b, c := t.TempDir(), t.TempDir(), t.TempDir()
	idOf := func(dirs ...string) protocol.UUID {
		set := open(t, options(dirs...))
		require.NoError(t, set.Close())
		return set.ID
	}
	whole := idOf(a, b, c)
	require.Equal(t, whole, idOf(a, c, b))
	require.NotEqual(t, whole, idOf(a, b))
	require.NoError(t, os.RemoveAll(c))
	wiped := idOf(a, b, c)
	require.NotEqual(t, whole, wiped)
	require.Equal(t, wiped, idOf(a, b, c), "a start that ends before it registers must not hide the loss")
}

func TestSecondBrokerIsToldWhoHoldsTheDirectory(t *testing.T) {
	options := options(t.TempDir())
	open(t, options)
	_, err := Open(options)
	require.ErrorContains(t, err, fmt.Sprintf("in use by process %d", os.Getpid()))
}

func TestRefusedDirectoryIsLeftUntouched(t *testing.T) {
	const id = `"id":"S2xhbW0ncy1yZWZlcmVuYw","metadata":true`
	for want, file := range map[string][2]string{
		"klamm import":       {"meta.properties", "version=1"},
		"from a newer Klamm": {identityFile, `{"format":3,"id":7}`},
		"is damaged":         {identityFile, `{"format":1,`},
		"belongs to node 2":  {identityFile, `{"format":1,"nodeId":2,` + id + `}`},
		"belongs to cluster": {identityFile, `{"format":1,"nodeId":1,"clusterId":"other",` + id + `}`},
		"but no klamm.json":  {"orders-0/00000000000000000000.log", "records"},
	} {
		dir := t.TempDir()
		write(t, dir, file[0], file[1])
		before := contents(t, dir)
		_, err := Open(Options{Dirs: []string{dir}, NodeID: 1, ClusterID: "ours"})
		require.ErrorContains(t, err, want)
		require.Equal(t, before, contents(t, dir))
	}
}

func TestDirectoriesThatWouldHideTheMetadataAreRefused(t *testing.T) {
	a, b, foreign := t.TempDir(), t.TempDir(), t.TempDir()
	require.NoError(t, open(t, options(a, b)).Close())
	require.NoError(t, open(t, options(foreign)).Close())
	for want, dirs := range map[string][]string{
		"the metadata is in":   {b, a},
		"but not the metadata": {b},
		"is new":               {t.TempDir(), a},
		"different brokers":    {a, foreign},
	} {
		_, err := Open(options(dirs...))
		require.ErrorContains(t, err, want)
	}
}

func TestRemovedPartitionIsLostUntilTheNextList(t *testing.T) {
	options := options(t.TempDir(), t.TempDir())
	set := open(t, options)
	write(t, options.Dirs[0], "kept-0/partition.metadata", "")
	write(t, options.Dirs[1], "gone-0/partition.metadata", "")
	require.NoError(t, set.ListPartitions())
	require.NoError(t, os.RemoveAll(filepath.Join(options.Dirs[1], "gone-0")))
	for range 2 {
		require.NoError(t, set.Close())
		set = open(t, options)
		held, lost, err := set.Partitions()
		require.NoError(t, err)
		require.Equal(t, [][]string{{"kept-0"}, {"gone-0"}}, [][]string{held, lost})
	}

	require.NoError(t, set.ListPartitions())
	_, lost, err := set.Partitions()
	require.NoError(t, err)
	require.Empty(t, lost)
}

func TestNumberedDirectoryCountsForItsPartition(t *testing.T) {
	options := options(t.TempDir())
	set := open(t, options)
	write(t, options.Dirs[0], "orders-0+1/partition.metadata", "")
	require.True(t, set.HoldsPartitions())
	require.NoError(t, set.ListPartitions())
	require.NoError(t, os.RemoveAll(filepath.Join(options.Dirs[0], "orders-0+1")))
	_, lost, err := set.Partitions()
	require.NoError(t, err)
	require.Equal(t, []string{"orders-0"}, lost)
}

// nameRecorder notes the names that the syncs of directories have made durable.
type nameRecorder struct {
	vfs.FS
	durable map[string]bool
}

func (r nameRecorder) SyncDir(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		r.durable[filepath.Join(dir, entry.Name())] = true
	}
	return err
}

func TestMetadataLogDirectoryIsDurableBeforeAnyVoteIsStoredInIt(t *testing.T) {
	disk := nameRecorder{vfs.OS, map[string]bool{}}
	vfs.OS = disk
	t.Cleanup(func() { vfs.OS = disk.FS })
	dir := filepath.Join(t.TempDir(), "new")
	set := open(t, options(dir))
	require.True(t, disk.durable[dir])
	require.True(t, disk.durable[set.RaftDir])
}
