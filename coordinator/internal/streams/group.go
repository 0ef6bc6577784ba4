// Package streams runs the groups of KIP-1071, in which the broker assigns the
// tasks of a Kafka Streams application.
//
// The first member brings the application's topology. Package topology holds it
// against the cluster's topics, which gives the tasks and the internal topics that
// they need, and package sticky assigns those tasks. The epochs, the target and
// the sessions are package modern's, whose unit here is a task in a role.
//
// Every change is a record: a heartbeat takes up to three steps (member and epoch,
// target, progress), each one atomic batch that leaves the group consistent. As in
// Kafka, some things are soft state: the offsets that members report, a request to
// shut down, the epoch of the endpoints, and the topology's description.
//
// All of it runs under the shard's lock.
package streams

import (
	"math/rand/v2"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/internal/streams/task"
	"github.com/klamm/klamm/coordinator/internal/streams/topology"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

var streamsType = modern.Type{
	GroupMetadata: record.StreamsGroupMetadata, MemberMetadata: record.StreamsGroupMemberMetadata,
	TargetMetadata: record.StreamsGroupTargetMetadata, TargetAssignment: record.StreamsGroupTargetAssignment,
	CurrentAssignment: record.StreamsGroupCurrentAssignment,

	MaxSize: setting.GroupStreamsMaxSize, HeartbeatIntervalMs: setting.StreamsHeartbeatIntervalMs,
	SessionTimeout: setting.StreamsSessionTimeoutMs, AssignmentInterval: setting.StreamsAssignmentIntervalMs,
}

// Group is one streams group.
type Group struct {
	*modern.Group[*member, task.Task]

	// topology is nil only if the log has lost its record. The next member to join brings it again.
	topology *storedTopology
	basis    Basis
	// configured is the topology as of the metadata that was last checked.
	configured configuredTopology
	holders    holders

	// initialDelay runs from the first member's joining until the first assignment.
	initialDelay *shard.Timer
	// shutdownBy is the member that has asked the whole application to stop, if one has.
	shutdownBy string
	// endpointEpoch rises when there is news for interactive queries.
	endpointEpoch int32
	description   description
}

// storedTopology is a topology with what is looked up in it.
type storedTopology struct {
	*topology.Topology
	weight int
	// inputs holds the topics that each subtopology reads, and readers the subtopology that reads each topic.
	inputs  map[string][]string
	readers map[string]string
}

// New returns a group to which no record has been applied.
func New(id string, s *shard.Shard, broker view.Broker) *Group {
	g := &Group{basis: Basis{ValidatedTopologyEpoch: noEpoch}, holders: newHolders()}
	g.Group = modern.New(id, s, broker, &streamsType, g)
	g.initialDelay = s.NewTimer(g.endInitialDelay)
	return g
}

// Listing returns the group as ListGroups shows it.
func (g *Group) Listing() kmsg.ListGroupsResponseGroup {
	return kmsg.ListGroupsResponseGroup{Group: g.ID, ProtocolType: string(protocol.StreamsGroup), GroupState: g.state(), GroupType: string(protocol.StreamsGroup)}
}

func (g *Group) state() string {
	switch {
	case g.IsEmpty():
		return "Empty"
	case !g.isValidated():
		return "NotReady"
	case g.IsAssigning():
		return "Assigning"
	}
	for _, m := range g.Members {
		if !m.IsReconciledTo(g.TargetEpoch()) {
			return "Reconciling"
		}
	}
	return "Stable"
}

// isValidated reports whether the topology had all its topics when the epoch began.
func (g *Group) isValidated() bool {
	return g.topology != nil && g.topology.Epoch == g.basis.ValidatedTopologyEpoch
}

// Resume starts the timers of a group that was built from records.
func (g *Group) Resume() {
	g.Group.Resume()
	for _, m := range g.Members {
		if m.State == modern.Unrevoked {
			m.startRebalanceTimer()
		}
	}
	if !g.IsEmpty() {
		// The members remember the last coordinator's count, which must not be taken for this one's.
		g.endpointEpoch = 1<<20 + rand.Int32N(1<<30)
	}
}

// Close stops the group's timers.
func (g *Group) Close() {
	g.Group.Close()
	g.initialDelay.Stop()
}
