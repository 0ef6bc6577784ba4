package classic

import "sync/atomic"

const (
	// maxMemberBytes bounds what all of a broker's classic members hold. Their
	// protocols are in memory before any record is written, so no batch limit does.
	maxMemberBytes = 256 << 20

	// These stand for the structures around a member's own bytes.
	memberOverhead, protocolOverhead = 512, 128
)

// weight returns about how much memory a member holds, its assignment aside.
func (m *Member) weight() int64 {
	weight := memberOverhead + len(m.ClientID)
	if m.InstanceID != nil {
		weight += len(*m.InstanceID)
	}
	for _, p := range m.Protocols {
		weight += protocolOverhead + len(p.Name) + len(p.Metadata)
	}
	return int64(weight)
}

// WeighOn has the members count towards a total that groups share, or with nil towards none.
func (g *Group) WeighOn(total *atomic.Int64) {
	weight := g.weight
	g.addWeight(-weight)
	g.total = total
	g.addWeight(weight)
}

func (g *Group) addWeight(delta int64) {
	g.weight += delta
	if g.total != nil {
		g.total.Add(delta)
	}
}

// hasMemoryFor reports whether a join fits. One that adds nothing always does,
// so that groups can rebalance on a broker that is full.
func (g *Group) hasMemoryFor(joiner *Member) bool {
	former := g.members[joiner.ID]
	if joiner.InstanceID != nil {
		former = g.static[*joiner.InstanceID]
	}
	growth := joiner.weight()
	if former != nil {
		growth -= former.weight()
	}
	return growth <= 0 || g.total == nil || g.total.Load()+growth <= maxMemberBytes
}
