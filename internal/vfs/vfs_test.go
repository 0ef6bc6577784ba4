package vfs_test

import (
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/vfs"
)

func content(t *testing.T, disk vfs.FS, path string) string {
	data, err := vfs.ReadFile(disk, path)
	if err != nil {
		require.ErrorIs(t, err, fs.ErrNotExist)
		return "missing"
	}
	return string(data)
}

func TestMemoryBehavesLikeTheRealFileSystem(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "a", "b")
	for _, disk := range []vfs.FS{vfs.OS, vfs.NewMemory(), vfs.WithoutSync(vfs.NewMemory())} {
		first, second := filepath.Join(dir, "first"), filepath.Join(dir, "second")
		_, err := disk.Create(first)
		require.ErrorIs(t, err, fs.ErrNotExist)
		require.NoError(t, disk.MakeDir(dir))
		file, err := disk.Create(first)
		require.NoError(t, err)
		file.Reserve(0, 1<<16)
		_, err = file.WriteAt([]byte("data"), 2)
		require.NoError(t, err)
		require.NoError(t, file.Truncate(5))
		require.NoError(t, file.Sync())
		require.NoError(t, disk.Rename(first, second))
		require.NoError(t, disk.SyncDir(dir))
		assert.Equal(t, "\x00\x00dat", content(t, disk, second))
		entries, err := disk.List(dir)
		require.NoError(t, err)
		require.Len(t, entries, 1)
		assert.Equal(t, "second", entries[0].Name)

		require.NoError(t, disk.Remove(dir))
		require.NoError(t, disk.Remove(dir))
		n, err := file.ReadAt(make([]byte, 9), 2)
		assert.Equal(t, 3, n, "an open file outlives its name")
		assert.ErrorIs(t, err, io.EOF)
		require.NoError(t, file.Close())
	}
}

func TestPowerCutKeepsOnlyWhatWasSynced(t *testing.T) {
	t.Parallel()
	disk := vfs.NewMemory()
	file, err := disk.Create("/file")
	require.NoError(t, err)
	_, err = file.WriteAt([]byte("safe"), 0)
	require.NoError(t, err)
	require.NoError(t, file.Sync())
	assert.Equal(t, "missing", content(t, disk.AfterPowerCut(nil), "/file"))
	require.NoError(t, disk.SyncDir("/"))
	_, err = file.WriteAt([]byte("++"), 4)
	require.NoError(t, err)

	assert.Equal(t, "safe", content(t, disk.AfterPowerCut(nil), "/file"))
	assert.Equal(t, "safe++", content(t, disk.AfterKill(), "/file"))
	assert.Equal(t, "safe", content(t, disk.AfterKill().AfterPowerCut(nil), "/file"))
	outcomes, luck := map[string]bool{}, rand.New(rand.NewPCG(1, 1))
	for range 200 {
		outcomes[content(t, disk.AfterPowerCut(luck), "/file")] = true
	}
	assert.Equal(t, map[string]bool{"safe": true, "safe+": true, "safe++": true, "safe\x00\x00": true, "safe+\x00": true}, outcomes)
}

func TestFullDiskStoresWhatFits(t *testing.T) {
	t.Parallel()
	disk := vfs.NewMemory()
	disk.SetFree(3)
	assert.True(t, vfs.IsFull(vfs.WriteFile(disk, "/file", []byte("hello"))))
	assert.Equal(t, "hel", content(t, disk, "/file"))
}
