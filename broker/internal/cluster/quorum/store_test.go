package quorum

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/vfs"
)

func TestLateWriteDoesNotLowerTheTerm(t *testing.T) {
	s, err := openStore(t.Context(), Options{Dir: t.TempDir(), NoSync: true})
	require.NoError(t, err)
	defer s.Close()

	key := []byte("CurrentTerm")
	require.NoError(t, s.SetUint64(key, 5))
	require.NoError(t, s.SetUint64(key, 4))
	term, err := s.GetUint64(key)
	require.NoError(t, err)
	require.EqualValues(t, 5, term)
}

// dirSyncs is a file system that lists the directories that are synced.
type dirSyncs struct {
	vfs.FS
	dirs []string
}

func (d *dirSyncs) SyncDir(dir string) error {
	d.dirs = append(d.dirs, dir)
	return nil
}

func TestStoreThatAKilledStartLeftUnsyncedGetsADurableName(t *testing.T) {
	disk, dir := &dirSyncs{FS: vfs.OS}, t.TempDir()
	vfs.OS = disk
	t.Cleanup(func() { vfs.OS = disk.FS })
	for _, noSync := range []bool{true, false} {
		s, err := openStore(t.Context(), Options{Dir: dir, NoSync: noSync})
		require.NoError(t, err)
		require.NoError(t, s.Close())
	}
	require.Equal(t, []string{dir}, disk.dirs)
}
