package replica

import (
	"time"

	"github.com/klamm/klamm/broker/internal/replica/rules"
)

// ReviewFollowers has the leaders act now on what Options.Held says.
func (s *Set) ReviewFollowers() { s.tick() }

func (p *Partition) isHeld(broker int32) bool { return p.set.options.Held(p.id.Topic, broker) }

// eligibility returns the test for joining the partition's ISR.
func (p *Partition) eligibility() rules.Eligible {
	if p.set.options.Held == nil {
		return p.set.eligible
	}
	return func(member rules.Member) bool { return p.set.eligible(member) && !p.isHeld(member.ID) }
}

// expelHeld is called on a leader, with mu held.
func (p *Partition) expelHeld() {
	if p.set.options.Held != nil && p.act(p.role.Load().log, p.leader.Expel(p.isHeld, time.Now())) {
		p.watchers.notify()
	}
}
