package consumer

import (
	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/classic"
	"github.com/klamm/klamm/coordinator/internal/memory"
)

// Memory returns the account of what the members hold.
func (g *Group) Memory() *memory.Account { return &g.memory }

func weighMember(id string) int { return memory.Member + len(id) }

func (p *profile) weight() int {
	weight := memory.Text(p.instanceID) + memory.Text(p.rackID) + len(p.clientID) + len(p.regex) + memory.Names(p.topics)
	if p.classic != nil {
		weight += classic.WeighProtocols(p.classic.protocols)
	}
	return weight
}

func (p *progress) weight() int { return memory.HeldPartition * (len(p.assigned) + len(p.revoking)) }

func weighTarget(target assign.Set) int { return memory.ListedPartition * len(target) }

// checkMemoryFor judges a member's next profile. former is nil for a newcomer.
// The partitions that a subscription brings are counted once they are assigned,
// so a broker that is over its limit takes no new one, however short.
func (g *Group) checkMemoryFor(id string, former *member, next *profile) error {
	growth := weighMember(id) + next.weight()
	if former != nil {
		growth -= weighMember(former.id) + former.profile.weight()
		if !former.sameSubscription(next) {
			growth = max(growth, 1)
		}
	}
	return g.memory.Check(growth, g.broker)
}
