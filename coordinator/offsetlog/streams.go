package offsetlog

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/internal/streams"
	"github.com/klamm/klamm/coordinator/internal/streams/task"
	"github.com/klamm/klamm/coordinator/internal/streams/topology"
)

func streamsGroup(r *record.Reader) object {
	epoch, _, basis := streams.DecodeEpoch(r)
	return object{{"epoch", epoch}, {"validatedTopologyEpoch", basis.ValidatedTopologyEpoch}, {"assignmentConfigs", basis.AssignmentConfigs}}
}

func streamsTopology(r *record.Reader) object {
	names := func(topics []kmsg.TopicInfo) []string {
		names := []string{}
		for _, topic := range topics {
			names = append(names, topic.Topic)
		}
		return names
	}
	decoded, subtopologies := topology.Decode(r), []object{}
	for _, s := range decoded.Subtopologies {
		subtopologies = append(subtopologies, object{
			{"id", s.SubtopologyID}, {"sources", list(s.SourceTopics)}, {"repartitionSources", names(s.RepartitionSourceTopics)},
			{"repartitionSinks", list(s.RepartitionSinkTopics)}, {"changelogs", names(s.StateChangelogTopics)},
		})
	}
	return object{{"epoch", decoded.Epoch}, {"subtopologies", subtopologies}}
}

func streamsMember(r *record.Reader) object {
	m := streams.DecodeMemberMetadata(r)
	var endpoint string
	if m.Endpoint != nil {
		endpoint = fmt.Sprintf("%s:%d", m.Endpoint.Host, m.Endpoint.Port)
	}
	return object{
		{"instanceId", m.InstanceID}, {"rack", m.RackID}, {"clientId", m.ClientID}, {"host", m.ClientHost}, {"rebalanceTimeoutMs", m.RebalanceTimeoutMs},
		{"topologyEpoch", m.TopologyEpoch}, {"processId", m.ProcessID}, {"endpoint", nullIfEmpty(endpoint)}, {"tags", m.Tags},
	}
}

func streamsTarget(r *record.Reader) object {
	return object{{"assigned", byRole(streams.DecodeTarget(r))}}
}

func streamsAssignment(r *record.Reader) object {
	current := streams.DecodeCurrentAssignment(r)
	return object{
		{"epoch", current.Epoch}, {"previousEpoch", current.PreviousEpoch}, {"state", current.State},
		{"assigned", byRole(streams.TasksOf(current.Assigned))}, {"revoking", byRole(streams.TasksOf(current.Revoking))},
	}
}

// byRole lists tasks under their roles and subtopologies.
func byRole(sorted []task.Task) (roles object) {
	lists := task.List(sorted)
	for role, name := range []string{"active", "standby", "warmup"} {
		subtopologies := []object{}
		for _, ids := range lists[role] {
			subtopologies = append(subtopologies, object{{"subtopology", ids.SubtopologyID}, {"partitions", ids.Partitions}})
		}
		roles = append(roles, member{name, subtopologies})
	}
	return roles
}
