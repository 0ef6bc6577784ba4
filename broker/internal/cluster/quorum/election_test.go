package quorum

import (
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/vfs"
)

// beforeSyncs has a disk call hook before each sync of a file.
func beforeSyncs(disk *vfs.Memory, hook func() error) {
	disk.Intercept(func(op vfs.Op, _ string) error {
		if op != vfs.OpSync {
			return nil
		}
		return hook()
	})
}

func slowly(duration time.Duration) func() error {
	return func() error { <-time.After(duration); return nil }
}

func TestLeaderThatCannotWriteIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTrio(t, time.Second)
		first := g.members[0]
		beforeSyncs(g.disks[0], func() error { return syscall.EIO })
		require.Error(t, createTopic(first, "unsaved"))
		<-time.After(5 * time.Second)

		require.False(t, first.Leading(), "its sessions end only once it knows")
		require.NoError(t, createTopic(g.requireSuccessor(t), "later"))
		g.disks[0].Intercept(nil)
		<-time.After(5 * time.Second)
		require.True(t, hasTopic(first, "later"))
	})
}

func TestLeaderWhoseWriteHangsIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTrio(t, time.Second)
		first, term := g.members[0], g.members[0].Term()
		for _, disk := range g.disks[:3] {
			beforeSyncs(disk, slowly(hungAfter-time.Second))
		}
		require.NoError(t, createTopic(first, "slow"))
		require.Equal(t, term, first.Term(), "slow disks cause no election")

		g.disks[1].Intercept(nil)
		g.disks[2].Intercept(nil)
		beforeSyncs(g.disks[0], slowly(30*time.Second))
		require.Error(t, createTopic(first, "hung"))
		g.disks[0].Intercept(nil)
		<-time.After(5 * time.Second)
		require.False(t, first.Leading())
		g.requireSuccessor(t)

		<-time.After(30 * time.Second)
		successor, _ := first.Leader()
		require.Positive(t, successor.NodeID(), "it follows once its disk answers")
	})
}

func TestSuccessorIsElectedAsSoonAsAMajorityFindsTheLeaderGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTrio(t, time.Hour)
		gone, began := g.members[0].Self(), time.Now()
		g.stop[0]()
		var succession sync.WaitGroup
		succession.Go(func() { g.members[1].Succeed(t.Context(), gone) })
		<-time.After(5 * time.Millisecond)
		g.members[2].Succeed(t.Context(), gone)
		succession.Wait()
		require.Same(t, g.members[1], g.requireSuccessor(t))
		require.Less(t, time.Since(began), 20*time.Millisecond)
	})
}

func TestVoterThatIsMistakenAboutTheLeaderUnseatsNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTrio(t, time.Second)
		first, term := g.members[0], g.members[0].Term()
		g.members[1].Succeed(t.Context(), first.Self())
		require.NoError(t, first.Verify())
		require.Equal(t, term, g.members[1].Term())
	})
}

func TestSplitVoteIsSettledWithoutATimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTrio(t, time.Hour)
		gone, survivors := g.members[0], g.members[1:3]
		g.stop[0]()
		// Their requests cross on the way.
		g.latency.Store(int64(time.Millisecond))
		for _, q := range survivors {
			q.post(func(n *node) { require.NoError(t, n.raft.ForgetLeader()) })
		}
		for _, q := range survivors {
			q.post(func(n *node) { require.NoError(t, n.raft.Campaign()) })
		}
		<-time.After(time.Second)
		for _, q := range survivors {
			require.Equal(t, q.Self().raftID(), query(q, func(n *node) uint64 { return n.raft.BasicStatus().GetVote() }))
			require.False(t, q.Leading())
		}

		var succession sync.WaitGroup
		for _, q := range survivors {
			succession.Go(func() { q.Succeed(t.Context(), gone.Self()) })
		}
		succession.Wait()
		g.requireSuccessor(t)
	})
}
