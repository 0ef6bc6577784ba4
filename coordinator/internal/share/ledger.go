package share

import (
	"bytes"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/sharestate"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/protocol"
)

// ledger lists the partitions in which the group has state. That state lies in
// other shards, so a change takes three steps: a plan writes down what is
// meant, the caller sends its commands, and [Group.Settle] writes down what
// came of them. Whatever step fails, no state exists that the ledger lacks.
type ledger struct {
	// pending partitions may have a state, and ready ones do.
	pending, ready assign.Set
	// deleting topics may have lost theirs.
	deleting []protocol.UUID
}

// without returns a copy that leaves some topics out.
func (l ledger) without(drop func(protocol.UUID) bool) ledger {
	dropPartition := func(p assign.Partition) bool { return drop(p.Topic) }
	return ledger{
		pending:  slices.DeleteFunc(slices.Clone(l.pending), dropPartition),
		ready:    slices.DeleteFunc(slices.Clone(l.ready), dropPartition),
		deleting: slices.DeleteFunc(slices.Clone(l.deleting), drop),
	}
}

// live returns a copy without the topics that have been deleted, whose state goes by itself.
func (l ledger) live(metadata view.Metadata) ledger {
	return l.without(func(id protocol.UUID) bool {
		_, exists := metadata.TopicByID(id)
		return !exists
	})
}

func (l ledger) topics() map[protocol.UUID]bool {
	topics := map[protocol.UUID]bool{}
	for _, p := range slices.Concat(l.pending, l.ready) {
		topics[p.Topic] = true
	}
	for _, id := range l.deleting {
		topics[id] = true
	}
	return topics
}

func (g *Group) writeLedger(next ledger) error {
	metadata := g.broker.Metadata()
	next.ready = assign.NewSet(next.ready)
	next.pending = slices.DeleteFunc(assign.NewSet(next.pending), next.ready.Has)
	if value := next.encode(metadata); !bytes.Equal(value, g.ledger.encode(metadata)) {
		g.add(record.ShareGroupStatePartitions, value)
	}
	return g.flush()
}

// HasState reports whether the group may have state in any partition.
func (g *Group) HasState() bool { return len(g.ledger.live(g.broker.Metadata()).topics()) > 0 }

// Partitions returns those in which the group has state.
func (g *Group) Partitions() []sharestate.Key {
	var keys []sharestate.Key
	for _, p := range g.ledger.live(g.broker.Metadata()).ready {
		keys = append(keys, g.key(p))
	}
	return keys
}

func (g *Group) key(p assign.Partition) sharestate.Key {
	return sharestate.Key{Group: g.id, TopicID: p.Topic, Partition: p.Index}
}

// unready returns the subscribed partitions that cannot be dealt out yet.
func (g *Group) unready(metadata view.Metadata) (partitions []assign.Partition) {
	for name := range g.subscriptions(nil) {
		topic, _ := metadata.Topic(name)
		for index := range topic.Partitions {
			if p := (assign.Partition{Topic: topic.ID, Index: index}); !g.ledger.ready.Has(p) {
				partitions = append(partitions, p)
			}
		}
	}
	return partitions
}

// PlanSubscribed plans a state for each subscribed partition that has none. A
// deletion that was left half done is finished first.
//
// share.auto.offset.reset applies to a topic that is new to the group. A partition
// that is added later starts at 0, or the group would skip what is written to it
// before a member's first fetch.
func (g *Group) PlanSubscribed() ([]sharestate.Command, error) {
	metadata := g.broker.Metadata()
	next := g.ledger.live(metadata)
	commands := g.deletions(metadata, next.deleting)
	begun := ledger{ready: next.ready}.topics()
	for _, p := range g.unready(metadata) {
		if slices.Contains(next.deleting, p.Topic) {
			continue
		}
		command := sharestate.Command{Operation: sharestate.Create, Key: g.key(p), Progress: sharestate.Progress{StateEpoch: g.epoch}}
		if begun[p.Topic] {
			command.Operation, command.StartOffset = sharestate.Reset, 0
		}
		next.pending, commands = append(next.pending, p), append(commands, command)
	}
	return commands, g.writeLedger(next)
}

// PlanReset gives commands of [sharestate.Reset] a state epoch of their own,
// which fences every leader that has read the state before.
func (g *Group) PlanReset(resets []sharestate.Command) error {
	if !g.IsEmpty() {
		return g.errNotEmpty()
	}
	next := g.ledger.live(g.broker.Metadata())
	for i := range resets {
		reset := &resets[i]
		reset.StateEpoch = g.epoch + 1
		next.pending = append(next.pending, assign.Partition{Topic: reset.TopicID, Index: reset.Partition})
		if slices.Contains(next.deleting, reset.TopicID) {
			return protocol.Errorf(kerr.InvalidRequest, "deleting the group's offsets in topic %s failed half way; delete them again first", reset.TopicID)
		}
	}
	g.addEpoch(g.fingerprint)
	g.addTargetEpoch(g.epoch+1, 0)
	return g.writeLedger(next)
}

// PlanDeletion plans to delete the state in those of the group's topics that are wanted.
func (g *Group) PlanDeletion(wanted func(protocol.UUID) bool) ([]sharestate.Command, error) {
	if !g.IsEmpty() {
		return nil, g.errNotEmpty()
	}
	metadata := g.broker.Metadata()
	live := g.ledger.live(metadata)
	var doomed []protocol.UUID
	for id := range live.topics() {
		if wanted(id) {
			doomed = append(doomed, id)
		}
	}
	next := live.without(wanted)
	next.deleting = append(next.deleting, doomed...)
	return g.deletions(metadata, doomed), g.writeLedger(next)
}

func (g *Group) deletions(metadata view.Metadata, topics []protocol.UUID) (commands []sharestate.Command) {
	for _, id := range topics {
		topic, _ := metadata.TopicByID(id)
		for index := range topic.Partitions {
			commands = append(commands, sharestate.Command{Operation: sharestate.Delete, Key: g.key(assign.Partition{Topic: id, Index: index})})
		}
	}
	return commands
}

func (g *Group) errNotEmpty() error {
	return protocol.Errorf(kerr.NonEmptyGroup, "group %q still has members", g.id)
}

// Settle writes down what came of a plan's commands.
func (g *Group) Settle(commands []sharestate.Command, results []sharestate.Result) error {
	next := g.ledger.live(g.broker.Metadata())
	readyBefore := len(next.ready)
	failed, deleted := map[protocol.UUID]bool{}, map[protocol.UUID]bool{}
	for i, c := range commands {
		failed[c.TopicID] = failed[c.TopicID] || results[i].Err != nil
	}
	for i, c := range commands {
		switch {
		case c.Operation == sharestate.Delete:
			deleted[c.TopicID] = !failed[c.TopicID]
		case c.Operation == sharestate.Create && failed[c.TopicID]:
			// A new topic becomes ready as a whole, or the rest would pass for added partitions.
		case results[i].Err == nil:
			next.ready = append(next.ready, assign.Partition{Topic: c.TopicID, Index: c.Partition})
		}
	}
	next.deleting = slices.DeleteFunc(next.deleting, func(id protocol.UUID) bool { return deleted[id] })
	if len(next.ready) > readyBefore && !g.IsEmpty() {
		g.addEpoch(g.fingerprint)
	}
	return g.writeLedger(next)
}
