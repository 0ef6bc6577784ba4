package share

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/protocol"
)

// CheckHeartbeat refuses a request that no group could accept. It needs no lock.
func CheckHeartbeat(request *kmsg.ShareGroupHeartbeatRequest) error {
	switch {
	case strings.TrimSpace(request.GroupID) == "":
		return protocol.Errorf(kerr.InvalidRequest, "the group id is empty")
	case request.RackID != nil && strings.TrimSpace(*request.RackID) == "":
		return protocol.Errorf(kerr.InvalidRequest, "the rack id is empty; send null for none")
	case request.MemberEpoch == modern.JoinEpoch && len(request.SubscribedTopicNames) == 0:
		return protocol.Errorf(kerr.InvalidRequest, "a joining member must give its topics")
	case request.MemberEpoch < modern.LeaveEpoch:
		return protocol.Errorf(kerr.InvalidRequest, "the member epoch is below -1")
	}
	for i := range request.SubscribedTopicNames {
		if err := record.CheckStrings(&request.SubscribedTopicNames[i]); err != nil {
			return err
		}
	}
	return record.CheckStrings(&request.MemberID, request.RackID)
}

// Answer is the response to a heartbeat, and what is to be done before it is sent.
type Answer struct {
	Response *kmsg.ShareGroupHeartbeatResponse
	modern.Release
	// LacksState says that [Group.PlanSubscribed] has work to do. As in Kafka, the
	// partitions that it prepares are assigned at a later heartbeat.
	LacksState bool
}

// MemberHeartbeat serves ShareGroupHeartbeat.
func (g *Group) MemberHeartbeat(client view.Client, request *kmsg.ShareGroupHeartbeatRequest) (Answer, error) {
	var delay time.Duration
	if m := g.Members[request.MemberID]; m != nil && request.MemberEpoch > modern.JoinEpoch &&
		request.SubscribedTopicNames != nil && !slices.Equal(m.Topics, modern.SortedNames(request.SubscribedTopicNames)) {
		delay = g.ResubscriptionDelay(g.Settings(), len(m.Assigned) == 0)
	}
	lacksState, err := g.updateMember(client, request)
	if err != nil {
		return Answer{}, err
	}
	response := kmsg.NewPtrShareGroupHeartbeatResponse()
	response.MemberID, response.MemberEpoch = &request.MemberID, modern.LeaveEpoch
	if request.MemberEpoch != modern.LeaveEpoch {
		m, settings := g.Members[request.MemberID], g.Settings()
		err = g.reconcile(m, request, response, settings)
		if response.HeartbeatIntervalMillis = g.HeartbeatIntervalMs(settings); lacksState || g.IsAssigning() {
			response.HeartbeatIntervalMillis = g.SettlingIntervalMs(settings, len(m.Assigned) == 0)
		}
	}
	return Answer{Response: response, Release: modern.Release{Commit: g.Written(), Delay: delay}, LacksState: lacksState}, err
}

// updateMember is the first half of a heartbeat: it records what the member says, or
// that it has left. It reports whether any subscribed partition has no state.
func (g *Group) updateMember(client view.Client, request *kmsg.ShareGroupHeartbeatRequest) (lacksState bool, err error) {
	m, err := g.identify(request)
	if err != nil {
		return false, err
	}
	if request.MemberEpoch == modern.LeaveEpoch {
		return false, g.Evict(m, rebalance.Leave)
	}

	var former MemberMetadata
	if m != nil {
		former = m.MemberMetadata
	}
	next := MemberMetadata{RackID: cmp.Or(request.RackID, former.RackID), ClientID: client.ID, ClientHost: client.Host, Topics: former.Topics}
	if request.SubscribedTopicNames != nil {
		next.Topics = modern.SortedNames(request.SubscribedTopicNames)
	}
	if value := next.encode(); m == nil || !bytes.Equal(value, former.encode()) {
		if err := g.checkMemoryFor(request.MemberID, &next); err != nil {
			return false, err
		}
		g.Add(record.ShareGroupMemberMetadata, value, request.MemberID)
		g.MarkUnchecked()
	}
	metadata := g.Broker.Metadata()
	// A group stays checked while its hash holds and every subscribed partition is initialized.
	if g.IsChecked(metadata) {
		return false, nil
	}

	event := rebalance.Event{MemberID: request.MemberID, ClientID: client.ID}
	hash := g.hashAfter(metadata, former.Topics, next.Topics)
	switch {
	case m == nil:
		event.Cause = rebalance.Join
	case !slices.Equal(former.Topics, next.Topics):
		event.Cause = rebalance.Subscription
	case hash != g.MetadataHash():
		event = rebalance.Event{Cause: rebalance.Partitions}
	}
	var causes []rebalance.Event
	if event.Cause != "" {
		causes = append(causes, event)
	}
	if causes != nil || !g.IsAssigning() && g.hasUnassigned(metadata) {
		g.AddNextEpoch(hash)
	}
	if err := g.Flush(causes...); err != nil {
		return false, err
	}
	if lacksState = len(g.uninitialized(metadata)) > 0; !lacksState {
		g.MarkChecked(metadata)
	}
	return lacksState, nil
}

// identify returns a heartbeat's sender, or nil for a newcomer.
func (g *Group) identify(request *kmsg.ShareGroupHeartbeatRequest) (*member, error) {
	m, epoch := g.Members[request.MemberID], request.MemberEpoch
	switch {
	case m == nil && epoch != modern.JoinEpoch:
		return g.Find(request.MemberID, nil)
	case m == nil:
		return nil, g.CheckRoom(request.MemberID, nil)
	case epoch > modern.JoinEpoch && epoch != m.Epoch && epoch != m.PreviousEpoch: // the last response may have been lost
		return nil, protocol.Errorf(kerr.FencedMemberEpoch, "the member is at epoch %d, not %d; it must join again", m.Epoch, epoch)
	}
	return m, nil
}

// reconcile is the second half of a heartbeat: it moves the member to its target.
func (g *Group) reconcile(m *member, request *kmsg.ShareGroupHeartbeatRequest, response *kmsg.ShareGroupHeartbeatResponse, settings view.GroupSettings) error {
	g.KeepAlive(m, settings)
	if err := g.UpdateTarget(settings); err != nil {
		return err
	}
	before, target, missed := m.Assigned, g.Target(m.ID), request.MemberEpoch != m.Epoch
	if g.IsAssigning() { // a topic that the member has dropped need not wait for the assignor
		metadata := g.Broker.Metadata()
		target = slices.DeleteFunc(slices.Clone(target), func(p assign.Partition) bool {
			topic, _ := metadata.TopicByID(p.Topic)
			return !slices.Contains(m.Topics, topic.Name)
		})
	}
	if m.Epoch != g.TargetEpoch() || !slices.Equal(before, target) {
		next := CurrentAssignment{Epoch: g.TargetEpoch(), PreviousEpoch: m.Epoch, Assigned: target}
		g.Add(record.ShareGroupCurrentAssignment, next.encode(), m.ID)
		if err := g.Flush(); err != nil {
			return err
		}
	}

	response.MemberEpoch = m.Epoch
	// A member names its topics again when it may have missed a response.
	if request.SubscribedTopicNames != nil || missed || !slices.Equal(before, m.Assigned) {
		response.Assignment = &kmsg.ShareGroupHeartbeatResponseAssignment{}
		for topic, indexes := range m.Assigned.Topics() {
			response.Assignment.TopicPartitions = append(response.Assignment.TopicPartitions,
				kmsg.ShareGroupHeartbeatResponseAssignmentTopicPartition{TopicID: topic, Partitions: indexes})
		}
	}
	return nil
}

// hashAfter returns the metadata hash once a member has changed from some topics to others.
func (g *Group) hashAfter(metadata view.Metadata, former, next []string) int64 {
	topics := maps.Clone(g.Topics)
	topics.Add(-1, former...)
	topics.Add(+1, next...)
	return modern.HashTopics(metadata, topics)
}

// Assign implements modern.Protocol, with the partitions that have a state.
func (g *Group) Assign(members []*member) (targets [][]assign.Partition) {
	metadata, inputs := g.Broker.Metadata(), make([]assign.Member, len(members))
	for i, m := range members {
		inputs[i] = assign.Member{ID: m.ID, Topics: modern.ExistingTopics(metadata, m.Topics), Target: g.Target(m.ID)}
	}
	for _, target := range assign.Simple(inputs, g.states.Initialized) {
		targets = append(targets, target)
	}
	return targets
}

// Evict implements modern.Protocol, and serves a member's own leaving too.
func (g *Group) Evict(m *member, cause rebalance.Cause) error {
	g.AddMemberTombstones(m.ID)
	g.AddNextEpochOf(len(g.Members)-1, g.hashAfter(g.Broker.Metadata(), m.Topics, nil))
	return g.Flush(rebalance.Event{Cause: cause, MemberID: m.ID, ClientID: m.ClientID})
}
