package datadir

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/vfs"
)

func TestFormatOfEveryDirectoryIsRaisedBeforeItIsHandedOut(t *testing.T) {
	dirs := []string{t.TempDir(), t.TempDir()}
	require.NoError(t, open(t, options(dirs...)).Close())
	lower := func(dir string) {
		identity, err := os.ReadFile(filepath.Join(dir, identityFile))
		require.NoError(t, err)
		write(t, dir, identityFile, strings.Replace(string(identity), fmt.Sprint(`"format":`, format), `"format":1`, 1))
		require.False(t, HasCurrentFormat(vfs.OS, dir))
	}

	lower(dirs[0])
	lower(dirs[1])
	set := open(t, options(dirs...))
	require.True(t, HasCurrentFormat(vfs.OS, dirs[0]))
	require.True(t, HasCurrentFormat(vfs.OS, dirs[1]))
	require.NoError(t, set.Close())

	lower(dirs[1])
	lock, err := Lock(dirs[1])
	require.NoError(t, err)
	defer lock.Close()
	require.True(t, HasCurrentFormat(vfs.OS, dirs[1]), "a repair writes this release's files too")
}
