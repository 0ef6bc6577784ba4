package controller

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/klamm/klamm/broker/internal/metadata"
)

func TestMain(m *testing.M) {
	// The command line is parsed after this, so -rapid.seed=0 explores further.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// model follows which brokers hold every committed record of one partition.
type model struct {
	*cluster
	complete map[int32]bool
	previous *metadata.Partition
	// mayBeUnclean says that the last step asked for an unclean election.
	mayBeUnclean bool
}

// Whatever happens, the ISR and the ELR hold all that was committed, neither
// is passed over unasked, and a leader returns when the brokers do.
func TestCommittedRecordsSurviveAnyHistory(t *testing.T) {
	brokers := ids{1, 2, 3, 4}
	rapid.Check(t, func(t *rapid.T) {
		someBroker := func() int32 { return rapid.SampledFrom(brokers).Draw(t, "broker") }
		someReplicas := func() ids {
			return rapid.SliceOfNDistinct(rapid.SampledFrom(brokers), 1, 4, rapid.ID).Draw(t, "replicas")
		}
		someMinimum := func() string { return rapid.SampledFrom([]string{"", "1", "2", "3"}).Draw(t, "minimum") }
		m := &model{cluster: newCluster(t, 4).withPartition(someReplicas()), complete: map[int32]bool{}}
		require.NoError(t, m.set(kmsg.ConfigResourceTypeTopic, "t", minISRKey, someMinimum()))
		m.previous = m.state()
		for _, id := range m.state().ISR {
			m.complete[id] = true
		}
		losing := func(lose func(int32)) func(*rapid.T) {
			return func(*rapid.T) {
				id := someBroker()
				m.complete[id] = false
				lose(id)
			}
		}
		actions := map[string]func(*rapid.T){
			"":          func(*rapid.T) { m.check() },
			"fence":     func(*rapid.T) { m.fence(someBroker()) },
			"unfence":   func(*rapid.T) { m.commit(m.Unfence(someBroker())) },
			"stop":      func(*rapid.T) { m.commit(m.BeginShutdown(someBroker())) },
			"restart":   func(*rapid.T) { m.restartClean(someBroker()) },
			"power cut": losing(m.restartUnclean),
			"wipe":      losing(m.restartWiped),
			"damage":    losing(func(id int32) { m.commit(m.ReplicaFailed(id, m.Image.Topic("t").ID, 0)) }),
			"report":    func(*rapid.T) { m.report(someBroker()) },
			"propose":   func(*rapid.T) { m.proposeToggling(someBroker()) },
			"reassign":  func(*rapid.T) { require.NoError(t, m.reassign(someReplicas()...)) },
			"cancel":    func(*rapid.T) { _ = m.reassign() },
			"prefer":    func(*rapid.T) { m.commit(m.RestorePreferredLeaders()) },
			"unclean":   func(*rapid.T) { m.mayBeUnclean = m.elect(1) == nil },
			"minimum":   func(*rapid.T) { require.NoError(t, m.set(kmsg.ConfigResourceTypeTopic, "t", minISRKey, someMinimum())) },
		}
		for range 4 {
			t.Repeat(actions)
		}

		for _, id := range brokers {
			m.restartClean(id)
			m.check()
		}
		m.report(brokers...)
		require.NotEqual(t, noLeader, m.state().Leader)
	})
}

// proposeToggling has the leader drop a follower, or add one that has caught up.
func (m *model) proposeToggling(id int32) {
	switch state := m.state(); {
	case state.Leader == noLeader || state.Leader == id:
	case slices.Contains(state.ISR, id):
		_ = m.propose(without(state.ISR, id)...)
	case slices.Contains(state.Replicas, id):
		m.complete[id] = true
		_ = m.propose(union(state.ISR, id)...)
	}
}

func (m *model) check() {
	t, state, previous := m.t, m.state(), m.previous
	warned := slices.ContainsFunc(m.warnings, func(warning string) bool { return strings.Contains(warning, "not known to be in sync") })
	require.True(t, warned || !m.mayBeUnclean || m.complete[state.Leader], "an unclean election gave no warning")
	if state.Leader != noLeader && state.LeaderEpoch > previous.LeaderEpoch && !m.complete[state.Leader] {
		for _, id := range union(previous.ISR, previous.ELR...) {
			require.True(t, m.mayBeUnclean || !m.complete[id], "records were given up although broker %d has them", id)
		}
		m.complete = map[int32]bool{state.Leader: true}
	}
	for _, id := range union(state.ISR, state.ELR...) {
		require.True(t, m.complete[id], "broker %d lacks committed records: %+v", id, state)
	}

	require.Equal(t, state.ISR, m.begin().active(state.ISR))
	require.Empty(t, within(state.ISR, union(state.ELR, state.Offline...)))
	require.True(t, containsAll(state.Replicas, slices.Concat(state.ISR, state.ELR, state.LastKnownELR, state.Adding, state.Removing, state.Offline)))
	require.NotEmpty(t, targetReplicas(state))
	require.NotEmpty(t, originalReplicas(state))
	if state.Leader == noLeader {
		require.Empty(t, union(state.ISR, m.begin().active(state.ELR)...), "a leader was to be had")
	} else {
		require.Contains(t, state.ISR, state.Leader)
	}
	former := brokersOf(state.FormerISR)
	require.Equal(t, former, union(nil, without(within(former, state.Replicas), slices.Concat(state.ISR, state.ELR, state.LastKnownELR)...)...))
	rest := *state
	rest.FormerISR = previous.FormerISR
	require.Equal(t, !rest.Equal(previous), state.PartitionEpoch > previous.PartitionEpoch)
	require.GreaterOrEqual(t, state.LeaderEpoch, previous.LeaderEpoch+int32(oneIf(state.Leader != previous.Leader)))

	// The worst case is that records are committed whenever they can be.
	if len(state.ISR) >= min(m.begin().policy(m.Image.Topic("t")).minISR(state), len(state.Replicas)) {
		for id := range m.complete {
			m.complete[id] = slices.Contains(state.ISR, id)
		}
	}
	m.previous, m.warnings, m.mayBeUnclean = state, nil, false
}
