package streams

import (
	"cmp"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/streams/sticky"
	"github.com/klamm/klamm/coordinator/internal/streams/task"
)

// Describe returns the group as StreamsGroupDescribe shows it.
func (g *Group) Describe(withDescription bool) kmsg.StreamsGroupDescribeResponseGroup {
	described := kmsg.NewStreamsGroupDescribeResponseGroup()
	described.Group, described.State, described.AssignorName = g.ID, g.state(), new(sticky.Name)
	described.Epoch, described.AssignmentEpoch = g.Epoch(), g.TargetEpoch()
	if g.topology != nil {
		described.Topology = g.describeTopology()
	}
	if withDescription {
		described.TopologyDescription, described.TopologyDescriptionStatus = g.description.show()
	}
	for _, m := range g.SortedMembers() {
		entry := kmsg.StreamsGroupDescribeResponseGroupMember{
			MemberID: m.ID, MemberEpoch: m.Epoch, InstanceID: m.InstanceID, RackID: m.RackID, ClientID: m.ClientID, ClientHost: m.ClientHost,
			TopologyEpoch: m.TopologyEpoch, ProcessID: m.ProcessID, UserEndpoint: (*kmsg.StreamsGroupDescribeResponseGroupMemberUserEndpoint)(m.Endpoint),
			TaskOffsets: m.progress.offsets, TaskEndOffsets: m.progress.endOffsets,
			Assignment: describeTasks(TasksOf(m.Assigned)), TargetAssignment: describeTasks(g.Target(m.ID)),
		}
		for _, key := range slices.Sorted(maps.Keys(m.Tags)) {
			entry.ClientTags = append(entry.ClientTags, kmsg.StreamsGroupDescribeResponseGroupMemberClientTag{Key: key, Value: m.Tags[key]})
		}
		described.Members = append(described.Members, entry)
	}
	return described
}

func describeTasks(sorted []task.Task) kmsg.StreamsAssignment {
	lists := task.List(sorted)
	return kmsg.StreamsAssignment{ActiveTasks: lists[task.Active], StandbyTasks: lists[task.Standby], WarmupTasks: lists[task.Warmup]}
}

// describeTopology gives the internal topics their real counts once the group is ready, and until then those that were asked for.
func (g *Group) describeTopology() *kmsg.StreamsGroupDescribeResponseGroupTopology {
	ready := g.isValidated() && g.isReady()
	internal := func(topics []kmsg.TopicInfo) []kmsg.TopicInfo {
		topics = slices.SortedFunc(slices.Values(topics), func(a, b kmsg.TopicInfo) int { return cmp.Compare(a.Topic, b.Topic) })
		for i := 0; ready && i < len(topics); i++ {
			topics[i].NumPartitions = g.configured.InternalTopics[topics[i].Topic].NumPartitions
		}
		return topics
	}
	subtopologies := []kmsg.StreamsGroupDescribeResponseGroupTopologySubtopology{}
	for _, s := range g.topology.Subtopologies {
		subtopologies = append(subtopologies, kmsg.StreamsGroupDescribeResponseGroupTopologySubtopology{
			SubtopologyID: s.SubtopologyID, SourceTopics: slices.Sorted(slices.Values(s.SourceTopics)),
			RepartitionSinkTopics: slices.Sorted(slices.Values(s.RepartitionSinkTopics)),
			StateChangelogTopics:  internal(s.StateChangelogTopics), RepartitionSourceTopics: internal(s.RepartitionSourceTopics),
		})
	}
	slices.SortFunc(subtopologies, func(a, b kmsg.StreamsGroupDescribeResponseGroupTopologySubtopology) int {
		return cmp.Compare(a.SubtopologyID, b.SubtopologyID)
	})
	return &kmsg.StreamsGroupDescribeResponseGroupTopology{Epoch: g.topology.Epoch, Subtopologies: subtopologies}
}
