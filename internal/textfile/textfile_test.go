package textfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func read(t *testing.T, content string) (string, error) {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return Read(path)
}

func TestByteOrderMarkDecidesTheEncoding(t *testing.T) {
	for _, content := range []string{"ü\n", "ü\r", "\ufeffü\r\n", "\xff\xfe\xfc\x00\r\x00\n\x00", "\xfe\xff\x00\xfc\x00\n"} {
		text, err := read(t, content)
		require.NoError(t, err)
		require.Equal(t, "ü\n", text)
		require.True(t, Valid(text))
	}
}

func TestBytesThatDoNotDecodeAreNotValid(t *testing.T) {
	for _, content := range []string{"\xfc", "\ufeff\xfc", "\xff\xfe\x00\xd8a\x00"} {
		text, err := read(t, content)
		require.NoError(t, err)
		require.False(t, Valid(text), "%q", content)
	}
}

func TestWhatIsNoSettingsFileIsRefused(t *testing.T) {
	_, err := read(t, "a\x00=\x001\x00")
	require.ErrorContains(t, err, "UTF-16 with no byte-order mark")
	_, err = read(t, strings.Repeat("#", maxBytes+1))
	require.ErrorContains(t, err, "is larger than")
}
