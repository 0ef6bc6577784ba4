package controller

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/klamm/klamm/broker/internal/metadata"
)

// logModel follows every replica's log of one partition. A record is the leader epoch that wrote it.
type logModel struct {
	*cluster
	logs       map[int32][]int32
	watermarks map[int32]int
	committed  []int32
	// whole lists the replicas that have been in sync since the last commit, and have lost nothing.
	whole ids
	// down lists the brokers that have died, whether or not the controller knows.
	down ids
	// harmed says that some log has lost data or failed.
	harmed bool
}

// No committed record is lost while one replica that was in sync with it is whole,
// whatever the order of deaths, fencing and returns. Kills alone bring no warning.
func TestLeaderHoldsAllCommittedWhileOneInSyncLogIsWhole(t *testing.T) {
	brokers := ids{1, 2, 3, 4}
	rapid.Check(t, func(t *rapid.T) {
		someReplicas := func() ids {
			return rapid.SliceOfNDistinct(rapid.SampledFrom(brokers), 2, 4, rapid.ID).Draw(t, "replicas")
		}
		m := &logModel{cluster: newCluster(t, 4).withPartition(someReplicas()), logs: map[int32][]int32{}, watermarks: map[int32]int{}}
		require.NoError(t, m.set(kmsg.ConfigResourceTypeTopic, "t", minISRKey, rapid.SampledFrom([]string{"", "1", "2"}).Draw(t, "minimum")))
		m.whole = m.state().ISR
		onSome := func(act func(int32)) func(*rapid.T) {
			return func(*rapid.T) { act(rapid.SampledFrom(m.state().Replicas).Draw(t, "broker")) }
		}
		upTo := func(most int) int { return rapid.IntRange(0, most).Draw(t, "records") }
		actions := map[string]func(*rapid.T){
			"":       func(*rapid.T) { m.check() },
			"append": func(*rapid.T) { m.append(upTo(3)) },
			"write": func(*rapid.T) {
				m.append(1)
				for _, id := range m.state().ISR {
					m.fetch(id, 0)
				}
			},
			"fetch":    onSome(func(id int32) { m.fetch(id, upTo(1)) }),
			"die":      onSome(func(id int32) { m.down = union(m.down, id) }),
			"fence":    onSome(func(id int32) { m.down = union(m.down, id); m.fence(id) }),
			"return":   onSome(m.restart),
			"report":   onSome(m.reportLog),
			"recover":  func(*rapid.T) { m.recover() },
			"reassign": func(*rapid.T) { require.NoError(t, m.reassign(someReplicas()...)) },
			"power cut": onSome(func(id int32) {
				if m.cut(id, upTo(len(m.logs[id]))) {
					m.down = union(m.down, id)
				}
			}),
			"damage": onSome(func(id int32) {
				if m.cut(id, upTo(len(m.logs[id]))) {
					m.commit(m.ReplicaFailed(id, m.Image.Topic("t").ID, 0))
				}
			}),
			"wipe": onSome(func(id int32) {
				if m.cut(id, 0) {
					m.restartWiped(id)
				}
			}),
		}
		for range 4 {
			t.Repeat(actions)
		}
		m.down = brokers
		m.recover()
		require.NotEqual(t, noLeader, m.state().Leader)
	})
}

func (m *logModel) working(id int32) bool {
	return id != noLeader && !slices.Contains(m.down, id) && !slices.Contains(m.state().Offline, id)
}

func (m *logModel) append(records int) {
	if state := m.state(); m.working(state.Leader) {
		m.logs[state.Leader] = slices.Concat(m.logs[state.Leader], slices.Repeat([]int32{state.LeaderEpoch}, records))
	}
}

// fetch has a replica truncate and copy all but the leader's last records, and the leader act on that.
func (m *logModel) fetch(id int32, behind int) {
	state := m.state()
	if !m.working(state.Leader) || !m.working(id) || !slices.Contains(state.Replicas, id) {
		return
	}
	log := m.logs[state.Leader]
	m.logs[id] = log[:max(sharedPrefix(log, m.logs[id]), len(log)-behind)]
	end := len(log)
	for _, member := range state.ISR {
		end = min(end, sharedPrefix(log, m.logs[member]))
	}
	if end > len(m.committed) && !slices.ContainsFunc(state.ISR, func(id int32) bool { return !m.working(id) }) &&
		len(state.ISR) >= min(m.begin().policy(m.Image.Topic("t")).minISR(state), len(state.Replicas)) {
		m.committed, m.whole = log[:end], state.ISR
	}
	m.watermarks[id] = min(len(m.committed), len(m.logs[id]))
	if !slices.Contains(state.ISR, id) && len(m.logs[id]) == len(log) {
		if _ = m.propose(union(state.ISR, id)...); slices.Contains(m.state().ISR, id) {
			m.whole = union(m.whole, id)
		}
	}
}

func sharedPrefix(a, b []int32) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

// cut shortens a log, unless it is the last whole one, or a reassignment could drop
// that one before the controller has heard of the loss.
func (m *logModel) cut(id int32, keep int) bool {
	if len(without(m.whole, id)) == 0 || m.state().Reassigning() {
		return false
	}
	m.logs[id], m.watermarks[id] = m.logs[id][:keep], min(m.watermarks[id], keep)
	m.whole, m.harmed = without(m.whole, id), true
	return true
}

func (m *logModel) restart(id int32) {
	m.down = without(m.down, id)
	m.restartUnclean(id)
}

func (m *logModel) recover() {
	for _, id := range m.down {
		m.restart(id)
		m.check()
	}
	for _, id := range m.state().Replicas {
		m.reportLog(id)
		m.check()
	}
}

func (m *logModel) reportLog(id int32) {
	if slices.Contains(m.down, id) {
		return
	}
	log := m.logs[id]
	end := metadata.LogEnd{Offset: int64(len(log)), HighWatermark: int64(m.watermarks[id])}
	for offset := len(log); offset > 0 && (offset == len(log) || offset > m.watermarks[id]); offset = slices.Index(log, log[offset-1]) {
		end.Epochs = append(end.Epochs, metadata.EpochEnd{Epoch: log[offset-1], Offset: int64(offset)})
	}
	m.reportEnd(id, end)
}

func (m *logModel) check() {
	state := m.state()
	if m.working(state.Leader) {
		require.Equal(m.t, len(m.committed), sharedPrefix(m.committed, m.logs[state.Leader]), "%+v", m)
	}
	for id := range m.logs {
		if !slices.Contains(state.Replicas, id) {
			m.logs[id], m.watermarks[id] = nil, 0
		}
	}
	m.whole = within(m.whole, state.Replicas)
	if !m.harmed {
		require.Empty(m.t, m.warnings)
	}
}
