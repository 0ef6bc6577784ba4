package assign

import (
	"cmp"
	"container/heap"
	"encoding/binary"
	"math/bits"
	"slices"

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
	d.level()

	targets := make([]Set, len(members))
	for i, h := range d.hands {
		partitions := make([]Partition, 0, h.load)
		for _, p := range h.piles {
			for _, s := range p.slots {
				partitions = append(partitions, Partition{d.topics[s.topic].ID, s.index})
			}
		}
		targets[i] = NewSet(partitions)
	}
	return targets
}

// slot is a partition, with its topic as an index of deal.topics.
type slot struct{ topic, index int32 }

type dealtTopic struct {
	view.Topic
	audience *audience
	taken    []bool
}

// audience is the members that subscribe to a topic. Topics with the same
// subscribers share one, so equal subscriptions make only one.
type audience struct {
	number  int
	members []int
	// byLoad is empty until it is needed. Its loads are corrected only as they
	// come first, which finds the lightest member as long as no load has fallen.
	byLoad queue
}

// pile is slots that the same members can take.
type pile struct {
	audience *audience
	slots    []slot
}

// hand is what one member holds. It gives up its last slots first.
type hand struct {
	load  int
	piles []pile
}

type deal struct {
	topics    []dealtTopic
	numbers   map[protocol.UUID]int32
	audiences []*audience
	hands     []hand
	// steps counts the looks at a member or a pile, so that a test can bound the work.
	steps int
}

func newDeal(members []Member) *deal {
	d := &deal{numbers: map[protocol.UUID]int32{}, hands: make([]hand, len(members))}
	var subscribers [][]int
	for i, m := range members {
		for _, topic := range m.Topics {
			number, ok := d.numbers[topic.ID]
			if !ok {
				number = int32(len(d.topics))
				d.numbers[topic.ID], subscribers = number, append(subscribers, nil)
				d.topics = append(d.topics, dealtTopic{Topic: topic, taken: make([]bool, topic.Partitions)})
			}
			subscribers[number] = append(subscribers[number], i)
		}
	}
	known := map[string]*audience{}
	var key []byte
	for number, list := range subscribers {
		key = key[:0]
		for _, i := range list {
			key = binary.AppendUvarint(key, uint64(i))
		}
		a := known[string(key)]
		if a == nil {
			a = &audience{number: len(d.audiences), members: list}
			known[string(key)], d.audiences = a, append(d.audiences, a)
		}
		d.topics[number].audience = a
	}
	return d
}

// keep leaves each member what it had and may still have.
func (d *deal) keep(members []Member) {
	var held []slot
	for i, m := range members {
		held = held[:0]
		for _, p := range m.Target {
			number, ok := d.numbers[p.Topic]
			if !ok {
				continue
			}
			topic := &d.topics[number]
			_, subscribed := slices.BinarySearch(topic.audience.members, i)
			if subscribed && p.Index >= 0 && int(p.Index) < len(topic.taken) && !topic.taken[p.Index] {
				topic.taken[p.Index] = true
				held = append(held, slot{number, p.Index})
			}
		}
		// Interleaved, so that a newcomer gets some of each topic and not all of one.
		slices.SortFunc(held, func(a, b slot) int {
			return cmp.Or(d.topics[a.topic].audience.number-d.topics[b.topic].audience.number, int(a.index-b.index), int(a.topic-b.topic))
		})
		for _, s := range held {
			d.give(i, s)
		}
	}
}

// fill gives each free partition to its lightest subscriber, beginning with the
// topics that leave the least choice.
func (d *deal) fill() {
	order := make([]int32, len(d.topics))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortStableFunc(order, func(a, b int32) int { return len(d.topics[a].audience.members) - len(d.topics[b].audience.members) })
	for _, number := range order {
		for index, taken := range d.topics[number].taken {
			if !taken {
				d.give(d.lightest(d.topics[number].audience), slot{number, int32(index)})
			}
		}
	}
}

// level closes the widest gaps in load first, so that few partitions go to a member
// that must then pass some on. Each move lowers the sum of the squares of the loads,
// so the passes come to an end.
func (d *deal) level() {
	heaviest := 0
	for _, h := range d.hands {
		heaviest = max(heaviest, h.load)
	}
	for gap := 1 << bits.Len(uint(heaviest)) >> 1; gap >= 2; gap /= 2 {
		for d.pass(gap) {
		}
	}
}

// pass has the heaviest member shed a partition to a subscriber with gap fewer, again
// and again, and reports whether any moved. A pile that finds no taker waits for the
// next pass. In a pass with no move no load falls, so that one overlooks no taker.
func (d *deal) pass(gap int) (moved bool) {
	for _, a := range d.audiences {
		a.byLoad = a.byLoad[:0]
	}
	// donors has negated loads and members, to put the heaviest and the highest first.
	var donors queue
	enqueue := func(member int) {
		if load := d.hands[member].load; load >= gap {
			donors.push(ranked{-load, -member})
		}
	}
	for i := range d.hands {
		enqueue(i)
	}
	waiting := make([][]pile, len(d.hands))
	for len(donors) > 0 {
		next := donors.pop()
		donor := -next.member
		for h := &d.hands[donor]; h.load == -next.load && len(h.piles) > 0; {
			last := len(h.piles) - 1
			p := h.piles[last]
			taker := d.lightest(p.audience)
			if d.hands[taker].load+gap > h.load {
				h.piles, waiting[donor] = h.piles[:last], append(waiting[donor], p)
				continue
			}
			d.give(taker, h.takeLast())
			enqueue(donor)
			enqueue(taker)
			moved = true
		}
	}
	for i, piles := range waiting {
		slices.Reverse(piles)
		d.hands[i].piles = append(d.hands[i].piles, piles...)
	}
	return moved
}

func (d *deal) lightest(a *audience) (member int) {
	if len(a.byLoad) == 0 {
		for _, i := range a.members {
			a.byLoad = append(a.byLoad, ranked{d.hands[i].load, i})
		}
		heap.Init(&a.byLoad)
		d.steps += len(a.members)
	}
	for {
		d.steps++
		first := &a.byLoad[0]
		if first.load == d.hands[first.member].load {
			return first.member
		}
		first.load = d.hands[first.member].load
		heap.Fix(&a.byLoad, 0)
	}
}

func (d *deal) give(member int, s slot) {
	h, a := &d.hands[member], d.topics[s.topic].audience
	if len(h.piles) == 0 || h.piles[len(h.piles)-1].audience != a {
		h.piles = append(h.piles, pile{audience: a})
	}
	p := &h.piles[len(h.piles)-1]
	p.slots, h.load = append(p.slots, s), h.load+1
}

func (h *hand) takeLast() slot {
	p := &h.piles[len(h.piles)-1]
	s := p.slots[len(p.slots)-1]
	if p.slots, h.load = p.slots[:len(p.slots)-1], h.load-1; len(p.slots) == 0 {
		h.piles = h.piles[:len(h.piles)-1]
	}
	return s
}
