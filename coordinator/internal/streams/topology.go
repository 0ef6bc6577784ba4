package streams

import (
	"bytes"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/internal/streams/topology"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/protocol"
)

// configuredTopology is what came of holding the topology against the topics that have a hash.
type configuredTopology struct {
	*topology.Configured
	err          error
	metadataHash int64
}

func partitionsIn(metadata view.Metadata) topology.Partitions {
	return func(name string) int32 {
		topic, _ := metadata.Topic(name)
		return topic.Partitions
	}
}

// AddTopology adds the record of the topology that a group's first member has brought, if it can serve.
func (g *Group) AddTopology(sent *kmsg.StreamsGroupHeartbeatRequestTopology) error {
	brought := topology.New(sent)
	if _, err := brought.Configure(partitionsIn(g.Broker.Metadata())); err != nil {
		return err
	}
	if err := g.CheckMemory(weighTopology(brought), false); err != nil {
		return err
	}
	g.Add(record.StreamsGroupTopology, brought.Encode())
	return nil
}

// acceptTopology holds what a joining member has sent against the group's topology.
// One of an earlier epoch passes, and its member is told that it is stale.
func (g *Group) acceptTopology(sent *kmsg.StreamsGroupHeartbeatRequestTopology) error {
	switch {
	case g.topology == nil && sent == nil:
		return protocol.Errorf(kerr.FencedMemberEpoch, "group %q has no topology; the member must join again", g.ID)
	case g.topology == nil:
		if err := g.AddTopology(sent); err != nil {
			return err
		}
		return g.Flush()
	case sent == nil, sent.Epoch < g.topology.Epoch, bytes.Equal(topology.New(sent).Encode(), g.topology.Encode()):
		return nil
	}
	return protocol.Errorf(kerr.InvalidRequest, "group %q has another topology, and that of a streams group cannot be updated; use another application.id, or delete the group", g.ID)
}

// configure brings g.configured up to date with the cluster's topics. The group must have a topology.
func (g *Group) configure() error {
	if metadata := g.Broker.Metadata(); !g.IsChecked(metadata) {
		hash := modern.HashTopics(metadata, g.Topics)
		if c := &g.configured; c.Configured == nil || hash != c.metadataHash {
			c.metadataHash = hash
			c.Configured, c.err = g.topology.Configure(partitionsIn(metadata))
		}
		g.MarkChecked(metadata)
	}
	return g.configured.err
}

// isReady reports whether the topology has all its topics at this moment.
func (g *Group) isReady() bool {
	return g.topology != nil && g.configure() == nil && g.configured.Obstacle == nil
}

// Obstacle returns what keeps the group's tasks from running at this moment, or nil.
func (g *Group) Obstacle() *protocol.StreamsObstacle {
	if g.topology == nil || g.configure() != nil || g.configured.Obstacle == nil {
		return nil
	}
	status := g.configured.Obstacle
	return &protocol.StreamsObstacle{Status: protocol.StreamsStatus(status.StatusCode), Detail: status.StatusDetail, Topics: slices.Collect(maps.Keys(g.Topics))}
}

// setTopology takes in the topology's record, or with nil its tombstone.
func (g *Group) setTopology(next *topology.Topology) {
	if g.topology != nil {
		g.Memory().Add(-g.topology.weight)
	}
	g.topology, g.configured = nil, configuredTopology{}
	clear(g.Topics)
	g.MarkUnchecked()
	if next == nil {
		return
	}
	g.topology = &storedTopology{Topology: next, weight: weighTopology(next), inputs: map[string][]string{}, readers: map[string]string{}}
	g.Memory().Add(g.topology.weight)
	for i := range next.Subtopologies {
		s := &next.Subtopologies[i]
		inputs := topology.Inputs(s)
		g.topology.inputs[s.SubtopologyID] = inputs
		g.Topics.Add(+1, inputs...)
		for _, topic := range inputs {
			g.topology.readers[topic] = s.SubtopologyID
		}
		for _, topic := range s.StateChangelogTopics {
			g.Topics.Add(+1, topic.Topic)
		}
	}
}
