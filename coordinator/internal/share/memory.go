package share

import (
	"slices"

	"github.com/klamm/klamm/coordinator/internal/memory"
)

// Memory returns the account of what the members hold.
func (g *Group) Memory() *memory.Account { return &g.memory }

// weightOf returns what the group holds for a member id.
func (g *Group) weightOf(id string) int {
	weight := memory.ListedPartition * len(g.targets[id])
	if m := g.members[id]; m != nil {
		weight += memory.Member + len(id) + m.weight() + memory.ListedPartition*len(m.assigned)
	}
	return weight
}

func (p *profile) weight() int {
	return memory.Text(p.rackID) + len(p.clientID) + memory.Names(p.topics)
}

// checkMemoryFor judges a member's next profile, as package consumer does.
func (g *Group) checkMemoryFor(id string, next *profile) error {
	growth := next.weight()
	if former := g.members[id]; former == nil {
		growth += memory.Member + len(id)
	} else if growth -= former.weight(); !slices.Equal(former.topics, next.topics) {
		growth = max(growth, 1)
	}
	return g.memory.Check(growth, g.broker)
}
