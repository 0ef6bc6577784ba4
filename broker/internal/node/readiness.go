package node

import "github.com/klamm/klamm/protocol"

// rejoining lists the partitions whose ISR the node has yet to get back into after its start.
// Once that has been none it stays so: a replica that falls behind later is no reason to
// take all the broker's partitions from their clients.
func (n *node) rejoining() []protocol.TopicPartition {
	if !n.self.Broker || n.rejoined.Load() {
		return nil
	}
	waiting := n.replicas.Rejoining()
	if len(waiting) == 0 {
		n.rejoined.Store(true)
	}
	return waiting
}
