package quorum

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/cluster/loader"
)

func TestLoneMemberCommitsAfterFourSyncsAndNoTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, began := newDisk(t), time.Now()
		var syncs atomic.Int32
		beforeSyncs(disk, func() error { syncs.Add(1); return nil })
		q := newGroup(t, time.Second).open(t, 0, disk)
		require.NoError(t, q.Found("first"))
		q.Hurry(t.Context())
		require.NoError(t, createTopic(q, "first"))
		require.Zero(t, time.Since(began))
		require.LessOrEqual(t, syncs.Load(), int32(4), "the file, the vote, the term's first entry and the command")
	})
}

func TestSoleVoterVerifiesOnlyOnceItShowsWhatHadCommitted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newLone(t, time.Second)
		require.NoError(t, createTopic(g.members[0], "acknowledged"))
		g.stop[0]()
		q := g.open(t, 0, g.disks[0].AfterPowerCut(nil))
		require.False(t, hasTopic(q, "acknowledged"), "its commit was not saved")
		beforeSyncs(g.disks[0], slowly(time.Millisecond))
		q.Hurry(t.Context())
		require.NoError(t, q.Verify())
		require.True(t, hasTopic(q, "acknowledged"))
	})
}

func TestVerifyDoesNotCountLearners(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTrio(t, time.Second)
		g.enlist(t, 3, false)
		g.enlist(t, 4, false)
		require.NoError(t, g.members[0].Verify())
		g.stop[1]()
		g.stop[2]()
		require.Error(t, g.members[0].Verify())
	})
}

func TestConcurrentReadsShareARoundThatBeginsAfterThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTrio(t, time.Second)
		first := g.members[0]
		rounds := func() uint64 { return query(first, func(n *node) uint64 { return n.round }) }
		before := rounds()
		g.cutOff[0].Store(true)
		var readers sync.WaitGroup
		for range 100 {
			readers.Go(func() { assert.NoError(t, first.Verify()) })
		}
		synctest.Wait()
		g.cutOff[0].Store(false)
		readers.Wait()
		require.Equal(t, before+2, rounds())
	})
}

func TestOnlyTheLeaderTakesRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTrio(t, time.Second)
		require.ErrorIs(t, createTopic(g.members[1], "forwarded"), errNotLeader)
		require.ErrorIs(t, g.members[1].Verify(), errNotLeader)
		require.NoError(t, createTopic(g.members[0], "first"))
		require.ErrorIs(t, g.members[0].Commit(0, topicRecords("stale")), loader.ErrOvertaken)
	})
}

func TestFollowerSavesTheCommitIndexBeforeItAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTrio(t, time.Hour)
		g.stop[2]() // so that the entry cannot commit before the follower has written it
		require.NoError(t, createTopic(g.members[0], "committed"))
		synctest.Wait()
		g.cutOff[1].Store(true)
		g.stop[1]()
		require.True(t, hasTopic(g.open(t, 1, g.disks[1].AfterPowerCut(nil)), "committed"))
	})
}

func TestCommitWaitsForAFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newLone(t, time.Second)
		require.NoError(t, g.members[0].CatchUp())
		began := time.Now()
		g.disks[0].SetFree(10)
		time.AfterFunc(time.Minute, func() { g.disks[0].SetFree(1 << 20) })
		require.NoError(t, createTopic(g.members[0], "patient"))
		require.GreaterOrEqual(t, time.Since(began), time.Minute)
	})
}

func TestMemberOnAnOldCopyOfItsDiskStopsAndSaysWhy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTrio(t, time.Second)
		backup := g.disks[2].AfterKill()
		require.NoError(t, createTopic(g.members[0], "acknowledged"))
		synctest.Wait()
		g.stop[2]()
		failure := make(chan error, 1)
		g.fail = func(err error) { failure <- err }
		g.open(t, 2, backup)
		require.ErrorIs(t, <-failure, errLostEntries)
	})
}

func TestCommitsSurvivePowerCutsAndPartitions(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				luck, g := rand.New(rand.NewPCG(seed, 0)), newTrio(t, time.Second)
				var acknowledged sync.Map
				var commits atomic.Int32
				var writers sync.WaitGroup
				// Raft draws its own timeouts, so some runs need more steps before enough has committed.
				for step := 0; step < 150 || commits.Load() < 20; step++ {
					require.Less(t, step, 10_000, "the members hardly commit")
					for id, q := range g.members[:3] {
						beforeSyncs(g.disks[id], slowly(time.Duration(luck.IntN(20))*time.Millisecond))
						writers.Go(func() {
							if name := fmt.Sprint(step, "-", id); createTopic(q, name) == nil {
								acknowledged.Store(name, true)
								commits.Add(1)
							}
						})
					}
					<-time.After(time.Duration(luck.IntN(1<<luck.IntN(13))) * time.Millisecond)
					switch victim := luck.Int32N(3); luck.IntN(6) {
					case 0:
						g.cutOff[victim].Store(luck.IntN(3) == 0)
					case 1:
						g.members[victim].Interrupt()
						disk := g.disks[victim].AfterPowerCut(luck)
						g.stop[victim]()
						g.open(t, victim, disk)
					}
				}
				for id := range 3 {
					g.cutOff[id].Store(false)
				}
				<-time.After(15 * time.Second)
				writers.Wait()
				for name := range acknowledged.Range {
					for _, q := range g.members[:3] {
						require.True(t, hasTopic(q, name.(string)), name)
					}
				}
			})
		})
	}
}
