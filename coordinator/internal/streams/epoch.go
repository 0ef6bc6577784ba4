package streams

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/internal/streams/sticky"
	"github.com/klamm/klamm/coordinator/internal/streams/task"
	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/internal/setting"
)

// noEpoch stands for the epoch of no topology.
const noEpoch = -1

// Basis is what held when the group's epoch began, beside its members and topics. A change to it begins another.
type Basis struct {
	// ValidatedTopologyEpoch is that of the topology if it had all its topics, and otherwise -1.
	ValidatedTopologyEpoch int32
	// AssignmentConfigs holds the settings that the assignor goes by, under Kafka's names.
	AssignmentConfigs map[string]string
}

func (g *Group) currentBasis(settings view.GroupSettings) Basis {
	configs := map[string]string{"num.standby.replicas": strconv.Itoa(setting.StreamsNumStandbyReplicas.Get(settings))}
	if tags := setting.StreamsRackAwareAssignmentTags.Get(settings); len(tags) > 0 {
		configs["rack.aware.assignment.tags"] = strings.Join(tags, ",")
	}
	if warmups := setting.StreamsNumWarmupReplicas.Get(settings); warmups > 0 {
		configs["num.warmup.replicas"] = strconv.Itoa(warmups)
	}
	if g.configured.Obstacle != nil {
		return Basis{noEpoch, configs}
	}
	return Basis{g.topology.Epoch, configs}
}

// updateMember records what a member says of itself, and begins a new epoch if that, the topics or
// the settings call for one. A static member that returns takes over the tasks of known, its predecessor.
func (g *Group) updateMember(client view.Client, request *kmsg.StreamsGroupHeartbeatRequest, known *member, settings view.GroupSettings) (*member, error) {
	id, former := request.MemberID, known
	if known == nil {
		former = &member{}
	}
	next := former.updatedBy(client, request)
	reported, err := former.progress.updatedBy(request)
	if err != nil {
		return nil, err
	}
	growth := modern.WeighMember(id) + next.weight() + reported.weight()
	if known != nil {
		growth -= modern.WeighMember(known.ID) + known.weight() + known.progress.weight()
	}
	if err := g.CheckMemory(growth, false); err != nil {
		return nil, err
	}

	succeeds := IsJoin(request) && known != nil && known == g.StaticMember(request.InstanceID)
	if succeeds {
		g.AddMemberTombstones(known.ID)
	}
	if known == nil || succeeds || !former.equal(&next) {
		g.Add(record.StreamsGroupMemberMetadata, next.encode(), id)
	}
	if succeeds {
		inherited := known.currentAssignment
		inherited.Epoch, inherited.PreviousEpoch = modern.JoinEpoch, modern.JoinEpoch
		g.AddTarget(id, g.Target(known.ID))
		g.addAssignment(id, inherited)
	}

	basis, event := g.currentBasis(settings), rebalance.Event{MemberID: id, ClientID: next.ClientID}
	switch {
	case known == nil:
		event.Cause = rebalance.Join
	case !former.isAssignedLike(&next), request.InstanceID == nil && !former.equal(&next):
		event.Cause = rebalance.Subscription
	case g.configured.metadataHash != g.MetadataHash(), basis.ValidatedTopologyEpoch != g.basis.ValidatedTopologyEpoch:
		event = rebalance.Event{Cause: rebalance.Partitions}
	case !maps.Equal(basis.AssignmentConfigs, g.basis.AssignmentConfigs):
		event = rebalance.Event{Cause: rebalance.Settings}
	case g.hasWarmedUp(known.ID, reported, settings):
		event.Cause = rebalance.WarmedUp
	}
	if event.Cause != "" {
		g.Add(record.StreamsGroupMetadata, basis.encode(g.Epoch()+1, g.configured.metadataHash))
	}
	if err := g.Flush(event); err != nil {
		return nil, err
	}
	g.setProgress(g.Members[id], reported)
	return g.Members[id], nil
}

// hasWarmedUp reports whether a member could now run a task for which its target has a warm-up.
func (g *Group) hasWarmedUp(memberID string, reported progress, settings view.GroupSettings) bool {
	if g.IsAssigning() {
		return false
	}
	for _, t := range slices.Backward(g.Target(memberID)) {
		if t.Role != task.Warmup {
			break // they are sorted last
		}
		if reported.isCaughtUp(t.ID, setting.StreamsAcceptableRecoveryLag.Get(settings)) {
			return true
		}
	}
	return false
}

func (g *Group) endInitialDelay() {
	if err := g.UpdateTarget(g.Settings()); err != nil {
		g.Shard.Logger().Debug().Err(err).Str("group", g.ID).Msg("cannot assign tasks; trying again at the next heartbeat")
	}
}

// Assign implements modern.Protocol. Until the topology has all its topics, nobody gets a task.
func (g *Group) Assign(members []*member) [][]task.Task {
	if !g.isValidated() || !g.isReady() {
		return make([][]task.Task, len(members))
	}
	var subtopologies []sticky.Subtopology
	for _, s := range g.topology.Subtopologies {
		subtopologies = append(subtopologies, sticky.Subtopology{ID: s.SubtopologyID, Tasks: g.configured.Tasks[s.SubtopologyID], Stateful: len(s.StateChangelogTopics) > 0})
	}
	settings, inputs := g.Settings(), make([]sticky.Member, len(members))
	tags, lag := setting.StreamsRackAwareAssignmentTags.Get(settings), setting.StreamsAcceptableRecoveryLag.Get(settings)
	for i, m := range members {
		inputs[i] = sticky.Member{Process: m.ProcessID, Held: TasksOf(m.Assigned), States: m.progress.states(lag)}
		for _, tag := range tags {
			inputs[i].Tags = append(inputs[i].Tags, m.Tags[tag])
		}
	}
	return sticky.Assign(subtopologies, inputs, sticky.Options{
		Standbys: setting.StreamsNumStandbyReplicas.Get(settings), Warmups: setting.StreamsNumWarmupReplicas.Get(settings),
	})
}

// ForceRebalance begins a new epoch in which every member gives up its tasks before it gets its target.
func (g *Group) ForceRebalance() error {
	g.AddNextEpoch(g.MetadataHash())
	err := g.Flush(rebalance.Event{Cause: rebalance.Forced})
	for _, m := range g.Members {
		m.mustRevoke = m.mustRevoke || err == nil
	}
	return err
}
