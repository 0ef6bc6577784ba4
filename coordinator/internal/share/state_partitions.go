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

// StatePartitions lists the partitions in which the group has state. That state lies
// in other shards, so a change takes three steps: a plan writes down what is meant,
// the caller sends its commands, and [Group.RecordResults] writes down what came of
// them. Whatever step fails, no state exists that the list lacks.
type StatePartitions struct {
	// Initializing partitions may have a state, and Initialized ones do.
	Initializing, Initialized assign.Set
	// Deleting topics may have lost theirs.
	Deleting []protocol.UUID
}

// without returns a copy that leaves some topics out.
func (l StatePartitions) without(drop func(protocol.UUID) bool) StatePartitions {
	dropPartition := func(p assign.Partition) bool { return drop(p.Topic) }
	return StatePartitions{
		Initializing: slices.DeleteFunc(slices.Clone(l.Initializing), dropPartition),
		Initialized:  slices.DeleteFunc(slices.Clone(l.Initialized), dropPartition),
		Deleting:     slices.DeleteFunc(slices.Clone(l.Deleting), drop),
	}
}

// live returns a copy without the topics that have been deleted, whose state goes by itself.
func (l StatePartitions) live(metadata view.Metadata) StatePartitions {
	return l.without(func(id protocol.UUID) bool {
		_, exists := metadata.TopicByID(id)
		return !exists
	})
}

func (l StatePartitions) topics() map[protocol.UUID]bool {
	topics := map[protocol.UUID]bool{}
	for _, p := range slices.Concat(l.Initializing, l.Initialized) {
		topics[p.Topic] = true
	}
	for _, id := range l.Deleting {
		topics[id] = true
	}
	return topics
}

func (g *Group) writeStatePartitions(next StatePartitions) error {
	metadata := g.Broker.Metadata()
	next.Initialized = assign.NewSet(next.Initialized)
	next.Initializing = slices.DeleteFunc(assign.NewSet(next.Initializing), next.Initialized.Has)
	if value := next.encode(metadata); !bytes.Equal(value, g.states.encode(metadata)) {
		g.Add(record.ShareGroupStatePartitions, value)
	}
	return g.Flush()
}

// HasState reports whether the group may have state in any partition.
func (g *Group) HasState() bool { return len(g.states.live(g.Broker.Metadata()).topics()) > 0 }

// Partitions returns those in which the group has state.
func (g *Group) Partitions() []sharestate.Key {
	var keys []sharestate.Key
	for _, p := range g.states.live(g.Broker.Metadata()).Initialized {
		keys = append(keys, g.key(p))
	}
	return keys
}

func (g *Group) key(p assign.Partition) sharestate.Key {
	return sharestate.Key{Group: g.ID, TopicID: p.Topic, Partition: p.Index}
}

// uninitialized returns the subscribed partitions that cannot be assigned yet.
func (g *Group) uninitialized(metadata view.Metadata) (partitions []assign.Partition) {
	for name := range g.Topics {
		topic, _ := metadata.Topic(name)
		for index := range topic.Partitions {
			if p := (assign.Partition{Topic: topic.ID, Index: index}); !g.states.Initialized.Has(p) {
				partitions = append(partitions, p)
			}
		}
	}
	return partitions
}

// hasUnassigned reports whether a subscribed partition has got its state since the assignor ran.
func (g *Group) hasUnassigned(metadata view.Metadata) bool {
	assigned := map[assign.Partition]bool{}
	for id := range g.Members {
		for _, p := range g.Target(id) {
			assigned[p] = true
		}
	}
	return slices.ContainsFunc(g.states.Initialized, func(p assign.Partition) bool {
		topic, exists := metadata.TopicByID(p.Topic)
		return exists && g.IsSubscribedTo(topic.Name) && !assigned[p]
	})
}

// PlanSubscribed plans a state for each subscribed partition that has none. A
// deletion that was left half done is finished first.
//
// share.auto.offset.reset applies to a topic that is new to the group. A partition
// that is added later starts at 0, or the group would skip what is written to it
// before a member's first fetch.
func (g *Group) PlanSubscribed() ([]sharestate.Command, error) {
	metadata := g.Broker.Metadata()
	next := g.states.live(metadata)
	commands := g.deletions(metadata, next.Deleting)
	begun := StatePartitions{Initialized: next.Initialized}.topics()
	for _, p := range g.uninitialized(metadata) {
		if slices.Contains(next.Deleting, p.Topic) {
			continue
		}
		command := sharestate.Command{Operation: sharestate.Create, Key: g.key(p), Progress: sharestate.Progress{StateEpoch: g.Epoch()}}
		if begun[p.Topic] {
			command.Operation, command.StartOffset = sharestate.Reset, 0
		}
		next.Initializing, commands = append(next.Initializing, p), append(commands, command)
	}
	return commands, g.writeStatePartitions(next)
}

// PlanReset gives commands of [sharestate.Reset] a state epoch of their own,
// which fences every leader that has read the state before.
func (g *Group) PlanReset(resets []sharestate.Command) error {
	if !g.IsEmpty() {
		return g.errNotEmpty()
	}
	if len(resets) == 0 {
		return nil
	}
	next := g.states.live(g.Broker.Metadata())
	for i := range resets {
		reset := &resets[i]
		reset.StateEpoch = g.Epoch() + 1
		next.Initializing = append(next.Initializing, assign.Partition{Topic: reset.TopicID, Index: reset.Partition})
		if slices.Contains(next.Deleting, reset.TopicID) {
			return protocol.Errorf(kerr.InvalidRequest, "deleting the group's offsets in topic %s failed half way; delete them again first", reset.TopicID)
		}
	}
	g.AddNextEpoch(g.MetadataHash())
	g.AddTargetEpoch(g.Epoch()+1, 0)
	return g.writeStatePartitions(next)
}

// PlanDeletion plans to delete the state in those of the group's topics that are wanted.
func (g *Group) PlanDeletion(wanted func(protocol.UUID) bool) ([]sharestate.Command, error) {
	if !g.IsEmpty() {
		return nil, g.errNotEmpty()
	}
	metadata := g.Broker.Metadata()
	live := g.states.live(metadata)
	var doomed []protocol.UUID
	for id := range live.topics() {
		if wanted(id) {
			doomed = append(doomed, id)
		}
	}
	next := live.without(wanted)
	next.Deleting = append(next.Deleting, doomed...)
	return g.deletions(metadata, doomed), g.writeStatePartitions(next)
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
	return protocol.Errorf(kerr.NonEmptyGroup, "group %q still has members", g.ID)
}

// RecordResults writes down what came of a plan's commands.
func (g *Group) RecordResults(commands []sharestate.Command, results []sharestate.Result) error {
	next := g.states.live(g.Broker.Metadata())
	failed, deleted := map[protocol.UUID]bool{}, map[protocol.UUID]bool{}
	for i, c := range commands {
		failed[c.TopicID] = failed[c.TopicID] || results[i].Err != nil
	}
	for i, c := range commands {
		switch {
		case c.Operation == sharestate.Delete:
			deleted[c.TopicID] = !failed[c.TopicID]
		case c.Operation == sharestate.Create && failed[c.TopicID]:
			// A new topic is initialized as a whole, or the rest would pass for added partitions.
		case results[i].Err == nil:
			next.Initialized = append(next.Initialized, assign.Partition{Topic: c.TopicID, Index: c.Partition})
		}
	}
	next.Deleting = slices.DeleteFunc(next.Deleting, func(id protocol.UUID) bool { return deleted[id] })
	return g.writeStatePartitions(next)
}
