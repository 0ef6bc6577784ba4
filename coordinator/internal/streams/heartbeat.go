package streams

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/internal/streams/task"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// Answer is the outcome of a heartbeat.
type Answer struct {
	Response *kmsg.StreamsGroupHeartbeatResponse
	// InternalTopics holds by name the topics that the topology needs beside its
	// sources, for a member that joins or while some are missing. It must not be changed.
	InternalTopics map[string]kmsg.TopicInfo
	// Commit must be done before the response is sent. It is already if the group has been at rest.
	Commit shard.Commit
}

// MemberHeartbeat serves StreamsGroupHeartbeat.
func (g *Group) MemberHeartbeat(client view.Client, request *kmsg.StreamsGroupHeartbeatRequest) (Answer, error) {
	response := kmsg.NewPtrStreamsGroupHeartbeatResponse()
	response.MemberID, response.MemberEpoch = request.MemberID, request.MemberEpoch
	response.Status = []kmsg.StreamsGroupHeartbeatResponseStatus{}
	if request.MemberEpoch < modern.JoinEpoch {
		err := g.leave(request)
		return Answer{Response: response, Commit: g.Shard.Written()}, err
	}

	var owned ownedTasks
	if request.ActiveTasks != nil {
		owned = task.Lists{request.ActiveTasks, request.StandbyTasks, request.WarmupTasks}.Tasks()
	}
	known, err := g.identify(request, owned)
	if err != nil {
		return Answer{}, err
	}
	var before member
	if known != nil {
		before = *known
	}
	founding, settings := g.Epoch() == modern.FirstEpoch, g.Settings()
	m, err := g.step(client, request, known, owned, settings)
	if err != nil {
		return Answer{}, err
	}

	response.MemberEpoch, response.HeartbeatIntervalMillis = m.Epoch, g.HeartbeatIntervalMs(settings)
	response.TaskOffsetIntervalMillis = int32(setting.StreamsTaskOffsetIntervalMs.Get(settings))
	response.AcceptableRecoveryLag = setting.StreamsAcceptableRecoveryLag.Get(settings)
	response.Status = g.statusOf(m, request.Version, settings)
	response.TopologyDescriptionRequired = request.Version >= 1 && m.TopologyEpoch == g.topology.Epoch && g.askForDescription()

	// A member that owns other tasks than it was given may have missed the response that gave them.
	reassigned := !maps.Equal(before.Assigned, m.Assigned)
	if IsJoin(request) || reassigned || owned != nil && !slices.Equal(owned, TasksOf(m.Assigned)) {
		lists := task.List(TasksOf(m.Assigned))
		response.ActiveTasks, response.StandbyTasks, response.WarmupTasks = lists[task.Active], lists[task.Standby], lists[task.Warmup]
	}
	if !before.hasEndpointOf(&m.MemberMetadata) || reassigned && m.Endpoint != nil {
		g.endpointEpoch++
	}
	if request.EndpointInformationEpoch != g.endpointEpoch {
		response.PartitionsByUserEndpoint = g.endpoints()
	}
	if founding {
		g.endpointEpoch = 0 // Kafka counts from the group's second heartbeat
	}
	response.EndpointInformationEpoch = g.endpointEpoch

	answer := Answer{Response: response, Commit: g.Written()}
	if IsJoin(request) || g.configured.Obstacle != nil {
		answer.InternalTopics = g.configured.InternalTopics
	}
	return answer, nil
}

// identify checks that a heartbeat's sender may speak as the member. It returns that
// member, or the static member whose place it takes, or nil for a newcomer.
func (g *Group) identify(request *kmsg.StreamsGroupHeartbeatRequest, owned ownedTasks) (*member, error) {
	if !IsJoin(request) {
		m, err := g.Find(request.MemberID, request.InstanceID)
		if err != nil {
			return nil, err
		}
		return m, m.CheckEpoch(request.MemberEpoch, owned)
	}
	predecessor := g.StaticMember(request.InstanceID)
	if predecessor != nil && predecessor.Epoch != modern.StaticLeaveEpoch {
		return nil, protocol.Errorf(kerr.UnreleasedInstanceID, "member %q still holds instance id %q", predecessor.ID, *request.InstanceID)
	}
	return cmp.Or(predecessor, g.Members[request.MemberID]), g.CheckRoom(request.MemberID, request.InstanceID)
}

// step brings the group, its target and then the member up to date.
func (g *Group) step(client view.Client, request *kmsg.StreamsGroupHeartbeatRequest, known *member, owned ownedTasks, settings view.GroupSettings) (*member, error) {
	if err := g.acceptTopology(request.Topology); err != nil {
		return nil, err
	}
	if err := g.configure(); err != nil {
		return nil, err
	}
	if err := g.checkTasksExist(owned); err != nil {
		return nil, err
	}
	wasEmpty := g.IsEmpty()
	m, err := g.updateMember(client, request, known, settings)
	if err != nil {
		return nil, err
	}
	g.KeepAlive(m, settings)
	g.noteShutdown(request)
	if delay := setting.StreamsInitialRebalanceDelayMs.Get(settings); wasEmpty && delay > 0 && !g.initialDelay.Armed() {
		g.initialDelay.Reset(delay)
	}
	if !g.initialDelay.Armed() {
		if err := g.UpdateTarget(settings); err != nil {
			return nil, err
		}
	}
	return m, g.reconcile(m, owned)
}

func (g *Group) checkTasksExist(owned ownedTasks) error {
	if g.configured.Obstacle != nil {
		return nil
	}
	for _, t := range owned {
		if t.Partition < 0 || t.Partition >= g.configured.Tasks[t.Subtopology] {
			return protocol.Errorf(kerr.InvalidRequest, "the topology has no task for partition %d of subtopology %q", t.Partition, t.Subtopology)
		}
	}
	return nil
}

// noteShutdown keeps a member's request to stop the application, until the group is empty.
func (g *Group) noteShutdown(request *kmsg.StreamsGroupHeartbeatRequest) {
	if request.ShutdownApplication && !g.IsEmpty() {
		g.shutdownBy = cmp.Or(g.shutdownBy, request.MemberID)
	}
}

func (g *Group) statusOf(m *member, version int16, settings view.GroupSettings) []kmsg.StreamsGroupHeartbeatResponseStatus {
	all := []kmsg.StreamsGroupHeartbeatResponseStatus{}
	if m.TopologyEpoch < g.topology.Epoch {
		all = append(all, *protocol.StreamsStaleTopology.With("the member's topology has epoch %d, and the group's %d", m.TopologyEpoch, g.topology.Epoch))
	}
	if g.initialDelay.Armed() {
		all = append(all, *protocol.StreamsAssignmentDelayed.With("the group waits %s for more members", setting.StreamsInitialRebalanceDelayMs))
	} else if g.IsAssigning() {
		all = append(all, *protocol.StreamsAssignmentDelayed.With("the group waits %s between two assignments", setting.StreamsAssignmentIntervalMs))
	}
	if obstacle := g.configured.Obstacle; obstacle != nil {
		all = append(all, *obstacle)
	}
	if g.shutdownBy != "" {
		all = append(all, *protocol.StreamsShutdownApplication.With("member %.250q has asked the whole application to stop", g.shutdownBy))
	}
	missing := slices.DeleteFunc(setting.StreamsRackAwareAssignmentTags.Get(settings), func(tag string) bool {
		_, given := m.Tags[tag]
		return given
	})
	if len(missing) > 0 && version >= 1 {
		all = append(all, *protocol.StreamsMissingClientTags.With("the group spreads standbys over tags that this member lacks; set client.tag.NAME for: %s", strings.Join(missing, ", ")))
	}
	return all
}
