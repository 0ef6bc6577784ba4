package quorum

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/cluster/loader"
)

// trio is three voters, led by the first.
type trio struct {
	members [3]*Quorum
	// stop closes each member, once.
	stop    [3]func()
	network link.Memory
	// severed fails every new connection.
	severed atomic.Bool
}

func (g *trio) dial(ctx context.Context, to Member) (net.Conn, error) {
	if g.severed.Load() {
		return nil, errors.New("severed")
	}
	return g.network.Dial(ctx, to.ID)
}

func (g *trio) open(t *testing.T, id int32, dir string, timeout time.Duration) {
	q, err := Open(Options{
		NodeID: id, Dir: dir, NoSync: true, Timeout: timeout, Loader: loader.New(), Logger: zerolog.Nop(),
		Dial: g.dial, Fail: func(err error) { t.Error(err) },
	})
	require.NoError(t, err)
	stopListening := g.network.Listen(q.Self().ID, q.Serve)
	g.members[id], g.stop[id] = q, sync.OnceFunc(func() {
		require.NoError(t, q.Close())
		stopListening()
	})
	t.Cleanup(g.stop[id])
}

func newTrio(t *testing.T, timeout time.Duration) *trio {
	g := new(trio)
	for id := range int32(3) {
		g.open(t, id, t.TempDir(), timeout)
	}
	first := g.members[0]
	require.NoError(t, first.Found("first"))
	first.Hurry(t.Context())
	<-time.After(5 * time.Second)
	for _, q := range g.members[1:] {
		require.NoError(t, q.Adopt(first.LogID()))
		require.NoError(t, first.Add(Member{ID: q.Self().ID, Voter: true}))
	}
	<-time.After(5 * time.Second)
	require.True(t, first.Leading())
	return g
}

func (g *trio) requireSuccessor(t *testing.T) {
	successor, _ := g.members[1].Leader()
	require.Positive(t, successor.NodeID())
	require.NoError(t, g.members[successor.NodeID()].CatchUp())
}
