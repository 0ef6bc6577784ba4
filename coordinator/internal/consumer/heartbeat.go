package consumer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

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
	if regex := request.SubscribedTopicRegex; regex != nil && request.MemberEpoch >= joinEpoch {
		_, err := compileRegex(*regex)
		return err
	}
	return nil
}

func problemWith(request *kmsg.ConsumerGroupHeartbeatRequest) string {
	blank := func(text *string) bool { return text != nil && strings.TrimSpace(*text) == "" }
	epoch := request.MemberEpoch
	switch {
	case blank(&request.MemberID) && (request.Version >= 1 || epoch > joinEpoch || epoch == leaveEpoch):
		return "the member id is empty"
	case blank(&request.Group):
		return "the group id is empty"
	case blank(request.InstanceID):
		return "the instance id is empty; send null for none"
	case blank(request.RackID):
		return "the rack id is empty; send null for none"
	case epoch == joinEpoch && request.RebalanceTimeoutMillis == -1:
		return "a joining member must give its rebalance timeout"
	case epoch == joinEpoch && (request.Topics == nil || len(request.Topics) > 0):
		return "a joining member must give an empty list of partitions"
	case epoch == joinEpoch && request.SubscribedTopicNames == nil && request.SubscribedTopicRegex == nil:
		return "a joining member must give its topics or a regular expression"
	case epoch == awayEpoch && request.InstanceID == nil:
		return "only a static member can leave for a while"
	case epoch < awayEpoch:
		return "the member epoch is below -2"
	}
	return ""
}

// IsJoin reports whether a heartbeat may create its member, and its group.
func IsJoin(request *kmsg.ConsumerGroupHeartbeatRequest) bool {
	return request.MemberEpoch == joinEpoch
}

// MemberHeartbeat serves ConsumerGroupHeartbeat. The response may be sent once
// the commit is done, which it is already if the group has been at rest.
func (g *Group) MemberHeartbeat(client view.Client, request *kmsg.ConsumerGroupHeartbeatRequest) (*kmsg.ConsumerGroupHeartbeatResponse, shard.Commit, error) {
	response := kmsg.NewPtrConsumerGroupHeartbeatResponse()
	if request.MemberEpoch < joinEpoch {
		response.MemberID, response.MemberEpoch = &request.MemberID, request.MemberEpoch
		err := g.leave(request)
		return response, g.shard.Written(), err
	}

	var owned claim
	if request.Topics != nil {
		owned = claim{}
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
		return nil, shard.Commit{}, err
	}
	var before member
	if known := cmp.Or(predecessor, g.members[id]); known != nil {
		before = *known
	}

	settings := g.broker.GroupSettings(g.id)
	m, err := g.step(client, id, before.revisedBy(client, request), predecessor, owned, settings)
	if err != nil {
		return nil, shard.Commit{}, err
	}
	response.MemberID, response.MemberEpoch = &m.id, m.epoch
	response.HeartbeatIntervalMillis = int32(setting.ConsumerHeartbeatIntervalMs.Get(settings))
	// A member says everything again when it may have missed a response.
	complete := request.RebalanceTimeoutMillis != -1 && owned != nil && (request.SubscribedTopicNames != nil || request.SubscribedTopicRegex != nil)
	if complete || !maps.Equal(before.assigned, m.assigned) {
		response.Assignment = &kmsg.ConsumerGroupHeartbeatResponseAssignment{}
		for topic, indexes := range m.assigned.set().Topics() {
			response.Assignment.Topics = append(response.Assignment.Topics, kmsg.ConsumerGroupHeartbeatResponseAssignmentTopic{TopicID: topic, Partitions: indexes})
		}
	}
	return response, g.written, nil
}

// identify checks that a heartbeat's sender may speak as the member, and
// returns the static member whose place it takes, if any.
func (g *Group) identify(id string, request *kmsg.ConsumerGroupHeartbeatRequest, owned claim) (predecessor *member, err error) {
	if err := g.checkRoom(id, request.InstanceID); err != nil {
		return nil, err
	}
	if IsJoin(request) {
		predecessor = g.holder(request.InstanceID)
		if predecessor != nil && predecessor.classic == nil && predecessor.epoch != awayEpoch {
			return nil, protocol.Errorf(kerr.UnreleasedInstanceID, "member %q still holds instance id %q", predecessor.id, *request.InstanceID)
		}
		return predecessor, nil
	}

	m, err := g.find(id, request.InstanceID)
	if err != nil {
		return nil, err
	}
	// The response that raised the epoch may have been lost, which is harmless
	// if the member owns nothing that it should not.
	if epoch := request.MemberEpoch; epoch != m.epoch && (epoch > m.epoch || epoch != m.previousEpoch || !owned.isWithin(m.assigned)) {
		return nil, protocol.Errorf(kerr.FencedMemberEpoch, "the member is at epoch %d, not %d; it must give up its partitions and join again", m.epoch, epoch)
	}
	return nil, nil
}

// revisedBy returns the profile after a heartbeat, which leaves out what has not changed.
func (p profile) revisedBy(client view.Client, request *kmsg.ConsumerGroupHeartbeatRequest) profile {
	p.clientID, p.clientHost, p.classic = client.ID, client.Host, nil
	p.instanceID, p.rackID = cmp.Or(request.InstanceID, p.instanceID), cmp.Or(request.RackID, p.rackID)
	p.assignor = cmp.Or(request.ServerAssignor, p.assignor)
	if request.RebalanceTimeoutMillis != -1 {
		p.rebalanceTimeoutMs = request.RebalanceTimeoutMillis
	}
	if request.SubscribedTopicNames != nil {
		p.topics = sortedNames(request.SubscribedTopicNames)
	}
	if request.SubscribedTopicRegex != nil {
		p.regex = *request.SubscribedTopicRegex
	}
	return p
}

// step brings the group, its target and then the member up to date.
func (g *Group) step(client view.Client, id string, next profile, predecessor *member, owned claim, settings view.GroupSettings) (*member, error) {
	known := cmp.Or(predecessor, g.members[id])
	resubscribed := known != nil && !known.sameSubscription(&next)
	m, err := g.enrol(client, id, next, predecessor)
	if err != nil {
		return nil, err
	}
	m.keepAlive(setting.ConsumerSessionTimeoutMs.Get(settings))
	if err := g.retarget(settings); err != nil {
		return nil, err
	}
	return m, g.reconcile(m, owned, resubscribed)
}

func (g *Group) leave(request *kmsg.ConsumerGroupHeartbeatRequest) error {
	m, err := g.find(request.MemberID, request.InstanceID)
	if err != nil {
		return err
	}
	if request.MemberEpoch == leaveEpoch {
		return g.remove([]departure{{member: m, cause: rebalance.Leave}})
	}

	// Its partitions wait for it until its session ends. Whoever returns starts
	// from epoch 0, and must be able to commit for them.
	away := progress{epoch: awayEpoch, previousEpoch: m.previousEpoch, state: m.state, assigned: heldSince(m.assigned.set(), joinEpoch)}
	g.add(record.ConsumerGroupCurrentAssignment, away.encode(), m.id)
	if err := g.flush(); err != nil {
		return err
	}
	m.deadline.Stop()
	return nil
}
