package controller

import (
	"slices"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// A partition's replicas are trusted in three degrees:
//
//   - The ISR holds every committed record, and keeps up with the leader.
//   - The ELR holds every committed record too. Its members left an ISR that was
//     below min.insync.replicas, and nothing commits until it is back at that size.
//   - The last known ELR held every committed record, and then restarted without
//     a clean shutdown. While there is no leader, the latest one heads this list.
//
// A leader comes from the first of these that is not empty; from the last, it is
// the one with the longest log.

// election says how far a change may go in choosing a leader.
type election int8

const (
	// whenNeeded keeps the leader if it can, and is unclean only if the topic allows it.
	whenNeeded election = iota
	// preferred moves leadership to the first replica if that one is in sync.
	preferred
	// unclean takes any live replica before it leaves the partition without a leader.
	unclean
)

// draft is the next state of a partition while it is worked out. Its lists are
// shared with the image: replace them, never write to them.
type draft struct {
	metadata.Partition
	name     protocol.TopicPartition
	election election
	// doubted lists the replicas that may have lost records; wiped, those of them that lost all.
	doubted, wiped []int32
	// voidsProposals raises the partition epoch even if nothing else changes.
	voidsProposals bool
}

// change lets edit alter a partition, draws the consequences (the end of a
// reassignment, the ELR, the leader, the epochs) and records the outcome unless
// nothing differs. With a nil edit it only looks for consequences.
func (d *decision) change(topic *metadata.Topic, index int32, edit func(*draft)) *metadata.Partition {
	old, policy := d.partition(topic, index), d.policy(topic)
	next := draft{Partition: *old, name: protocol.TopicPartition{Topic: topic.Name, Partition: index}}
	if edit != nil {
		edit(&next)
	}
	if policy.allowUnclean && next.election == whenNeeded {
		next.election = unclean
	}

	next.finishReassignment(policy.minISR(&next.Partition))
	// The end of a reassignment can change the default.
	minISR := policy.minISR(&next.Partition)
	next.updateEligible(old, minISR)
	inSync := next.elect(func(broker int32) bool {
		return d.Image.Broker(broker).Active() && !slices.Contains(next.Offline, broker)
	}, func() (int32, bool) { return d.longestLog(partitionKey{topic.ID, index}, &next) })
	next.forgetEligibleAt(minISR)
	if next.Equal(old) && !next.voidsProposals {
		return old
	}

	// A change to the ISR alone leaves the leader epoch, so followers keep their
	// place. Dropping a replica raises it, which fences that replica's fetches.
	next.PartitionEpoch++
	if next.Leader != old.Leader || !containsAll(next.Replicas, old.Replicas) {
		next.LeaderEpoch++
	}
	if !inSync {
		d.uncleanElections = append(d.uncleanElections, next.name.String())
	}
	record := &metadata.PartitionRecord{TopicID: topic.ID, Index: index, Partition: next.Partition}
	d.records = append(d.records, record)
	d.changed[partitionKey{topic.ID, index}] = &record.Partition
	return &record.Partition
}

// doubt takes away all trust in a replica's log.
func (p *draft) doubt(broker int32) {
	p.ISR = without(p.ISR, broker)
	p.doubted = append(p.doubted, broker)
}

// updateEligible moves the replicas that have left the ISR down a degree.
func (p *draft) updateEligible(old *metadata.Partition, minISR int) {
	p.Offline = within(p.Offline, p.Replicas)
	complete := within(without(union(old.ELR, old.ISR...), p.ISR...), p.Replicas)
	p.ELR = without(complete, p.doubted...)

	lastKnown := union(old.LastKnownELR, within(complete, p.doubted)...)
	if len(p.ISR) == 0 && old.Leader != metadata.NoLeader {
		// Every other log was a copy of the leader's, so only a loss makes one longer.
		lastKnown = union([]int32{old.Leader}, lastKnown...)
	}
	p.LastKnownELR = within(without(lastKnown, p.wiped...), p.Replicas)
	if len(p.ISR)+len(p.ELR)+len(p.LastKnownELR) == 0 {
		// The only complete log is gone. An empty one that led would truncate
		// the rest, so a replica that merely lagged goes before it.
		if p.LastKnownELR = without(p.Replicas, p.wiped...); p.LastKnownELR == nil {
			p.LastKnownELR = p.Replicas
		}
	}
	p.forgetEligibleAt(minISR)
}

// forgetEligibleAt empties both lists once the ISR is large enough to commit
// records that their members lack.
func (p *draft) forgetEligibleAt(minISR int) {
	if len(p.ISR) >= max(1, min(minISR, len(p.Replicas))) {
		p.ELR, p.LastKnownELR = nil, nil
	}
	p.LastKnownELR = without(p.LastKnownELR, p.ISR...)
}

// elect sets the leader, and reports false if it took one that may lack committed records.
func (p *draft) elect(live func(broker int32) bool, longest func() (int32, bool)) (inSync bool) {
	trusted := p.ISR
	if len(trusted) == 0 {
		trusted = p.ELR
	}
	order := union([]int32{p.Leader}, p.Replicas...)
	if p.election == preferred {
		order = union(p.Replicas[:1], order...)
	}
	if leader, ok := first(within(order, trusted), live); ok {
		p.Leader = leader
		if len(p.ISR) == 0 {
			p.ISR, p.ELR = []int32{leader}, without(p.ELR, leader)
		}
		return true
	}

	// With nobody to trust, as after every broker was killed at once, the longest
	// log leads whatever the topic's settings say. The others stay on the list, since
	// it may yet lose what it has before they have copied it.
	if len(trusted) == 0 {
		if leader, known := longest(); known && live(leader) {
			p.Leader, p.ISR = leader, []int32{leader}
			return false
		}
	}
	leader, ok := first(union(p.LastKnownELR, p.Replicas...), live)
	if !ok || p.election != unclean {
		p.Leader = metadata.NoLeader
		return true
	}
	p.Leader, p.ISR, p.ELR, p.LastKnownELR = leader, []int32{leader}, nil, nil
	return false
}
