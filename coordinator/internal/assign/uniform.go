package assign

import (
	"cmp"
	"slices"
	"sort"

	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/protocol"
)

// Uniform spreads the partitions evenly and moves few: no member is left with
// a partition that a subscriber with two fewer could take. When all
// subscriptions are equal, no other even spread would move fewer.
func Uniform(members []Member) []Set {
	d := newDeal(members)
	d.keep(members)
	d.fill()
	for d.level() {
	}

	targets := make([]Set, len(members))
	for _, h := range d.ranking {
		partitions := make([]Partition, len(h.held))
		for i, s := range h.held {
			partitions[i] = Partition{d.topics[s.topic].ID, s.index}
		}
		targets[h.member] = NewSet(partitions)
	}
	return targets
}

// slot is a partition, with its topic as an index of deal.topics.
type slot struct{ topic, index int32 }

type dealtTopic struct {
	view.Topic
	subscribers int
	taken       []bool
}

// hand is what one member holds. It gives up its last slots first.
type hand struct {
	member     int
	subscribed []bool
	held       []slot
}

type deal struct {
	topics  []dealtTopic
	numbers map[protocol.UUID]int32
	// ranking is always in rising order of load.
	ranking []*hand
}

func newDeal(members []Member) *deal {
	d := &deal{numbers: map[protocol.UUID]int32{}}
	for _, m := range members {
		for _, topic := range m.Topics {
			if _, ok := d.numbers[topic.ID]; !ok {
				d.numbers[topic.ID] = int32(len(d.topics))
				d.topics = append(d.topics, dealtTopic{Topic: topic, taken: make([]bool, topic.Partitions)})
			}
			d.topics[d.numbers[topic.ID]].subscribers++
		}
	}
	return d
}

// keep leaves each member what it had and may still have.
func (d *deal) keep(members []Member) {
	for i, m := range members {
		h := &hand{member: i, subscribed: make([]bool, len(d.topics))}
		for _, topic := range m.Topics {
			h.subscribed[d.numbers[topic.ID]] = true
		}
		for _, p := range m.Target {
			number, ok := d.numbers[p.Topic]
			if !ok || !h.subscribed[number] {
				continue
			}
			if taken := d.topics[number].taken; p.Index >= 0 && int(p.Index) < len(taken) && !taken[p.Index] {
				taken[p.Index] = true
				h.held = append(h.held, slot{number, p.Index})
			}
		}
		// Interleaved, so that a newcomer gets some of each topic and not all of one.
		slices.SortStableFunc(h.held, func(a, b slot) int { return cmp.Compare(a.index, b.index) })
		d.ranking = append(d.ranking, h)
	}
	slices.SortStableFunc(d.ranking, func(a, b *hand) int { return len(a.held) - len(b.held) })
}

// fill gives each free partition to its lightest subscriber, beginning with the
// topics that leave the least choice.
func (d *deal) fill() {
	order := make([]int32, len(d.topics))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortStableFunc(order, func(a, b int32) int { return d.topics[a].subscribers - d.topics[b].subscribers })
	for _, number := range order {
		for index, taken := range d.topics[number].taken {
			if !taken {
				d.give(slices.IndexFunc(d.ranking, func(h *hand) bool { return h.subscribed[number] }), slot{number, int32(index)})
			}
		}
	}
}

// level moves partitions, always from the heaviest member that can shed one,
// and reports whether any moved. Each move lowers the sum of the squares of the
// loads, so repeating it comes to an end.
func (d *deal) level() (moved bool) {
	stuck := make([]bool, len(d.ranking))
	for from := len(d.ranking) - 1; from > 0; from-- {
		if donor := d.ranking[from]; !stuck[donor.member] {
			if d.shed(from) {
				moved, from = true, len(d.ranking)
			} else {
				stuck[donor.member] = true
			}
		}
	}
	return moved
}

// shed moves one partition from the member at a rank to the lightest that can
// take one and has at least two fewer.
func (d *deal) shed(from int) bool {
	donor := d.ranking[from]
	for to := 0; len(d.ranking[to].held)+2 <= len(donor.held); to++ {
		for i, s := range slices.Backward(donor.held) {
			if d.ranking[to].subscribed[s.topic] {
				d.swap(from, d.firstWithLoad(len(donor.held)))
				donor.held = slices.Delete(donor.held, i, i+1)
				d.give(to, s)
				return true
			}
		}
	}
	return false
}

// give adds a slot to the hand at a rank, which moves behind its former equals.
func (d *deal) give(to int, s slot) {
	h := d.ranking[to]
	d.swap(to, d.firstWithLoad(len(h.held)+1)-1)
	h.held = append(h.held, s)
}

func (d *deal) firstWithLoad(load int) int {
	return sort.Search(len(d.ranking), func(i int) bool { return len(d.ranking[i].held) >= load })
}

func (d *deal) swap(i, j int) { d.ranking[i], d.ranking[j] = d.ranking[j], d.ranking[i] }
