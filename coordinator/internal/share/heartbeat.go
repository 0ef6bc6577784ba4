package share

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// The member epochs that stand for a step.
const (
	JoinEpoch  = 0
	leaveEpoch = -1
)

// CheckHeartbeat refuses a request that no group could accept. It needs no lock.
func CheckHeartbeat(request *kmsg.ShareGroupHeartbeatRequest) error {
	switch {
	case strings.TrimSpace(request.GroupID) == "":
		return protocol.Errorf(kerr.InvalidRequest, "the group id is empty")
	case request.RackID != nil && strings.TrimSpace(*request.RackID) == "":
		return protocol.Errorf(kerr.InvalidRequest, "the rack id is empty; send null for none")
	case request.MemberEpoch == JoinEpoch && len(request.SubscribedTopicNames) == 0:
		return protocol.Errorf(kerr.InvalidRequest, "a joining member must give its topics")
	case request.MemberEpoch < leaveEpoch:
		return protocol.Errorf(kerr.InvalidRequest, "the member epoch is below -1")
	}
	for i := range request.SubscribedTopicNames {
		if err := record.CheckStrings(&request.SubscribedTopicNames[i]); err != nil {
			return err
		}
	}
	return record.CheckStrings(&request.MemberID, request.RackID)
}

// Enrol is the first half of a heartbeat: it records what the member says, or
// that it has left. It reports whether [Group.PlanSubscribed] has work to do.
func (g *Group) Enrol(client view.Client, request *kmsg.ShareGroupHeartbeatRequest) (lacksState bool, err error) {
	m, err := g.identify(request)
	if err != nil {
		return false, err
	}
	if request.MemberEpoch == leaveEpoch {
		return false, g.remove(m, rebalance.Leave)
	}

	var former profile
	if m != nil {
		former = m.profile
	}
	next := profile{rackID: cmp.Or(request.RackID, former.rackID), clientID: client.ID, clientHost: client.Host, topics: former.topics}
	if request.SubscribedTopicNames != nil {
		next.topics = sortedNames(request.SubscribedTopicNames)
	}
	if value := next.encode(); m == nil || !bytes.Equal(value, former.encode()) {
		if err := g.checkMemoryFor(request.MemberID, &next); err != nil {
			return false, err
		}
		g.add(record.ShareGroupMemberMetadata, value, request.MemberID)
		g.settledVersion = -1
	}
	metadata := g.broker.Metadata()
	if g.settledVersion == metadata.Version() {
		return false, nil
	}

	subscriptions := g.subscriptions(m)
	for _, topic := range next.topics {
		subscriptions[topic]++
	}
	event := rebalance.Event{Generation: g.epoch, MemberID: request.MemberID, ClientID: client.ID}
	fingerprint := assign.Fingerprint(metadata, subscriptions)
	switch {
	case m == nil:
		event.Cause = rebalance.Join
	case !slices.Equal(former.topics, next.topics):
		event.Cause = rebalance.Subscription
	case fingerprint != g.fingerprint:
		event = rebalance.Event{Generation: g.epoch, Cause: rebalance.Partitions}
	}
	if event.Cause != "" {
		g.addEpoch(fingerprint)
	}
	if err := g.flush(); err != nil {
		return false, err
	}
	if event.Cause != "" {
		g.history.Add(g.shard.Logger(), g.id, event)
	}
	g.members[request.MemberID].keepAlive(g.broker.GroupSettings(g.id))
	if lacksState = len(g.unready(metadata)) > 0; !lacksState {
		g.settledVersion = metadata.Version()
	}
	return lacksState, nil
}

// identify returns a heartbeat's sender, or nil for a newcomer.
func (g *Group) identify(request *kmsg.ShareGroupHeartbeatRequest) (*member, error) {
	m, epoch := g.members[request.MemberID], request.MemberEpoch
	switch {
	case m == nil && epoch != JoinEpoch:
		return nil, g.errUnknownMember(request.MemberID)
	case m == nil:
		if limit := setting.GroupShareMaxSize.Get(g.broker.Settings()); len(g.members) >= limit {
			return nil, protocol.Errorf(kerr.GroupMaxSizeReached, "group %q already has %d members; see group.share.max.size", g.id, limit)
		}
	case epoch > JoinEpoch && epoch != m.epoch && epoch != m.previousEpoch: // the last response may have been lost
		return nil, protocol.Errorf(kerr.FencedMemberEpoch, "the member is at epoch %d, not %d; it must join again", m.epoch, epoch)
	}
	return m, nil
}

func (g *Group) errUnknownMember(id string) error {
	return protocol.Errorf(kerr.UnknownMemberID, "group %q has no member %q", g.id, id)
}

// Answer is the second half of a heartbeat: it moves the member to its target.
// The response may be sent once the commit is done.
func (g *Group) Answer(request *kmsg.ShareGroupHeartbeatRequest) (*kmsg.ShareGroupHeartbeatResponse, shard.Commit, error) {
	response := kmsg.NewPtrShareGroupHeartbeatResponse()
	response.MemberID, response.MemberEpoch = &request.MemberID, leaveEpoch
	if request.MemberEpoch == leaveEpoch {
		return response, g.written, nil
	}
	m, settings := g.members[request.MemberID], g.broker.GroupSettings(g.id)
	if m == nil {
		return nil, shard.Commit{}, g.errUnknownMember(request.MemberID)
	}
	m.keepAlive(settings)
	if err := g.retarget(settings); err != nil {
		return nil, shard.Commit{}, err
	}
	before, target, missed := m.assigned, g.targets[m.id], request.MemberEpoch != m.epoch
	if g.targetEpoch < g.epoch { // a topic that the member has dropped need not wait for the assignor
		metadata := g.broker.Metadata()
		target = slices.DeleteFunc(slices.Clone(target), func(p assign.Partition) bool {
			topic, _ := metadata.TopicByID(p.Topic)
			return !slices.Contains(m.topics, topic.Name)
		})
	}
	if m.epoch != g.targetEpoch || !slices.Equal(before, target) {
		next := progress{epoch: g.targetEpoch, previousEpoch: m.epoch, assigned: target}
		g.add(record.ShareGroupCurrentAssignment, next.encode(), m.id)
		if err := g.flush(); err != nil {
			return nil, shard.Commit{}, err
		}
	}

	response.MemberEpoch, response.HeartbeatIntervalMillis = m.epoch, int32(setting.ShareHeartbeatIntervalMs.Get(settings))
	// A member names its topics again when it may have missed a response.
	if request.SubscribedTopicNames != nil || missed || !slices.Equal(before, m.assigned) {
		response.Assignment = &kmsg.ShareGroupHeartbeatResponseAssignment{}
		for topic, indexes := range m.assigned.Topics() {
			response.Assignment.TopicPartitions = append(response.Assignment.TopicPartitions,
				kmsg.ShareGroupHeartbeatResponseAssignmentTopicPartition{TopicID: topic, Partitions: indexes})
		}
	}
	return response, g.written, nil
}

// retarget runs the assignor if the group has changed, unless it has only just run.
func (g *Group) retarget(settings view.GroupSettings) error {
	if g.targetEpoch >= g.epoch {
		return nil
	}
	nowMs := time.Now().UnixMilli()
	if assign.RanWithin(g.targetMs, nowMs, setting.ShareAssignmentIntervalMs.Get(settings)) {
		return nil
	}
	metadata := g.broker.Metadata()
	var members []assign.Member
	for _, m := range g.ordered() {
		input := assign.Member{ID: m.id, Target: g.targets[m.id]}
		for _, name := range m.topics {
			if topic, ok := metadata.Topic(name); ok {
				input.Topics = append(input.Topics, topic)
			}
		}
		members = append(members, input)
	}
	for i, target := range assign.Simple(members, g.ledger.ready) {
		if before, ok := g.targets[members[i].ID]; !ok || !slices.Equal(before, target) {
			g.add(record.ShareGroupTargetAssignment, record.AppendTags(target.AppendTo(record.NewValue())), members[i].ID)
		}
	}
	g.addTargetEpoch(g.epoch, nowMs)
	return g.flush()
}

func (g *Group) remove(m *member, cause rebalance.Cause) error {
	event := rebalance.Event{Generation: g.epoch, Cause: cause, MemberID: m.id, ClientID: m.clientID}
	g.addMemberTombstones(m.id)
	g.addEpoch(assign.Fingerprint(g.broker.Metadata(), g.subscriptions(m)))
	if len(g.members) == 1 {
		// There is nothing to assign, and the next member need not wait for the assignor.
		g.addTargetEpoch(g.epoch+1, 0)
	}
	if err := g.flush(); err != nil {
		return err
	}
	g.history.Add(g.shard.Logger(), g.id, event)
	return nil
}

func (g *Group) expire(m *member) {
	if err := g.remove(m, rebalance.SessionTimeout); err != nil {
		g.shard.Logger().Warn().Err(err).Str("group", g.id).Msg("cannot remove a silent member; trying again after another session")
		m.keepAlive(g.broker.GroupSettings(g.id))
	}
}

func sortedNames(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
