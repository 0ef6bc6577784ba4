//go:build unix

package tempdir

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func useShell(t *testing.T, path string) {
	usual := shell
	t.Cleanup(func() { shell = usual })
	shell = path
}

// abandon does to the remover what the end of this process would.
func abandon(t *testing.T, dir *Dir) {
	require.NoError(t, dir.pipe.Close())
	require.NoError(t, dir.remover.Wait())
}

func TestTheRemoverTakesOnlyItsDirectory(t *testing.T) {
	parent := t.TempDir()
	odd, link, kept := filepath.Join(parent, "a b'\"$(c)*\n"), filepath.Join(parent, "-link *"), filepath.Join(parent, "a")
	require.NoError(t, os.Mkdir(odd, 0o700))
	require.NoError(t, os.Mkdir(kept, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(kept, "data"), nil, 0o600))
	require.NoError(t, os.Symlink(odd, link))
	for _, temp := range []string{odd, link} {
		t.Setenv("TMPDIR", temp)
		dir, err := Make()
		require.NoError(t, err)
		require.NoError(t, os.Symlink(kept, filepath.Join(dir.Path, "link")))
		abandon(t, dir)
		require.NoDirExists(t, dir.Path)
		require.DirExists(t, odd)
		require.FileExists(t, filepath.Join(kept, "data"))
	}
}

func TestTheUsersShellSettingsDoNotReachTheRemover(t *testing.T) {
	t.Setenv("TMOUT", "1")
	dir, err := Make()
	require.NoError(t, err)
	defer abandon(t, dir)
	require.NotContains(t, dir.remover.Environ(), "TMOUT=1")
}

func TestADirectoryIsMadeAndRemovedWithNoShell(t *testing.T) {
	useShell(t, filepath.Join(t.TempDir(), "sh"))
	dir, err := Make()
	require.NoError(t, err)
	require.DirExists(t, dir.Path)
	require.NoError(t, dir.Remove())
	require.NoDirExists(t, dir.Path)
}
