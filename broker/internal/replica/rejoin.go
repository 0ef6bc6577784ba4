package replica

import (
	"cmp"
	"slices"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// noteRejoined ends the wait for a partition that is in sync, or that a reassignment is still
// adding, on which nothing depends yet.
func (p *Partition) noteRejoined(state *metadata.Partition) {
	if self := p.set.options.NodeID; slices.Contains(state.ISR, self) || slices.Contains(state.Adding, self) {
		p.rejoining.Store(false)
	}
}

// Rejoining lists, in order, the partitions that the broker had at its start and that have
// a leader, but have not had the broker in their ISR since. One without a leader is left
// out, since its election may wait for brokers that start only once this one is ready.
func (s *Set) Rejoining() (waiting []protocol.TopicPartition) {
	for _, p := range s.Partitions() {
		role := p.role.Load()
		switch {
		case !p.rejoining.Load(), role.state.Leader == metadata.NoLeader:
		case role.failed() && !p.isAt(Offline): // only a restart helps
		case s.options.Held != nil && p.isHeld(s.options.NodeID):
		default:
			waiting = append(waiting, p.id.TopicPartition)
		}
	}
	slices.SortFunc(waiting, func(a, b protocol.TopicPartition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	return waiting
}
