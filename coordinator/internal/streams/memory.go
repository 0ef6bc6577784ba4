package streams

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/memory"
	"github.com/klamm/klamm/coordinator/internal/streams/topology"
)

// What things weigh beside the bytes of their texts.
const (
	// heldTaskWeight is a task in the maps of its member and its group.
	heldTaskWeight = 2 * memory.HeldPartition
	// topicWeight is a topology's topic in its list and in the maps that are made from it.
	topicWeight = 4 * memory.Name
	// structWeight is a subtopology, a copartition group, or a node of a description.
	structWeight = 256
)

func (p *MemberMetadata) weight() int {
	weight := memory.Text(p.InstanceID) + memory.Text(p.RackID) + len(p.ClientID) + len(p.ProcessID)
	if p.Endpoint != nil {
		weight += memory.Name + len(p.Endpoint.Host)
	}
	for key, value := range p.Tags {
		weight += memory.Name + len(key) + len(value)
	}
	return weight
}

func (p progress) weight() (weight int) {
	for _, offsets := range [][]kmsg.TaskOffset{p.offsets, p.endOffsets} {
		for i := range offsets {
			weight += memory.Name + len(offsets[i].SubtopologyID)
		}
	}
	return weight
}

func weighAssignment(c *currentAssignment) int {
	return heldTaskWeight * (len(c.Assigned) + len(c.Revoking))
}

func weighTopology(t *topology.Topology) int {
	weight := len(t.Encode())
	for _, s := range t.Subtopologies {
		weight += structWeight*(2+len(s.CopartitionGroups)) + topicWeight*(len(s.SourceTopics)+len(s.RepartitionSinkTopics))
		for _, topics := range [][]kmsg.TopicInfo{s.StateChangelogTopics, s.RepartitionSourceTopics} {
			for _, topic := range topics {
				weight += topicWeight + memory.Name*len(topic.Configs)
			}
		}
	}
	return weight
}

func weighDescription(d *kmsg.TopologyDescription) (weight int) {
	for _, node := range nodesOf(d) {
		weight += structWeight + len(node.Name) + memory.Text(node.SinkTopic) + memory.Names(node.SourceTopics) + memory.Names(node.Stores) + memory.Names(node.Successors)
	}
	for _, s := range d.Subtopologies {
		weight += memory.Name + len(s.SubtopologyID)
	}
	return weight
}
