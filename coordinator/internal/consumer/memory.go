package consumer

import (
	"github.com/klamm/klamm/coordinator/internal/classic"
	"github.com/klamm/klamm/coordinator/internal/memory"
	"github.com/klamm/klamm/coordinator/internal/modern"
)

func (p *MemberMetadata) weight() int {
	weight := memory.Text(p.InstanceID) + memory.Text(p.RackID) + len(p.ClientID) + len(p.Regex) + memory.Names(p.Topics)
	if p.classic != nil {
		weight += classic.WeighProtocols(p.classic.protocols)
	}
	return weight
}

func weighAssignment(c *currentAssignment) int {
	return memory.HeldPartition * (len(c.Assigned) + len(c.Revoking))
}

// checkMemoryFor judges a member's next metadata. former is nil for a newcomer.
func (g *Group) checkMemoryFor(id string, former *member, next *MemberMetadata) error {
	growth := modern.WeighMember(id) + next.weight()
	if former != nil {
		growth -= modern.WeighMember(former.ID) + former.weight()
	}
	return g.CheckMemory(growth, former != nil && !former.sameSubscription(next))
}
