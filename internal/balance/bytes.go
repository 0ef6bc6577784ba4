package balance

import "cmp"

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

// evenBytes trades large replicas for small ones. A broker with more replicas than the other takes nothing back.
func (l *layout) evenBytes() bool {
	var holdings [][]*partition
	// A pair has passed so many of the giver's largest replicas, and of the receiver's smallest.
	type passed struct{ large, small int }
	progress := map[[2]*broker]passed{}

	byBytes := func(a, b *broker) int { return cmp.Compare(a.Bytes, b.Bytes) }
	uneven := func(from, to *broker) bool { return from.Bytes-to.Bytes > max(from.Bytes/gapShare, minGapBytes) }
	return l.level(byBytes, uneven, func(from, to *broker) bool {
		if holdings == nil {
			holdings = l.holdings()
		}
		given, taken, at := holdings[from.index], holdings[to.index], progress[[2]*broker{from, to}]
		defer func() { progress[[2]*broker{from, to}] = at }()

		var small *partition
		var returned int64
		if from.Replicas <= to.Replicas {
			for at.small < len(taken) && !taken[at.small].mayMove(to, from) {
				at.small++
			}
			if at.small == len(taken) {
				return false
			}
			small, returned = taken[at.small], taken[at.small].Bytes
		}
		gap := from.Bytes - to.Bytes
		for ; at.large < len(given); at.large++ {
			large := given[len(given)-1-at.large]
			// Past half the gap, a trade overshoots.
			gain := min(large.Bytes-returned, gap-(large.Bytes-returned))
			if gain > max((large.Bytes+returned)/copyShare, from.Bytes/int64(from.Replicas)/averageShare) && large.mayMove(from, to) {
				large.move(from, to)
				if small != nil {
					small.move(to, from)
				}
				return true
			}
		}
		return false
	})
}
