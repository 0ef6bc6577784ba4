// Package balance plans where replicas should live. It has no state and does no
// I/O, and the same cluster always gets the same plan.
//
// [Even] works in order of importance. It spreads each partition over the racks,
// evens out the number of replicas, and then evens out bytes without changing those
// numbers. No later step undoes an earlier one. Leaders come last, and only by
// reordering replicas, which copies nothing. A cluster on which its plan has been
// carried out gets an empty one.
package balance

import (
	"slices"

	"github.com/klamm/klamm/protocol"
)

// Cluster is what a plan starts from.
type Cluster struct {
	Brokers    []Broker
	Partitions []Partition
}

// Broker is a registered broker. Those without a rack count as one rack.
type Broker struct {
	ID   int32
	Rack string
	// Closed says that it is down or cordoned. It gains nothing, and only [Drain] takes from it.
	Closed bool
}

// Partition is a partition as it will be once any reassignment under way has ended.
type Partition struct {
	protocol.TopicPartition
	// Replicas begin with the preferred leader. A broker that is not listed in the cluster counts as closed.
	Replicas []int32
	// Leader is the present one, or -1.
	Leader int32
	ISR    []int32
	Bytes  int64
}

// Plan is what to do, and what comes of it.
type Plan struct {
	Moves []Move
	// Elections are the partitions whose preferred leader will not lead once the moves are done, and could.
	Elections []protocol.TopicPartition
	// Before and After have the load of each broker that is listed or holds a replica.
	Before, After map[int32]Load
	// RacksLost counts the partitions that end up on fewer racks. Only [Drain] can be forced to that.
	RacksLost int
}

// Empty reports whether there is nothing to do.
func (p Plan) Empty() bool { return len(p.Moves)+len(p.Elections) == 0 }

// Move is the reassignment of one partition.
type Move struct {
	protocol.TopicPartition
	From, To []int32
	// Bytes is the size of one replica.
	Bytes int64
}

// Added returns the brokers that must copy the partition. There are none if only the order changes.
func (m Move) Added() []int32 {
	return slices.DeleteFunc(slices.Clone(m.To), func(id int32) bool { return slices.Contains(m.From, id) })
}

// Load is what a broker holds.
type Load struct {
	Replicas int   `json:"replicas"`
	Leaders  int   `json:"leaders"`
	Bytes    int64 `json:"bytes"`
}

// Loads returns the present load of each broker that is listed or holds a replica.
func (c Cluster) Loads() map[int32]Load {
	loads := map[int32]Load{}
	for _, b := range c.Brokers {
		loads[b.ID] = Load{}
	}
	for _, p := range c.Partitions {
		addLoad(loads, p.Replicas, p.Leader, p.Bytes)
	}
	return loads
}

func addLoad(loads map[int32]Load, replicas []int32, leader int32, bytes int64) {
	for _, id := range replicas {
		load := loads[id]
		load.Replicas, load.Bytes = load.Replicas+1, load.Bytes+bytes
		if id == leader {
			load.Leaders++
		}
		loads[id] = load
	}
}

// Even returns the plan that evens out the brokers that are not closed.
func Even(cluster Cluster) Plan {
	l := newLayout(cluster)
	// Each step lowers a sum of squares, and raises none that an earlier step lowers. So this ends.
	for changed := len(l.open) > 1; changed; {
		changed = l.spreadOverRacks() || l.evenReplicas() || l.evenBytes()
	}
	l.evenLeaders(l.partitions)
	return l.plan(cluster, func(*partition) bool { return true })
}
