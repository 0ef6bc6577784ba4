package balance

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"slices"
)

// layout is a cluster while it is rearranged.
type layout struct {
	byID map[int32]*broker
	// open lists the brokers that may gain replicas, by id.
	open       []*broker
	partitions []*partition
	// bySize has the partitions smallest first, once a step has needed that.
	bySize []*partition
	// racks counts the racks, which are numbered from 1.
	racks int
}

type broker struct {
	Load
	id int32
	// index is the broker's place in layout.open, or -1 if it is closed.
	index int
	rack  int
}

func (b *broker) isOpen() bool { return b.index >= 0 }

type partition struct {
	*Partition
	on []*broker
	// shuffle orders partitions of one size, so that a broker does not get its whole share from one topic.
	shuffle uint32
}

func newLayout(cluster Cluster) *layout {
	l, racks := &layout{byID: map[int32]*broker{}}, map[string]int{}
	for _, given := range slices.SortedFunc(slices.Values(cluster.Brokers), func(a, b Broker) int { return cmp.Compare(a.ID, b.ID) }) {
		racks[given.Rack] = cmp.Or(racks[given.Rack], len(racks)+1)
		b := &broker{id: given.ID, index: -1, rack: racks[given.Rack]}
		if l.byID[b.id] = b; !given.Closed {
			b.index, l.open = len(l.open), append(l.open, b)
		}
	}
	l.racks = len(racks)
	for i := range cluster.Partitions {
		p := &partition{Partition: &cluster.Partitions[i]}
		if len(p.Replicas) == 0 {
			continue
		}
		p.shuffle = crc32.ChecksumIEEE(binary.BigEndian.AppendUint32([]byte(p.Topic), uint32(p.TopicPartition.Partition)))
		for _, id := range p.Replicas {
			if l.byID[id] == nil {
				l.byID[id] = &broker{id: id, index: -1}
			}
			b := l.byID[id]
			b.Replicas, b.Bytes, p.on = b.Replicas+1, b.Bytes+p.Bytes, append(p.on, b)
		}
		p.on[0].Leaders++
		l.partitions = append(l.partitions, p)
	}
	return l
}

// rackMates counts the replicas in a rack, besides the one on from.
func (p *partition) rackMates(from *broker, rack int) (count int) {
	for _, b := range p.on {
		if b != from && b.rack == rack {
			count++
		}
	}
	return count
}

// mayMove reports whether there is a replica to move, and its rack would be no more crowded afterwards.
func (p *partition) mayMove(from, to *broker) bool {
	return slices.Contains(p.on, from) && !slices.Contains(p.on, to) && p.rackMates(from, to.rack) <= p.rackMates(from, from.rack)
}

func (p *partition) move(from, to *broker) {
	at := slices.Index(p.on, from)
	p.on[at] = to
	from.Replicas, from.Bytes = from.Replicas-1, from.Bytes-p.Bytes
	to.Replicas, to.Bytes = to.Replicas+1, to.Bytes+p.Bytes
	if at == 0 {
		from.Leaders, to.Leaders = from.Leaders-1, to.Leaders+1
	}
}

func (p *partition) isChanged() bool {
	return !slices.EqualFunc(p.on, p.Replicas, func(b *broker, id int32) bool { return b.id == id })
}

func bySize(a, b *partition) int {
	return cmp.Or(cmp.Compare(a.Bytes, b.Bytes), cmp.Compare(a.shuffle, b.shuffle))
}

func byReplicas(a, b *broker) int {
	return cmp.Or(cmp.Compare(a.Replicas, b.Replicas), cmp.Compare(a.Bytes, b.Bytes))
}

// holdings is what the open brokers held when a step began.
type holdings struct {
	// partitions has each broker's, smallest first.
	partitions [][]*partition
	// reaches says, by broker and rack, whether any of them could go there. Often
	// none can leave its rack, and this spares a search for each broker of the others.
	reaches [][]bool
}

func (l *layout) holdings() *holdings {
	if l.bySize == nil {
		l.bySize = slices.SortedFunc(slices.Values(l.partitions), bySize)
	}
	h := &holdings{make([][]*partition, len(l.open)), make([][]bool, len(l.open))}
	for i := range h.reaches {
		h.reaches[i] = make([]bool, l.racks+1)
	}
	for _, p := range l.bySize {
		for _, b := range p.on {
			if !b.isOpen() {
				continue
			}
			h.partitions[b.index] = append(h.partitions[b.index], p)
			for rack, reached := range h.reaches[b.index] {
				h.reaches[b.index][rack] = reached || p.rackMates(b, rack) <= p.rackMates(b, b.rack)
			}
		}
	}
	return h
}

// offered returns the partitions among which to look for one that may move between two brokers.
func (h *holdings) offered(from, to *broker) []*partition {
	if !h.reaches[from.index][to.rack] {
		return nil
	}
	return h.partitions[from.index]
}

// level has the most loaded broker give to the least loaded one that can take
// from it, over and over, and reports whether any did. A pair that has failed is
// not tried again, and neither is a giver for which every pair has.
func (l *layout) level(compare func(a, b *broker) int, uneven, give func(from, to *broker) bool) (changed bool) {
	givers, failed := slices.Clone(l.open), make([][]bool, len(l.open))
	for len(givers) > 0 {
		from := slices.MaxFunc(givers, compare)
		if failed[from.index] == nil {
			failed[from.index] = make([]bool, len(l.open))
		}
		var to *broker
		for _, b := range l.open {
			if !failed[from.index][b.index] && uneven(from, b) && (to == nil || compare(b, to) < 0) {
				to = b
			}
		}
		switch {
		case to == nil:
			givers = slices.DeleteFunc(givers, func(b *broker) bool { return b == from })
		case give(from, to):
			changed = true
		default:
			failed[from.index][to.index] = true
		}
	}
	return changed
}

// plan compares the layout with the cluster that it was made from.
func (l *layout) plan(cluster Cluster, mayElect func(*partition) bool) Plan {
	plan := Plan{Before: cluster.Loads(), After: map[int32]Load{}}
	for id := range plan.Before {
		plan.After[id] = Load{}
	}
	for _, p := range l.partitions {
		replicas, leader := p.Replicas, p.Leader
		if p.isChanged() {
			replicas = make([]int32, len(p.on))
			for i, b := range p.on {
				replicas[i] = b.id
			}
			plan.Moves = append(plan.Moves, Move{p.TopicPartition, p.Replicas, replicas, p.Bytes})
			if l.countRacks(replicas) < l.countRacks(p.Replicas) {
				plan.RacksLost++
			}
		}
		// A new replica is in sync once its move is done.
		first := replicas[0]
		inSync := slices.Contains(p.ISR, first) || !slices.Contains(p.Replicas, first)
		if leader != first && inSync && p.on[0].isOpen() && mayElect(p) {
			leader, plan.Elections = first, append(plan.Elections, p.TopicPartition)
		}
		addLoad(plan.After, replicas, leader, p.Bytes)
	}
	return plan
}

func (l *layout) countRacks(replicas []int32) int {
	var racks []int
	for _, id := range replicas {
		// The rack of a broker that is not listed is unknown.
		if rack := l.byID[id].rack; rack != 0 && !slices.Contains(racks, rack) {
			racks = append(racks, rack)
		}
	}
	return len(racks)
}
