package replica

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLogInTheDirectoryOfAnotherTopicIsSetAside(t *testing.T) {
	script(t, func(s *scripted) {
		s.write()
		dir := filepath.Join(s.options.Dirs[0], "T-0")
		s.restart(func() { require.NoError(s, os.Rename(filepath.Join(s.options.Dirs[0], "t-0"), dir)) })
		segments, err := filepath.Glob(filepath.Join(dir+".*-stray", "*.log"))
		require.NoError(s, err)
		require.Len(s, segments, 1)
	})
}
