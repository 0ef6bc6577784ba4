package quorum

import (
	"context"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/cluster/ledger"
	"github.com/klamm/klamm/broker/internal/cluster/link"
)

func TestLeaderThatCannotWriteIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var network link.Memory
		var members []*Quorum
		for id := range int32(3) {
			q, err := Open(Options{
				NodeID: id, Dir: t.TempDir(), NoSync: true, Timeout: time.Second, Ledger: ledger.New(), Logger: zerolog.Nop(),
				Dial: func(ctx context.Context, to Member) (net.Conn, error) { return network.Dial(ctx, to.ID) },
				Fail: func(err error) { t.Error(err) },
			})
			require.NoError(t, err)
			stop := network.Listen(q.Self().ID, q.Serve)
			t.Cleanup(func() {
				require.NoError(t, q.Close())
				stop()
			})
			members = append(members, q)
		}
		first := members[0]
		require.NoError(t, first.Found("first"))
		<-time.After(5 * time.Second)
		for _, q := range members[1:] {
			require.NoError(t, first.Add(Member{ID: q.Self().ID, Voter: true}))
		}
		<-time.After(5 * time.Second)
		require.True(t, first.Leading())

		require.NoError(t, first.store.Close())
		first.raft.Barrier(0)
		<-time.After(30 * time.Second)

		require.False(t, first.Leading(), "its sessions end only once it knows")
		successor, _ := members[1].Leader()
		require.Positive(t, successor.NodeID())
		require.NoError(t, members[successor.NodeID()].CatchUp())
	})
}
