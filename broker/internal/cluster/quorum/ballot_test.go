package quorum

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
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
					first, behind, promoted := g.members[0], g.members[1], g.members[2].Self()
					require.NoError(t, first.Remove(promoted))
					if enlisted {
						require.NoError(t, first.Add(promoted))
					}
					synctest.Wait() // for every member to have those entries
					g.stop[1]()
					promoted.Voter = true
					require.NoError(t, first.Add(promoted))
					g.stop[0]()
					g.open(t, 1, behind.options.Dir, election.timeout)
					require.Len(t, g.members[1].Voters(), 2)

					var survivors sync.WaitGroup
					for _, q := range g.members[1:] {
						survivors.Go(func() { election.hold(t, q, first.Self()) })
					}
					survivors.Wait()
					synctest.Wait() // for the winner to announce itself; no time passes
					g.requireSuccessor(t)
				})
			})
		}
	}
}

func TestRemovedMemberCannotUnseatTheLeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTrio(t, time.Second)
		first, removed := g.members[0], g.members[2]
		g.stop[2]()
		require.NoError(t, first.Remove(removed.Self()))
		<-time.After(time.Minute)
		term := first.Term()

		g.open(t, 2, removed.options.Dir, time.Second)
		require.Len(t, g.members[2].Voters(), 3, "it has not heard")
		g.members[2].Succeed(t.Context(), first.Self())
		require.True(t, first.Leading())
		require.Equal(t, term, first.Term())
	})
}

func TestOnlyALogThatIsAheadIsVouchedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		voter := newTrio(t, time.Second).members[1]
		term, index := voter.Term(), voter.raft.LastIndex()
		vouched := func(term, index uint64) bool {
			request := &raft.RequestVoteRequest{RPCHeader: raft.RPCHeader{ID: []byte("unknown")}, LastLogTerm: term, LastLogIndex: index}
			voter.transport.vouchForCandidate(ownRPC(request))
			return string(request.ID) != "unknown"
		}
		assert.False(t, vouched(term, index))
		assert.False(t, vouched(term-1, index+10))
		assert.Zero(t, voter.transport.newcomerCampaigns.Load())
		assert.True(t, vouched(term, index+1))
		assert.True(t, vouched(term+1, index-1))
	})
}
