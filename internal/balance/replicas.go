package balance

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
)

// Drain returns the plan that empties a broker. It moves no other replica, and
// changes the leader of no partition that the broker does not hold.
func Drain(cluster Cluster, id int32) (Plan, error) {
	l := newLayout(cluster)
	from := l.byID[id]
	if from != nil && from.isOpen() {
		l.open = slices.Delete(l.open, from.index, from.index+1)
		from.index = -1
		for i, b := range l.open {
			b.index = i
		}
	}
	held := slices.DeleteFunc(slices.Clone(l.partitions), func(p *partition) bool { return !slices.Contains(p.on, from) })
	// The largest go first, so that the small ones can fill the gaps.
	slices.SortFunc(held, func(a, b *partition) int { return bySize(b, a) })
	for _, p := range held {
		to := l.bestHome(p, from)
		if to == nil {
			return Plan{}, fmt.Errorf("topic %s has %d replicas, and no other broker can take the one of partition %d: each has one already, is down or is cordoned",
				p.Topic, len(p.on), p.TopicPartition.Partition)
		}
		p.move(from, to)
	}
	l.evenLeaders(held)
	return l.plan(cluster, (*partition).isChanged), nil
}

// bestHome returns the broker that should take over a replica, or nil if none can.
func (l *layout) bestHome(p *partition, from *broker) (best *broker) {
	bestMates := 0
	for _, b := range l.open {
		if slices.Contains(p.on, b) {
			continue
		}
		if mates := p.rackMates(from, b.rack); best == nil || cmp.Or(mates-bestMates, byReplicas(b, best)) < 0 {
			best, bestMates = b, mates
		}
	}
	return best
}

// spreadOverRacks moves a replica of each partition that has a less crowded rack to go to.
func (l *layout) spreadOverRacks() (changed bool) {
	for _, p := range l.partitions {
		var from *broker
		for _, b := range p.on {
			if b.isOpen() && (from == nil || cmp.Or(p.rackMates(b, b.rack)-p.rackMates(from, from.rack), byReplicas(b, from)) > 0) {
				from = b
			}
		}
		if from == nil || p.rackMates(from, from.rack) == 0 {
			continue
		}
		if to := l.bestHome(p, from); to != nil && p.rackMates(from, to.rack) < p.rackMates(from, from.rack) {
			p.move(from, to)
			changed = true
		}
	}
	return changed
}

// window is the part of a broker's holdings that has been used or ruled out for
// one receiver. It only grows, which bounds the work for a pair by those holdings.
type window struct{ low, high int }

// evenReplicas moves replicas from brokers that have at least two more than others.
// It takes those whose size evens out the bytes too, which spares moves later.
func (l *layout) evenReplicas() bool {
	var all *holdings
	windows := map[[2]*broker]*window{}
	uneven := func(from, to *broker) bool { return from.Replicas-to.Replicas >= 2 }
	return l.level(byReplicas, uneven, func(from, to *broker) bool {
		if all == nil {
			all = l.holdings()
		}
		held, wanted := all.offered(from, to), (from.Bytes-to.Bytes)/int64(from.Replicas-to.Replicas)
		w := windows[[2]*broker{from, to}]
		if w == nil {
			at := sort.Search(len(held), func(i int) bool { return held[i].Bytes >= wanted })
			w = &window{at, at}
			windows[[2]*broker{from, to}] = w
		}
		for w.low > 0 && !held[w.low-1].mayMove(from, to) {
			w.low--
		}
		for w.high < len(held) && !held[w.high].mayMove(from, to) {
			w.high++
		}
		switch {
		case w.low > 0 && (w.high == len(held) || wanted-held[w.low-1].Bytes < held[w.high].Bytes-wanted):
			held[w.low-1].move(from, to)
		case w.high < len(held):
			held[w.high].move(from, to)
		default:
			return false
		}
		return true
	})
}
