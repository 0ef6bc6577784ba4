package quorum

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestVoterThatMissedAPromotionVotesForThePromoted(t *testing.T) {
	elections := map[string]struct {
		timeout time.Duration
		hold    func(t *testing.T, survivor *Quorum, gone Member)
	}{
		"after a timeout": {time.Second, func(*testing.T, *Quorum, Member) { <-time.After(30 * time.Second) }},
		"at once":         {time.Hour, func(t *testing.T, survivor *Quorum, gone Member) { survivor.Succeed(t.Context(), gone) }},
	}
	for name, election := range elections {
		for known, enlisted := range map[string]bool{"without a vote": true, "not at all": false} {
			t.Run(name+", known "+known, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					g := newTrio(t, election.timeout)
					first := g.members[0]
					if enlisted {
						g.enlist(t, 3, false)
					}
					g.stop[1]()
					if enlisted {
						require.NoError(t, first.Add(Member{ID: g.members[3].Self().ID, Voter: true}))
					} else {
						g.enlist(t, 3, true)
					}
					// Only the promoted member has this entry, so only it can win.
					synctest.Wait()
					g.cutOff[2].Store(true)
					go func() { _ = createTopic(first, "last") }()
					synctest.Wait()
					g.stop[0]()
					g.cutOff[2].Store(false)
					require.Len(t, g.open(t, 1, g.disks[1]).Voters(), 3)

					var survivors sync.WaitGroup
					for _, q := range g.members[1:4] {
						survivors.Go(func() { election.hold(t, q, first.Self()) })
					}
					survivors.Wait()
					synctest.Wait()
					g.requireSuccessor(t)
					synctest.Wait()
					require.Len(t, g.members[1].Voters(), 4)
				})
			})
		}
	}
}

func TestRemovedMemberCannotUnseatTheLeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTrio(t, time.Second)
		first := g.members[0]
		g.stop[2]()
		require.NoError(t, first.Remove(g.members[2].Self()))
		<-time.After(time.Minute)
		term := first.Term()

		require.Len(t, g.open(t, 2, g.disks[2]).Voters(), 3, "it has not heard")
		g.members[2].Succeed(t.Context(), first.Self())
		require.True(t, first.Leading())
		require.Equal(t, term, first.Term())
	})
}

func TestAddingAVoterAgainKeepsItsVote(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTrio(t, time.Second)
		moved := Member{ID: g.members[1].Self().ID, Address: "elsewhere"}
		require.NoError(t, g.members[0].Add(moved))
		synctest.Wait()
		moved.Voter = true
		require.Contains(t, g.members[2].Voters(), moved)
	})
}

func TestVoterThatIsLeftAloneKnowsItAfterAPowerCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newLone(t, time.Second)
		first, second := g.members[0], g.enlist(t, 1, true)
		require.NoError(t, first.Remove(second.Self()))
		require.ErrorContains(t, first.Remove(first.Self()), "last voter")
		synctest.Wait()
		disk := g.disks[0].AfterPowerCut(nil)
		g.stop[0]()
		g.stop[1]()

		first = g.open(t, 0, disk)
		first.Hurry(t.Context())
		require.NoError(t, createTopic(first, "alone"))
	})
}

func TestOneOfTwoVotersCannotBeRemovedOnceItHasStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newLone(t, time.Second)
		second := g.enlist(t, 1, true)
		g.stop[1]()
		require.Error(t, g.members[0].Remove(second.Self()))
		require.Len(t, g.members[0].Voters(), 2)
	})
}

func TestRaftIDsNeverChange(t *testing.T) {
	require.EqualValues(t, uint64(0xba7816bf8f01cfea>>1+1), Member{ID: "abc"}.raftID())
}
