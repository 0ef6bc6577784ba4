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
}

func TestSocketsGetMostOfALargeLimitOnOpenFiles(t *testing.T) {
	for f, sockets := range map[Files]int{256: 96, 1024: 480, 8192: 5600, 1 << 20: 949_984} {
		require.Equal(t, sockets, f.Connections())
		require.Less(t, f.Connections()+f.Logs()+fixedFiles, int(f))
	}
}
