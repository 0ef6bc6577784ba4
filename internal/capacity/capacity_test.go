package capacity

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSharesFitIntoTheirLimits(t *testing.T) {
	for m := Memory(128 << 20); m <= unknownMemory; m *= 2 {
		require.LessOrEqual(t, m.Requests()+m.Connections()+m.GroupMembers()+m.Cleaner()+m.FetchSessions()+m.Codecs(), int64(m))
		require.Less(t, m.Runtime(), int64(m))
	}
	require.Greater(t, Memory(512<<20).GroupMembers(), int64(300*528_000), "300 members with 527 KB each")
	for _, f := range []Files{256, 1024, 1 << 20} {
		require.LessOrEqual(t, f.Connections()+int(f/2)+fixedFiles, int(f))
	}
}
