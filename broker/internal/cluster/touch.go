package cluster

import "time"

// reassurance is the active controller's word that at some moment, no earlier
// than asked, the node had a session and the metadata ended at index.
type reassurance struct {
	asked time.Time
	index uint64
}

// reassure keeps the one before too, which stands until the broker has acted on the latest.
func (n *Node) reassure(latest reassurance) {
	n.reassurances.Update(func(old [2]reassurance) [2]reassurance { return [2]reassurance{latest, old[0]} })
}

// InTouch reports whether the broker would know by now if it had been fenced
// for its silence. It is no lease, and no write may depend on it.
func (n *Node) InTouch() bool {
	timeout := n.options.Settings.Duration("broker.session.timeout.ms")
	for _, r := range n.reassurances.Load() {
		if time.Since(r.asked) < timeout && n.Image().Index() >= r.index {
			return true
		}
	}
	return false
}
