package assign

import (
	"slices"

	"github.com/klamm/klamm/protocol"
)

// Simple deals the ready partitions to the members of a share group, in which
// a partition may have many readers. Every partition gets as few as leave no
// member idle, and members keep what they had as far as the balance allows.
func Simple(members []Member, ready Set) []Set {
	targets := make([]Set, len(members))
	subscribers := map[protocol.UUID][]int{}
	for i, m := range members {
		for _, topic := range m.Topics {
			subscribers[topic.ID] = append(subscribers[topic.ID], i)
		}
	}
	ready = slices.DeleteFunc(slices.Clone(ready), func(p Partition) bool { return subscribers[p.Topic] == nil })

	if !slices.ContainsFunc(ready, func(p Partition) bool { return len(subscribers[p.Topic]) < len(members) }) {
		if len(ready) > 0 {
			spread(members, subscribers[ready[0].Topic], ready, targets)
		}
	} else {
		for topic, indexes := range ready.Topics() {
			spread(members, subscribers[topic], Append(nil, topic, indexes), targets)
		}
	}
	for i := range targets {
		targets[i] = NewSet(targets[i])
	}
	return targets
}

// spread adds partitions to the targets of the takers, who all want all of them.
func spread(members []Member, takers []int, partitions Set, targets []Set) {
	sharing := (len(takers) + len(partitions) - 1) / len(partitions)
	places := sharing * len(partitions)
	hands, readers := make([][]Partition, len(takers)), make(map[Partition]int, len(partitions))
	take := func(hand int, p Partition) {
		hands[hand] = append(hands[hand], p)
		readers[p]++
	}

	quota, spare := places/len(takers), places%len(takers)
	for hand, taker := range takers {
		for _, p := range members[taker].Target.between(partitions[0], partitions[len(partitions)-1]) {
			if held := len(hands[hand]); partitions.Has(p) && readers[p] < sharing && (held < quota || held == quota && spare > 0) {
				if take(hand, p); held == quota {
					spare--
				}
			}
		}
	}
	var byLoad queue
	for hand, held := range hands {
		byLoad.push(ranked{len(held), hand})
	}
	var asked []int
	for _, p := range partitions {
		// Where partitions are shared, hands hold only one or two.
		for asked = asked[:0]; readers[p] < sharing; {
			lightest := byLoad.pop().member
			if asked = append(asked, lightest); readers[p] == 0 || !slices.Contains(hands[lightest], p) {
				take(lightest, p)
			}
		}
		for _, hand := range asked {
			byLoad.push(ranked{len(hands[hand]), hand})
		}
	}
	for hand, taker := range takers {
		targets[taker] = append(targets[taker], hands[hand]...)
	}
}
