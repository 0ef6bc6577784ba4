package replica

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// A damaged replica is replaced in four steps, and a crash between any two loses nothing:
//
//  1. It goes offline, and the controller takes it out of the ISR and elects another leader.
//  2. That leader confirms that its own log is open and that it still leads.
//  3. The damaged log is set aside.
//  4. The controller notes that the replica is empty, and lets it fetch again.

const (
	// replaceTimeout bounds each request of a replacement, and replaceBackoff the pause between attempts.
	replaceTimeout, replaceBackoff = 5 * time.Second, time.Second
)

// condition is what a partition knows of its own log's soundness.
type condition struct {
	// damage is what was found in the log, or in the one that it replaces until it is in sync.
	damage atomic.Pointer[Damage]
	// setAside says that the damaged log is gone, so that a new partition can take this one's place.
	setAside atomic.Bool
}

// Damage describes a replica in whose log damage was found.
type Damage struct {
	protocol.TopicPartition
	Cause string
	Stage DamageStage
}

// DamageStage says what has become of a damaged replica.
type DamageStage string

// The stages.
const (
	// Serving is for the only in-sync copy, which goes on serving what it can.
	Serving DamageStage = "serving"
	// Offline is for a replica that waits for a sound copy to lead.
	Offline DamageStage = "offline"
	// Copying is for one that has been set aside, and is not yet back in sync.
	Copying DamageStage = "copying"
)

// Damaged lists the replicas that are damaged or are being copied anew, in no order.
func (s *Set) Damaged() (damaged []Damage) {
	for _, p := range s.Partitions() {
		if damage := p.condition.damage.Load(); damage != nil {
			damaged = append(damaged, *damage)
		}
	}
	return damaged
}

func (p *Partition) noteOffline(damage error) {
	p.condition.damage.Store(&Damage{p.id.TopicPartition, damage.Error(), Offline})
}

func (p *Partition) isAt(stage DamageStage) bool {
	damage := p.condition.damage.Load()
	return damage != nil && damage.Stage == stage
}

var errRetired = errors.New("the partition is hosted no more")

// replace sees a replica that is offline for damage through the steps above.
func (p *Partition) replace() {
	s := p.set
	var delay backoff
	for {
		var state *metadata.Partition
		err := p.await(s.running, func() (bool, error) {
			role := p.role.Load()
			if state = role.state; !role.failed() {
				return false, errRetired
			}
			otherLeads := state.Leader != metadata.NoLeader && state.Leader != s.options.NodeID
			return slices.Contains(state.Offline, s.options.NodeID) && (otherLeads || p.condition.setAside.Load()), nil
		})
		if err != nil {
			return
		}
		err = p.tryToReplace(state)
		if before := delay.last; delay.next(replaceBackoff) == replaceBackoff && before < replaceBackoff && err != nil {
			s.options.Logger.Warn().Err(err).Stringer("partition", p.id.TopicPartition).Msg("cannot replace a damaged replica; still trying")
		}
		if !sleep(s.running.Done(), delay.last) {
			return
		}
	}
}

func (p *Partition) tryToReplace(state *metadata.Partition) error {
	if !p.condition.setAside.Load() {
		if err := p.confirmLeader(state); err != nil {
			return err
		}
		if err := p.setLogAside(state.Leader); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(p.set.running, replaceTimeout)
	defer cancel()
	return p.set.options.Controller.ReplicaEmptied(ctx, p.id.TopicID, p.id.Partition, state.LeaderEpoch)
}

// confirmLeader asks a question that only a leader with an open log answers. The metadata
// may be out of date, or name a leader whose own log is about to fail.
func (p *Partition) confirmLeader(state *metadata.Partition) error {
	ctx, cancel := context.WithTimeout(p.set.running, replaceTimeout)
	defer cancel()
	request := &kmsg.OffsetForLeaderEpochRequest{Version: 4, ReplicaID: p.set.options.NodeID, Topics: []kmsg.OffsetForLeaderEpochRequestTopic{{
		Topic: p.id.Topic,
		Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{
			Partition: p.id.Partition, CurrentLeaderEpoch: state.LeaderEpoch, LeaderEpoch: state.LeaderEpoch,
		}},
	}}}
	response, err := p.set.options.Peers.Request(ctx, state.Leader, request)
	if err != nil {
		return err
	}
	for _, topic := range response.(*kmsg.OffsetForLeaderEpochResponse).Topics {
		if len(topic.Partitions) == 1 {
			return kerr.ErrorForCode(topic.Partitions[0].ErrorCode)
		}
	}
	return kerr.UnknownTopicOrPartition
}

// setLogAside takes its turn with any removal of the partition.
func (p *Partition) setLogAside(leader int32) error {
	s, done := p.set, make(chan error, 1)
	s.changing.Lock()
	if s.hosted(keyOf(p.id)) == p && s.running.Err() == nil {
		s.disks.submit(p.id, func() { done <- s.store.SetAsideDamaged(p.id) })
	} else {
		done <- errRetired
	}
	s.changing.Unlock()
	if err := <-done; err != nil {
		return err
	}
	p.condition.setAside.Store(true)
	s.options.Logger.Warn().Stringer("partition", p.id.TopicPartition).Int32("leader", leader).Str("damage", p.condition.damage.Load().Cause).
		Msg("set a damaged replica aside, and copying it anew from its leader")
	return nil
}

// successor returns the partition that is to take a state: this one or, once the controller
// knows that its damaged log is gone, a new one. The caller holds the set's changing lock.
func (p *Partition) successor(state *metadata.Partition) *Partition {
	s := p.set
	if p.isAt(Copying) && slices.Contains(state.ISR, s.options.NodeID) {
		p.condition.damage.Store(nil)
		s.options.Logger.Info().Stringer("partition", p.id.TopicPartition).Msg("a replica that was damaged is back in sync")
	}
	if !p.condition.setAside.Load() || slices.Contains(state.Offline, s.options.NodeID) {
		return p
	}
	before := p.role.Load()
	p.retireUnlessHung(kerr.NotLeaderForPartition)
	s.announce(p, before)

	next := newPartition(s, p.id)
	next.rejoining.Store(p.rejoining.Load())
	next.condition.damage.Store(&Damage{p.id.TopicPartition, p.condition.damage.Load().Cause, Copying})
	return next
}
