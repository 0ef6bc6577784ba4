package streams

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// A topology's description (KIP-1331) is its graph of processors, for tools to show. It is kept
// in memory only, as by the plugin that Kafka ships. A new coordinator asks a member for it again.

// The wait before another member is asked doubles between these bounds.
const (
	firstAskDelay   = 30 * time.Second
	longestAskDelay = time.Hour
)

// The types of a description's nodes.
const (
	sourceNode int8 = iota + 1
	processorNode
	sinkNode
)

// The statuses of a description that was asked for.
const (
	notStored int8 = 1
	available int8 = 3
)

type description struct {
	stored   *kmsg.TopologyDescription
	weight   int
	askedAt  time.Time
	askDelay time.Duration
}

func (d *description) show() (_ *kmsg.StreamsGroupDescribeResponseGroupTopologyDescription, status int8) {
	if d.stored == nil {
		return nil, notStored
	}
	return (*kmsg.StreamsGroupDescribeResponseGroupTopologyDescription)(d.stored), available
}

func keepsDescriptions(settings view.Settings) bool {
	return setting.GroupStreamsTopologyDescriptionPluginClass.Get(settings) != ""
}

// askForDescription reports whether it is time to ask a member for the description.
func (g *Group) askForDescription() bool {
	d := &g.description
	if d.stored != nil || !keepsDescriptions(g.Broker.Settings()) || time.Since(d.askedAt) < d.askDelay {
		return false
	}
	d.askedAt, d.askDelay = time.Now(), min(max(2*d.askDelay, firstAskDelay), longestAskDelay)
	return true
}

// CheckDescriptionUpdate refuses a request that no group could accept. It needs no lock.
func CheckDescriptionUpdate(request *kmsg.StreamsGroupTopologyDescriptionUpdateRequest, settings view.Settings) error {
	if !keepsDescriptions(settings) {
		return protocol.Errorf(kerr.UnsupportedVersion, "topologies' descriptions are kept only if %s is set", setting.GroupStreamsTopologyDescriptionPluginClass)
	}
	if isBlank(&request.MemberID) || isBlank(&request.Group) {
		return protocol.Errorf(kerr.InvalidRequest, "the member id or the group id is empty")
	}
	return nil
}

// UpdateDescription serves StreamsGroupTopologyDescriptionUpdate.
func (g *Group) UpdateDescription(request *kmsg.StreamsGroupTopologyDescriptionUpdateRequest) error {
	if _, err := g.Find(request.MemberID, nil); err != nil {
		return err
	}
	if g.topology == nil || request.TopologyEpoch != g.topology.Epoch {
		return protocol.Errorf(kerr.InvalidRequest, "the group's topology does not have epoch %d", request.TopologyEpoch)
	}
	next := copyDescription(&request.TopologyDescription)
	for _, node := range nodesOf(next) {
		if node.NodeType < sourceNode || node.NodeType > sinkNode {
			return protocol.Errorf(kerr.InvalidRequest, "node %.250q has the unknown type %d", node.Name, node.NodeType)
		}
	}
	for _, store := range next.GlobalStores {
		if store.Source.NodeType != sourceNode || store.Processor.NodeType != processorNode {
			return protocol.Errorf(kerr.InvalidRequest, "a global store must have one source and one processor")
		}
	}
	weight := weighDescription(next)
	if err := g.CheckMemory(weight-g.description.weight, false); err != nil {
		return protocol.Errorf(kerr.StreamsTopologyDescriptionUpdateFailed, "%s", *protocol.ErrorMessage(err))
	}
	g.Memory().Add(weight - g.description.weight)
	g.description.stored, g.description.weight = next, weight
	return nil
}

// copyDescription keeps of each node what its type has, and nothing of the request's frame.
func copyDescription(sent *kmsg.TopologyDescription) *kmsg.TopologyDescription {
	copyNode := func(node kmsg.TopologyDescriptionNode) kmsg.TopologyDescriptionNode {
		kept := kmsg.TopologyDescriptionNode{Name: node.Name, NodeType: node.NodeType, Successors: slices.Clone(node.Successors)}
		switch node.NodeType {
		case sourceNode:
			kept.SourceTopics = slices.Clone(node.SourceTopics)
		case processorNode:
			kept.Stores = slices.Clone(node.Stores)
		case sinkNode:
			kept.SinkTopic = node.SinkTopic
		}
		return kept
	}
	kept := &kmsg.TopologyDescription{}
	for _, s := range sent.Subtopologies {
		subtopology := kmsg.TopologyDescriptionSubtopology{SubtopologyID: s.SubtopologyID}
		for _, node := range s.Nodes {
			subtopology.Nodes = append(subtopology.Nodes, copyNode(node))
		}
		kept.Subtopologies = append(kept.Subtopologies, subtopology)
	}
	for _, store := range sent.GlobalStores {
		kept.GlobalStores = append(kept.GlobalStores, kmsg.TopologyDescriptionGlobalStore{Source: copyNode(store.Source), Processor: copyNode(store.Processor)})
	}
	return kept
}

func nodesOf(d *kmsg.TopologyDescription) (nodes []kmsg.TopologyDescriptionNode) {
	for _, s := range d.Subtopologies {
		nodes = append(nodes, s.Nodes...)
	}
	for _, store := range d.GlobalStores {
		nodes = append(nodes, store.Source, store.Processor)
	}
	return nodes
}
