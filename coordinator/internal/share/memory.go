package share

import (
	"slices"

	"github.com/klamm/klamm/coordinator/internal/memory"
	"github.com/klamm/klamm/coordinator/internal/modern"
)

func (p *MemberMetadata) weight() int {
	return memory.Text(p.RackID) + len(p.ClientID) + memory.Names(p.Topics)
}

// checkMemoryFor judges a member's next metadata.
func (g *Group) checkMemoryFor(id string, next *MemberMetadata) error {
	former := g.Members[id]
	if former == nil {
		return g.CheckMemory(modern.WeighMember(id)+next.weight(), false)
	}
	return g.CheckMemory(next.weight()-former.weight(), !slices.Equal(former.Topics, next.Topics))
}
