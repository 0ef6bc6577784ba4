package balance

import (
	"cmp"
	"slices"
)

const (
	// Logs grow and shrink all the time, so two brokers count as even while they differ
	// by less than a tenth of the fuller one's bytes, or by less than minGapBytes.
	gapShare    = 10
	minGapBytes = 64_000_000
	// A trade must gain a tenth of what it copies, and a quarter of the giver's average replica.
	// The second keeps one huge partition from driving all the small ones off its broker.
	copyShare    = 10
	averageShare = 4
)

// evenBytes trades large replicas for smaller ones.
func (l *layout) evenBytes() bool {
	var all *holdings
	pairs := map[[2]*broker]*trader{}
	byBytes := func(a, b *broker) int { return cmp.Compare(a.Bytes, b.Bytes) }
	uneven := func(from, to *broker) bool { return from.Bytes-to.Bytes > max(from.Bytes/gapShare, minGapBytes) }
	return l.level(byBytes, uneven, func(from, to *broker) bool {
		if all == nil {
			all = l.holdings()
		}
		t := pairs[[2]*broker{from, to}]
		if t == nil {
			t = &trader{from, to, all.offered(from, to), all.offered(to, from)}
			pairs[[2]*broker{from, to}] = t
		}
		large, small := t.cheapest()
		if large == nil {
			large, small = t.closest(all.offered(from, to), all.offered(to, from))
		}
		if large == nil {
			return false
		}
		large.move(from, to)
		if small != nil {
			small.move(to, from)
		}
		return true
	})
}

// trader finds trades between a fuller broker and an emptier one.
type trader struct {
	from, to *broker
	// given and taken are their partitions that cheapest has not ruled out, smallest first.
	given, taken []*partition
}

// gain returns how much nearer to even a trade brings each broker, or 0 if that is not worth the copy.
func (t *trader) gain(large, small int64) int64 {
	// Past half the gap, a trade overshoots.
	gain := min(large-small, t.from.Bytes-t.to.Bytes-(large-small))
	if gain <= max((large+small)/copyShare, t.from.Bytes/int64(t.from.Replicas)/averageShare) {
		return 0
	}
	return gain
}

// cheapest returns the largest replica that is worth trading for the receiver's smallest,
// or for none if the giver has more replicas. All its calls together pass over each once.
func (t *trader) cheapest() (large, small *partition) {
	var returned int64
	if t.from.Replicas <= t.to.Replicas {
		for len(t.taken) > 0 && !t.taken[0].mayMove(t.to, t.from) {
			t.taken = t.taken[1:]
		}
		if len(t.taken) == 0 {
			return nil, nil
		}
		small, returned = t.taken[0], t.taken[0].Bytes
	}
	for ; len(t.given) > 0; t.given = t.given[:len(t.given)-1] {
		if large = t.given[len(t.given)-1]; t.gain(large.Bytes, returned) > 0 && large.mayMove(t.from, t.to) {
			return large, small
		}
	}
	return nil, nil
}

// closest returns the trade that gains most. It helps where the giver's large
// replicas are all wider than the gap, and so must go for middling ones.
func (t *trader) closest(given, taken []*partition) (large, small *partition) {
	taken = slices.DeleteFunc(slices.Clone(taken), func(p *partition) bool { return !p.mayMove(t.to, t.from) })
	best, at := int64(0), 0
	for _, p := range given {
		for at < len(taken) && taken[at].Bytes < p.Bytes-(t.from.Bytes-t.to.Bytes)/2 {
			at++
		}
		for _, other := range taken[max(at-1, 0):min(at+1, len(taken))] {
			if gain := t.gain(p.Bytes, other.Bytes); gain > best && p.mayMove(t.from, t.to) {
				best, large, small = gain, p, other
			}
		}
	}
	return large, small
}
