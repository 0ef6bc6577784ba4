package formats

import (
	"archive/tar"
	"bytes"
	"embed"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
)

//go:embed testdata
var archives embed.FS

// Unpack returns the directory of a copy of an archive.
func Unpack(t *testing.T, name string) string {
	packed, err := archives.ReadFile("testdata/" + name)
	require.NoError(t, err)
	decompressor, err := zstd.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	defer decompressor.Close()
	dir, archive := t.TempDir(), tar.NewReader(decompressor)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return dir
		}
		require.NoError(t, err)
		content, err := io.ReadAll(archive)
		require.NoError(t, err)
		path := filepath.Join(dir, filepath.FromSlash(header.Name))
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, content, 0o600))
		require.NoError(t, os.Chtimes(path, header.ModTime, header.ModTime))
	}
}
