package balance

import (
	"cmp"
	"slices"
)

// handovers lists, for each open broker and each other one, the partitions that the first
// leads and the second follows. An entry may be out of date, and is checked when it is reached.
type handovers [][][]*partition

func (h handovers) add(p *partition) {
	leader := p.on[0]
	if !leader.isOpen() {
		return
	}
	if h[leader.index] == nil {
		h[leader.index] = make([][]*partition, len(h))
	}
	for _, follower := range p.on[1:] {
		if follower.isOpen() {
			h[leader.index][follower.index] = append(h[leader.index][follower.index], p)
		}
	}
}

// find returns the latest entry that still holds, or nil.
func (h handovers) find(from, to *broker) *partition {
	if h[from.index] == nil {
		return nil
	}
	for list := &h[from.index][to.index]; len(*list) > 0; *list = (*list)[:len(*list)-1] {
		if p := (*list)[len(*list)-1]; p.on[0] == from {
			return p
		}
	}
	return nil
}

// evenLeaders reorders the replicas of some partitions until no broker can pass a
// leadership, directly or by way of others, to one that has at least two fewer.
func (l *layout) evenLeaders(partitions []*partition) {
	h := make(handovers, len(l.open))
	// Partitions that are reassigned anyway are entered last, and so used first.
	for _, changed := range []bool{false, true} {
		for _, p := range partitions {
			if p.isChanged() == changed {
				h.add(p)
			}
		}
	}
	for givers := slices.Clone(l.open); len(givers) > 0; {
		from := slices.MaxFunc(givers, func(a, b *broker) int { return cmp.Compare(a.Leaders, b.Leaders) })
		to, previous := l.nearestTaker(h, from)
		if to == nil {
			givers = slices.DeleteFunc(givers, func(b *broker) bool { return b == from })
			continue
		}
		from.Leaders, to.Leaders = from.Leaders-1, to.Leaders+1
		for ; to != from; to = previous[to.index] {
			p := h.find(previous[to.index], to)
			at := slices.Index(p.on, to)
			p.on[0], p.on[at] = to, p.on[0]
			h.add(p)
		}
	}
}

// nearestTaker searches breadth first for a broker with at least two leaders
// fewer than from. It also returns each reached broker's predecessor on the way.
func (l *layout) nearestTaker(h handovers, from *broker) (taker *broker, previous []*broker) {
	previous = make([]*broker, len(l.open))
	previous[from.index] = from
	for queue := []*broker{from}; len(queue) > 0 && taker == nil; queue = queue[1:] {
		for _, b := range l.open {
			if previous[b.index] != nil || h.find(queue[0], b) == nil {
				continue
			}
			previous[b.index], queue = queue[0], append(queue, b)
			if b.Leaders <= from.Leaders-2 && (taker == nil || b.Leaders < taker.Leaders) {
				taker = b
			}
		}
	}
	return taker, previous
}
