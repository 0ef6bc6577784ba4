package promised

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAListGrowsOnRequestAndNeverShrinks(t *testing.T) {
	path := filepath.Join(t.TempDir(), "list.txt")
	_, err := hold(path, []string{"a"}, false)
	require.Error(t, err, "a missing list would promise nothing")

	for _, step := range []struct {
		present, gone []string
		renew         bool
		list          string
	}{
		{present: []string{"b", "a"}, renew: true, list: "a\nb\n"},
		{present: []string{"a", "b", "c"}, list: "a\nb\n"},
		{present: []string{"a", "c"}, gone: []string{"b"}, list: "a\nb\n"},
		{present: []string{"a", "c"}, gone: []string{"b"}, renew: true, list: "a\nb\n"},
		{present: []string{"a", "b", "c"}, renew: true, list: "a\nb\nc\n"},
	} {
		gone, err := hold(path, step.present, step.renew)
		require.NoError(t, err)
		require.Equal(t, step.gone, gone)
		list, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, step.list, string(list))
	}
}
