package quorum

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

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
