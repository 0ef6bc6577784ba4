package quorum

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// The timeouts here are an hour, and the clock is synctest's: it shows whether one was waited out.

func TestInterruptionEndsALeadersWaitsWithoutATimeout(t *testing.T) {
	calls := map[string]func(g *group) error{
		"Commit":   func(g *group) error { return g.members[0].Commit(0, nil) },
		"CatchUp":  func(g *group) error { return g.members[0].CatchUp() },
		"Verify":   func(g *group) error { return g.members[0].Verify() },
		"Remove":   func(g *group) error { return g.members[0].Remove(g.members[2].Self()) },
		"too late": func(g *group) error { <-time.After(time.Second); return g.members[0].CatchUp() },
	}
	for name, call := range calls {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := newTrio(t, time.Hour)
				first, began := g.members[0], time.Now()
				term := first.Term()
				g.members[1].Interrupt()
				g.members[2].Interrupt()
				ended := make(chan error)
				go func() { ended <- call(g) }()
				synctest.Wait()

				first.Interrupt()
				require.Error(t, <-ended)
				require.Less(t, time.Since(began), time.Minute)
				require.Equal(t, term, first.Term(), "a later term would unseat the leader that it finds on its return")
			})
		})
	}
}

func TestHandOverToASilentVoterEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTrio(t, time.Hour)
		first, silent := g.members[0], g.members[1]
		silent.Interrupt()
		require.NoError(t, first.CatchUp())

		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		require.ErrorIs(t, first.HandOver(ctx, silent.Self()), context.DeadlineExceeded)
		require.Error(t, createTopic(first, "dropped"), "the library drops proposals meanwhile")
		g.stop[0]()
		require.Less(t, time.Since(began), time.Minute)
	})
}

func TestHandOverOutlastsAHeartbeatThatCrossesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTrio(t, time.Hour)
		first, began := g.members[0], time.Now()
		go func() {
			for first.Verify() == nil { //nolint:revive // each call sends heartbeats
			}
		}()
		require.NoError(t, first.HandOver(t.Context(), g.members[2].Self()))
		first.AwaitSuccessor(t.Context())
		synctest.Wait()
		require.Same(t, g.members[2], g.requireSuccessor(t))
		require.Zero(t, time.Since(began))
	})
}
