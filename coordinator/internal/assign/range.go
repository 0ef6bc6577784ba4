package assign

import (
	"slices"
	"strings"

	"github.com/klamm/klamm/coordinator/view"
)

// Range cuts each topic into consecutive runs, one for each subscriber. Members
// with equal subscriptions get the same indexes of topics of equal size, which
// is what a join needs.
func Range(members []Member) []Set {
	order := make([]int, len(members))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return compareForRange(&members[a], &members[b]) })

	subscribers := map[view.Topic][]int{}
	for _, i := range order {
		for _, topic := range members[i].Topics {
			subscribers[topic] = append(subscribers[topic], i)
		}
	}
	targets := make([]Set, len(members))
	for topic, takers := range subscribers {
		var next int32
		for rank, i := range takers {
			end := next + topic.Partitions/int32(len(takers))
			if rank < int(topic.Partitions)%len(takers) {
				end++
			}
			for ; next < end; next++ {
				targets[i] = append(targets[i], Partition{topic.ID, next})
			}
		}
	}
	for i := range targets {
		targets[i] = NewSet(targets[i])
	}
	return targets
}

// compareForRange puts static members first and by instance id, so that one
// keeps its run when it restarts with a new member id.
func compareForRange(a, b *Member) int {
	switch {
	case a.InstanceID != nil && b.InstanceID != nil:
		return strings.Compare(*a.InstanceID, *b.InstanceID)
	case a.InstanceID != nil:
		return -1
	case b.InstanceID != nil:
		return 1
	}
	return strings.Compare(a.ID, b.ID)
}
