package consumer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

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
func CheckHeartbeat(request *kmsg.ConsumerGroupHeartbeatRequest, settings view.Settings) error {
	if problem := problemWith(request); problem != "" {
		return protocol.Errorf(kerr.InvalidRequest, "%s", problem)
	}
	if err := record.CheckStrings(&request.MemberID, request.InstanceID, request.RackID, request.SubscribedTopicRegex); err != nil {
		return err
	}
	for i := range request.SubscribedTopicNames {
		if err := record.CheckStrings(&request.SubscribedTopicNames[i]); err != nil {
			return err
		}
	}
	if name := request.ServerAssignor; name != nil && !slices.Contains(enabledAssignors(settings), *name) {
		return protocol.Errorf(kerr.UnsupportedAssignor, "there is no assignor %q; choose from %s", *name, strings.Join(enabledAssignors(settings), ", "))
	}
	if regex := request.SubscribedTopicRegex; regex != nil && request.MemberEpoch >= modern.JoinEpoch {
		_, err := compileRegex(*regex)
		return err
	}
	return nil
}

func problemWith(request *kmsg.ConsumerGroupHeartbeatRequest) string {
	blank := func(text *string) bool { return text != nil && strings.TrimSpace(*text) == "" }
	epoch := request.MemberEpoch
	switch {
	case blank(&request.MemberID) && (request.Version >= 1 || epoch > modern.JoinEpoch || epoch == modern.LeaveEpoch):
		return "the member id is empty"
	case blank(&request.Group):
		return "the group id is empty"
	case blank(request.InstanceID):
		return "the instance id is empty; send null for none"
	case blank(request.RackID):
		return "the rack id is empty; send null for none"
	case epoch == modern.JoinEpoch && request.RebalanceTimeoutMillis == -1:
		return "a joining member must give its rebalance timeout"
	case epoch == modern.JoinEpoch && (request.Topics == nil || len(request.Topics) > 0):
		return "a joining member must give an empty list of partitions"
	case epoch == modern.JoinEpoch && request.SubscribedTopicNames == nil && request.SubscribedTopicRegex == nil:
		return "a joining member must give its topics or a regular expression"
	case epoch == modern.StaticLeaveEpoch && request.InstanceID == nil:
		return "only a static member can leave for a while"
	case epoch < modern.StaticLeaveEpoch:
		return "the member epoch is below -2"
	}
	return ""
}

// IsJoin reports whether a heartbeat may create its member, and its group.
func IsJoin(request *kmsg.ConsumerGroupHeartbeatRequest) bool {
	return request.MemberEpoch == modern.JoinEpoch
}

// Answer is the response to a heartbeat, and when it may be sent.
type Answer struct {
	Response *kmsg.ConsumerGroupHeartbeatResponse
	modern.Release
}

// MemberHeartbeat serves ConsumerGroupHeartbeat.
func (g *Group) MemberHeartbeat(client view.Client, request *kmsg.ConsumerGroupHeartbeatRequest) (Answer, error) {
	response := kmsg.NewPtrConsumerGroupHeartbeatResponse()
	if request.MemberEpoch < modern.JoinEpoch {
		response.MemberID, response.MemberEpoch = &request.MemberID, request.MemberEpoch
		err := g.leave(request)
		return Answer{Response: response, Release: modern.Release{Commit: g.Shard.Written()}}, err
	}

	var owned ownedPartitions
	if request.Topics != nil {
		owned = ownedPartitions{}
	}
	for _, topic := range request.Topics {
		owned = assign.Append(owned, topic.TopicID, topic.Partitions)
	}
	id := request.MemberID
	if id == "" {
		id = protocol.NewUUID().String() // v0 leaves it to the broker
	}
	predecessor, err := g.identify(id, request, owned)
	if err != nil {
		return Answer{}, err
	}
	var before member
	if known := cmp.Or(predecessor, g.Members[id]); known != nil {
		before = *known
	}

	settings := g.Settings()
	m, err := g.step(client, id, before.updatedBy(client, request), predecessor, owned, settings)
	if err != nil {
		return Answer{}, err
	}
	response.MemberID, response.MemberEpoch = &m.ID, m.Epoch
	if response.HeartbeatIntervalMillis = g.HeartbeatIntervalMs(settings); g.IsAssigning() {
		response.HeartbeatIntervalMillis = g.SettlingIntervalMs(settings, m.isIdle())
	}
	// A member says everything again when it may have missed a response.
	complete := request.RebalanceTimeoutMillis != -1 && owned != nil && (request.SubscribedTopicNames != nil || request.SubscribedTopicRegex != nil)
	if complete || !maps.Equal(before.Assigned, m.Assigned) {
		response.Assignment = &kmsg.ConsumerGroupHeartbeatResponseAssignment{}
		for topic, indexes := range partitionsOf(m.Assigned).Topics() {
			response.Assignment.Topics = append(response.Assignment.Topics, kmsg.ConsumerGroupHeartbeatResponseAssignmentTopic{TopicID: topic, Partitions: indexes})
		}
	}
	release := modern.Release{Commit: g.Written()}
	if !IsJoin(request) && !before.sameSubscription(&m.MemberMetadata) {
		release.Delay = g.ResubscriptionDelay(settings, before.isIdle())
	}
	return Answer{Response: response, Release: release}, nil
}

// identify checks that a heartbeat's sender may speak as the member, and
// returns the static member whose place it takes, if any.
func (g *Group) identify(id string, request *kmsg.ConsumerGroupHeartbeatRequest, owned ownedPartitions) (predecessor *member, err error) {
	if err := g.CheckRoom(id, request.InstanceID); err != nil {
		return nil, err
	}
	if IsJoin(request) {
		predecessor = g.StaticMember(request.InstanceID)
		if predecessor != nil && predecessor.classic == nil && predecessor.Epoch != modern.StaticLeaveEpoch {
			return nil, protocol.Errorf(kerr.UnreleasedInstanceID, "member %q still holds instance id %q", predecessor.ID, *request.InstanceID)
		}
		return predecessor, nil
	}

	m, err := g.Find(id, request.InstanceID)
	if err != nil {
		return nil, err
	}
	return nil, m.CheckEpoch(request.MemberEpoch, owned)
}

// updatedBy returns the metadata after a heartbeat, which leaves out what has not changed.
func (p MemberMetadata) updatedBy(client view.Client, request *kmsg.ConsumerGroupHeartbeatRequest) MemberMetadata {
	p.ClientID, p.ClientHost, p.classic = client.ID, client.Host, nil
	p.InstanceID, p.RackID = cmp.Or(request.InstanceID, p.InstanceID), cmp.Or(request.RackID, p.RackID)
	p.Assignor = cmp.Or(request.ServerAssignor, p.Assignor)
	if request.RebalanceTimeoutMillis != -1 {
		p.RebalanceTimeoutMs = request.RebalanceTimeoutMillis
	}
	if request.SubscribedTopicNames != nil {
		p.Topics = modern.SortedNames(request.SubscribedTopicNames)
	}
	if request.SubscribedTopicRegex != nil {
		p.Regex = *request.SubscribedTopicRegex
	}
	return p
}

// step brings the group, its target and then the member up to date.
func (g *Group) step(client view.Client, id string, next MemberMetadata, predecessor *member, owned ownedPartitions, settings view.GroupSettings) (*member, error) {
	known := cmp.Or(predecessor, g.Members[id])
	resubscribed := known != nil && !known.sameSubscription(&next)
	epoch := g.Epoch()
	m, err := g.updateMember(id, next, predecessor)
	if err != nil {
		return nil, err
	}
	g.KeepAlive(m, settings)
	if err := g.UpdateTarget(settings); err != nil {
		return nil, err
	}
	if err := g.reconcile(m, owned, resubscribed); err != nil {
		return nil, err
	}

	event := rebalance.Event{Cause: rebalance.Partitions}
	if !g.isResolved(m.Regex) {
		event = rebalance.Event{Cause: rebalance.Subscription, MemberID: id, ClientID: m.ClientID}
		if known == nil && g.Epoch() == epoch {
			event.Cause = rebalance.Join
		}
	}
	return m, g.resolveRegexes(client, event)
}
