package streams

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/internal/streams/task"
	"github.com/klamm/klamm/coordinator/view"
)

// The core's types, for tasks.
type (
	currentAssignment = modern.CurrentAssignment[task.Task]
	assignmentEpochs  = modern.AssignmentEpochs[task.Task]
	ownedTasks        = modern.Owned[task.Task]
)

// A member is one stream thread, and two records. What they refer to is replaced
// and never changed, so copies and replies share it.
type member struct {
	modern.Member
	MemberMetadata
	currentAssignment

	progress progress
	// mustRevoke says that a forced rebalance has yet to reach the member.
	mustRevoke bool
}

// MemberMetadata is what a member has said of itself.
type MemberMetadata struct {
	InstanceID, RackID   *string
	ClientID, ClientHost string
	RebalanceTimeoutMs   int32
	TopologyEpoch        int32
	// ProcessID names the application's instance, which may have several members.
	ProcessID string
	// Endpoint is where the instance answers interactive queries, if it does.
	Endpoint *kmsg.StreamsGroupHeartbeatRequestUserEndpoint
	Tags     map[string]string
}

// updatedBy returns the metadata after a heartbeat, which leaves out what has not changed.
func (p MemberMetadata) updatedBy(client view.Client, request *kmsg.StreamsGroupHeartbeatRequest) MemberMetadata {
	p.ClientID, p.ClientHost = client.ID, client.Host
	p.InstanceID, p.RackID = cmp.Or(request.InstanceID, p.InstanceID), cmp.Or(request.RackID, p.RackID)
	if request.RebalanceTimeoutMillis != -1 {
		p.RebalanceTimeoutMs = request.RebalanceTimeoutMillis
	}
	if request.Topology != nil {
		p.TopologyEpoch = request.Topology.Epoch
	}
	if request.ProcessID != nil {
		p.ProcessID = *request.ProcessID
	}
	if request.UserEndpoint != nil || IsJoin(request) {
		p.Endpoint = request.UserEndpoint
	}
	if request.ClientTags != nil {
		p.Tags = make(map[string]string, len(request.ClientTags))
		for _, tag := range request.ClientTags {
			p.Tags[tag.Key] = tag.Value
		}
	}
	return p
}

func (p *MemberMetadata) equal(other *MemberMetadata) bool {
	return p.isAssignedLike(other) && p.hasEndpointOf(other) && sameText(p.InstanceID, other.InstanceID) &&
		p.ClientID == other.ClientID && p.ClientHost == other.ClientHost && p.RebalanceTimeoutMs == other.RebalanceTimeoutMs
}

// isAssignedLike compares what an assignor may go by.
func (p *MemberMetadata) isAssignedLike(other *MemberMetadata) bool {
	return p.TopologyEpoch == other.TopologyEpoch && p.ProcessID == other.ProcessID && sameText(p.RackID, other.RackID) && maps.Equal(p.Tags, other.Tags)
}

func (p *MemberMetadata) hasEndpointOf(other *MemberMetadata) bool {
	a, b := p.Endpoint, other.Endpoint
	return a == b || a != nil && b != nil && a.Host == b.Host && a.Port == b.Port
}

func sameText(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b }

// TasksOf returns some tasks in order, without their epochs.
func TasksOf(epochs modern.AssignmentEpochs[task.Task]) []task.Task {
	return task.Sorted(slices.Collect(maps.Keys(epochs)))
}

// startRebalanceTimer has the group wait for the member to give tasks up.
func (m *member) startRebalanceTimer() {
	m.RebalanceTimer.Reset(time.Duration(m.RebalanceTimeoutMs) * time.Millisecond)
}

// PollInterval returns the member's rebalance timeout.
func (m *member) PollInterval() time.Duration {
	return time.Duration(m.RebalanceTimeoutMs) * time.Millisecond
}
