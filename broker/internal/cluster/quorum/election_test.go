package quorum

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/cluster/ledger"
	"github.com/klamm/klamm/broker/internal/cluster/link"
)

// trio is three voters, led by the first.
type trio struct {
	members []*Quorum
	// severed fails every new connection.
	severed atomic.Bool
}

func newTrio(t *testing.T, timeout time.Duration) *trio {
	var network link.Memory
	g := new(trio)
	dial := func(ctx context.Context, to Member) (net.Conn, error) {
		if g.severed.Load() {
			return nil, errors.New("severed")
		}
		return network.Dial(ctx, to.ID)
	}
	for id := range int32(3) {
		q, err := Open(Options{
			NodeID: id, Dir: t.TempDir(), NoSync: true, Timeout: timeout, Ledger: ledger.New(), Logger: zerolog.Nop(),
			Dial: dial, Fail: func(err error) { t.Error(err) },
		})
		require.NoError(t, err)
		stop := network.Listen(q.Self().ID, q.Serve)
		t.Cleanup(func() {
			require.NoError(t, q.Close())
			stop()
		})
		g.members = append(g.members, q)
	}
	first := g.members[0]
	require.NoError(t, first.Found("first"))
	first.Hurry(t.Context())
	<-time.After(5 * time.Second)
	for _, q := range g.members[1:] {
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

func TestLeaderThatCannotWriteIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTrio(t, time.Second)
		first := g.members[0]
		require.NoError(t, first.store.Close())
		first.raft.Barrier(0)
		<-time.After(30 * time.Second)

		require.False(t, first.Leading(), "its sessions end only once it knows")
		g.requireSuccessor(t)
	})
}

func TestLeaderWhoseWriteHangsIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTrio(t, time.Second)
		first := g.members[0]
		writeFor := func(duration time.Duration) {
			require.NoError(t, first.store.insist(func() error {
				<-time.After(duration)
				return nil
			}))
		}
		writeFor(hungAfter - time.Second)
		require.True(t, first.Leading(), "a slow disk causes no election")

		writeFor(30 * time.Second)
		require.False(t, first.Leading())
		g.requireSuccessor(t)

		<-time.After(5 * time.Second)
		successor, _ := first.Leader()
		require.Positive(t, successor.NodeID(), "it follows once its disk answers")
	})
}

func TestSplitVoteIsSettledWithoutATimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTrio(t, time.Hour)
		gone, survivors := g.members[0], g.members[1:]
		gone.Interrupt()
		g.severed.Store(true)
		for _, q := range survivors {
			q.transport.campaign()
		}
		synctest.Wait()
		require.Equal(t, survivors[0].Term(), survivors[1].Term(), "each has voted for itself")
		g.severed.Store(false)

		var succession sync.WaitGroup
		for _, q := range survivors {
			succession.Go(func() { q.Succeed(t.Context(), gone.Self()) })
		}
		succession.Wait()
		g.requireSuccessor(t)
	})
}
