package endtoend

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/internal/vfs"
)

func TestPowerCutLeavesNoLastStableOffsetStuck(t *testing.T) {
	t.Parallel()
	p := startPowered(t, kip890, 1, 1, relaxed, topic, offsets)
	p.write(0, "forgotten")
	require.NoError(t, p.commitOffsetTo(7))
	p.cutPower(nil)

	require.Empty(t, p.stable(0))
	require.EqualValues(t, -1, p.stableOffset())
	require.ErrorIs(t, p.send(1, "the rest"), kerr.InvalidProducerEpoch)
	require.Error(t, p.finish(true))
}

func TestNextCommitAfterAPowerCutShowsNoRecordThatWasNeverCommitted(t *testing.T) {
	t.Parallel()
	eachFlow(t, func(t *testing.T, f flow) {
		p := startPowered(t, f, 1, 1, relaxed, topic, offsets)
		p.write(0, "never committed")
		require.NoError(t, p.commitOffsetTo(7))
		p.cutPower(nil)

		require.NoError(t, p.init(minute, -1, -1))
		p.write(0, "committed")
		p.conclude(true)
		require.Equal(t, []string{"committed"}, p.stable(0))
		require.EqualValues(t, -1, p.stableOffset())
	})
}

func TestNextAbortAfterAPowerCutTakesNoCommittedRecord(t *testing.T) {
	t.Parallel()
	eachFlow(t, func(t *testing.T, f flow) {
		for _, replicas := range []int{1, 3} {
			p := startPowered(t, f, replicas, replicas, relaxed)
			p.write(0, "committed")
			require.NoError(t, p.commitOffsetTo(7))
			p.writeBack(topic)
			p.writeBack(offsets)
			p.conclude(true)
			p.writeBack(states)
			p.cutPower(nil)

			p.write(0, "aborted")
			require.NoError(t, p.commitOffsetTo(8))
			p.conclude(false)
			require.Equal(t, []string{"committed"}, p.stable(0))
			require.EqualValues(t, 7, p.stableOffset())
		}
	})
}

func TestLostMarkersGetTheirOutcomesFromSeveralTransactionsBack(t *testing.T) {
	t.Parallel()
	p := startPowered(t, kip890, 1, 1, relaxed)
	p.write(0, "committed")
	p.writeBack(topic)
	p.conclude(true)
	require.NoError(t, p.commitOffsetTo(7))
	p.writeBack(offsets)
	p.conclude(false)
	p.run(0, "lost", false)
	require.NoError(t, p.commitOffsetTo(8))
	p.run(0, "lost", true)
	p.writeBack(states)
	p.cutPower(nil)

	require.NoError(t, p.init(minute, -1, -1))
	require.Equal(t, []string{"committed"}, p.stable(0))
	require.EqualValues(t, -1, p.stableOffset())
}

func TestNewInstanceGetsNoEpochThatTheCoordinatorHasLost(t *testing.T) {
	t.Parallel()
	p := startPowered(t, kip890, 1, 1, relaxed)
	for range 3 {
		p.run(0, "old", true)
	}
	p.write(0, "never committed")
	p.writeBack(topic)
	p.cutPower(nil)

	zombie := *p.txnRig
	require.NoError(t, p.init(minute, -1, -1))
	for range 4 {
		p.run(0, "new", true)
	}
	require.Error(t, zombie.finish(true))
	require.Equal(t, []string{"old", "old", "old", "new", "new", "new", "new"}, p.stable(0))
}

func TestTransactionIsReconciledWhenOnlyItsCoordinatorLosesPower(t *testing.T) {
	t.Parallel()
	p := startPowered(t, kip890, 3, 1, relaxed)
	coordinator := p.state(states, 0).Leader
	for partition := range int32(partitions) {
		p.write(partition, "forgotten")
	}
	p.cutPower(nil, coordinator)
	for partition := range int32(partitions) {
		require.Empty(t, p.stable(partition))
	}
	require.Error(t, p.finish(true))
}

func TestMarkerIsSyncedWhereItsRecordsAre(t *testing.T) {
	t.Parallel()
	p := startPowered(t, kip890, 1, 1, relaxed)
	p.write(0, "synced")
	p.whileStopped(func() {})
	p.conclude(true)
	p.cutPower(nil)
	require.Equal(t, []string{"synced"}, p.stable(0))
}

func TestKIP890TransactionsSyncNothingWithSyncingOff(t *testing.T) {
	t.Parallel()
	p := startPowered(t, kip890, 1, 1, relaxed)
	var syncs atomic.Int64
	p.disk(1).Intercept(func(op vfs.Op, _ string) error {
		if op == vfs.OpSync {
			syncs.Add(1)
		}
		return nil
	})
	for _, commit := range []bool{true, false, true} {
		require.NoError(t, p.commitOffsetTo(7))
		p.run(0, "value", commit)
	}
	require.Zero(t, syncs.Load())
}

// The rest lose what the syncs would have kept.

func TestTransactionsThatTheCoordinatorLostAreAborted(t *testing.T) {
	t.Parallel()
	eachFlow(t, func(t *testing.T, f flow) {
		p := startPowered(t, f, 1, 1, syncing)
		p.run(0, "known", true)
		rewind := p.mark()
		p.run(0, "lost by the coordinator alone", true)
		p.write(0, "never committed")
		require.NoError(t, p.commitOffsetTo(7))
		rewind(states)

		require.Equal(t, []string{"known", "lost by the coordinator alone"}, p.stable(0))
		require.EqualValues(t, -1, p.stableOffset())
		require.NoError(t, p.init(minute, -1, -1))
		p.run(0, "next", true)
		require.Equal(t, []string{"known", "lost by the coordinator alone", "next"}, p.stable(0))
	})
}

func TestTransactionOfAProducerThatNoCoordinatorKnowsIsAborted(t *testing.T) {
	t.Parallel()
	p := startPowered(t, older, 1, 1, syncing)
	p.write(0, "never committed")
	p.whileStopped(func() {
		disk := p.disk(1)
		p.eachFile(disk, 1, states, func(path string) { require.NoError(t, disk.Remove(path)) })
	})
	require.Empty(t, p.stable(0))
}

func TestLostMarkerIsWrittenAgainBeforeTheNextTransaction(t *testing.T) {
	t.Parallel()
	eachFlow(t, func(t *testing.T, f flow) {
		for _, commit := range []bool{true, false} {
			p := startPowered(t, f, 1, 1, syncing)
			p.run(0, "first", true)
			p.write(0, "unmarked")
			require.NoError(t, p.commitOffsetTo(7))
			rewind := p.mark()
			p.conclude(commit)
			rewind(topic, offsets)

			if !commit {
				require.Equal(t, []string{"first"}, p.stable(0))
				require.EqualValues(t, -1, p.stableOffset())
				continue
			}
			require.NoError(t, p.commitOffsetTo(8))
			p.run(0, "aborted", false)
			require.Equal(t, []string{"first", "unmarked"}, p.stable(0))
			require.EqualValues(t, 7, p.stableOffset())
		}
	})
}

func TestNextTransactionDoesNotOvertakeReconciliation(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]func(*powered){
		"write":  func(p *powered) { p.write(0, "aborted") },
		"offset": func(p *powered) { require.NoError(p, p.commitOffsetTo(8)) },
		"marker": func(p *powered) { require.NoError(p, p.add(0)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := startPowered(t, older, 1, 1, syncing)
			p.write(0, "committed")
			require.NoError(t, p.commitOffsetTo(7))
			rewind := p.mark()
			p.conclude(true)
			rewind(topic, offsets)

			next(p)
			p.conclude(false)
			require.Equal(t, []string{"committed"}, p.stable(0))
			require.EqualValues(t, 7, p.stableOffset())
		})
	}
}

func TestCommitReachesAPartitionThatTheCoordinatorHadLost(t *testing.T) {
	t.Parallel()
	p := startPowered(t, kip890, 3, 1, relaxed, topic)
	coordinator := p.state(states, 0).Leader
	var near, far int32
	for partition := range int32(partitions) {
		if p.state(topic, partition).Leader == coordinator {
			near = partition
		} else {
			far = partition
		}
	}
	away := p.state(topic, far).Leader
	p.up = coordinator
	p.write(far, "committed")
	p.kill(away)
	restart := func() { p.restartOn(map[int32]*vfs.Memory{coordinator: p.disk(coordinator).AfterPowerCut(nil)}) }
	restart()
	p.run(near, "committed", true)
	p.writeBack(states)
	restart()
	require.NoError(t, p.nodes.Restart(t.Context(), away))
	p.until("every replica is back", p.healed)
	require.Equal(t, []string{"committed"}, p.stable(far))
}
