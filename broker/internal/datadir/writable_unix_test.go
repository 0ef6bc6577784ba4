//go:build unix

package datadir

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMissingDirectoryIsAsWritableAsItsNearestAncestor(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "file"), nil, 0o600))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "closed"), 0o555))

	require.True(t, Writable(filepath.Join(dir, "kafka", "data")))
	require.False(t, Writable(filepath.Join(dir, "file", "data")))
	require.Equal(t, os.Getuid() == 0, Writable(filepath.Join(dir, "closed", "data")))
}
