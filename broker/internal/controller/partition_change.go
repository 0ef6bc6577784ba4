package controller

import (
	"slices"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// A partition's replicas are trusted in four degrees:
//
//   - The ISR holds every committed record, and keeps up with the leader.
//   - The ELR holds every committed record too. Its members left an ISR that was
//     below min.insync.replicas, and nothing commits until it is back at that size.
//   - The last known ELR held every committed record, and then restarted without
//     a clean shutdown. While there is no leader, the latest one heads this list.
//   - The former ISR held every committed record until the ISR was large enough to
//     commit without it. Brokers that die together are fenced one by one, so its
//     members may well have missed nothing.
//
// A leader comes from the ISR, or failing that from the ELR. If both are empty, it
// is the one with the longest log in the other two.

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
	// voidsFetches raises the leader epoch, lest a fetch that a replica sent before it was emptied put it in the ISR.
	voidsFetches bool
	// mayHaveLost says that the change gives up on a replica that held all committed records.
	mayHaveLost bool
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
	key := partitionKey{topic.ID, index}
	d.elect(key, &next)
	next.forgetEligibleAt(minISR)
	if next.Equal(old) && !next.voidsProposals {
		return old
	}

	// The former ISR is nothing to a leader, so a change to that alone leaves its proposals valid.
	rest := next.Partition
	if rest.FormerISR = old.FormerISR; !rest.Equal(old) || next.voidsProposals {
		next.PartitionEpoch++
	}
	// A change to the ISR alone leaves the leader epoch, so followers keep their
	// place. Dropping a replica raises it, which fences that replica's fetches.
	if next.Leader != old.Leader || !containsAll(next.Replicas, old.Replicas) || next.voidsFetches {
		next.LeaderEpoch++
	}
	if next.mayHaveLost {
		d.losses = append(d.losses, next.name.String())
	}
	record := &metadata.PartitionRecord{TopicID: topic.ID, Index: index, Partition: next.Partition}
	d.records = append(d.records, record)
	d.changed[key] = &record.Partition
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
	intact := without(p.Replicas, p.wiped...)
	p.FormerISR = filterFormer(p.FormerISR, func(broker int32) bool { return slices.Contains(intact, broker) })
	if len(p.ISR)+len(p.ELR)+len(p.LastKnownELR) == 0 {
		// The only complete log is gone. An empty one that led would truncate
		// the rest, so a replica that merely lagged goes before it.
		if p.LastKnownELR = union(brokersOf(p.FormerISR), intact...); p.LastKnownELR == nil {
			p.LastKnownELR = p.Replicas
		}
		p.FormerISR, p.mayHaveLost = nil, true
	}
	p.forgetEligibleAt(minISR)
}

// forgetEligibleAt moves the members of both lists to the former ISR, once the ISR
// is large enough to commit records that they lack.
func (p *draft) forgetEligibleAt(minISR int) {
	if len(p.ISR) >= max(1, min(minISR, len(p.Replicas))) {
		p.FormerISR = slices.Concat(asFormer(union(p.ELR, p.LastKnownELR...)), p.FormerISR)
		p.ELR, p.LastKnownELR = nil, nil
	}
	p.LastKnownELR = without(p.LastKnownELR, p.ISR...)
	p.FormerISR = filterFormer(p.FormerISR, func(broker int32) bool { return !slices.Contains(p.ISR, broker) })
}

func (d *decision) isLive(p *draft, broker int32) bool {
	return d.Image.Broker(broker).Active() && !slices.Contains(p.Offline, broker)
}

// elect sets the leader.
func (d *decision) elect(key partitionKey, p *draft) {
	live := func(broker int32) bool { return d.isLive(p, broker) }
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
		return
	}

	// With nobody to trust, the longest log leads whatever the topic's settings say.
	if len(trusted) == 0 && d.electLongestLog(key, p) {
		return
	}
	leader, ok := first(slices.Concat(p.LastKnownELR, brokersOf(p.FormerISR), p.Replicas), live)
	if !ok || p.election != unclean {
		p.Leader = metadata.NoLeader
		return
	}
	// What the other replicas hold beyond this one is given up, and must never win an election.
	p.Leader, p.ISR, p.ELR, p.LastKnownELR, p.FormerISR = leader, []int32{leader}, nil, nil, nil
	p.mayHaveLost = true
}
