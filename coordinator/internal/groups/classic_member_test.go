package groups_test

import (
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// classicMember plays a client of the classic protocol, a request at a time.
type classicMember struct {
	f          *fixture
	request    kmsg.JoinGroupRequest
	generation int32
}

func (f *fixture) classic() *classicMember {
	m := &classicMember{f: f, request: kmsg.JoinGroupRequest{
		Version: 3, Group: group, ProtocolType: "consumer",
		SessionTimeoutMillis: int32(sessionTimeout.Milliseconds()), RebalanceTimeoutMillis: int32(rebalanceTimeout.Milliseconds()),
	}}
	return m.supporting("range").subscribing(nil, "t")
}

func (f *fixture) static(instanceID string) *classicMember {
	m := f.classic()
	m.request.Version, m.request.InstanceID = 9, &instanceID
	return m
}

func (m *classicMember) id() string { return m.request.MemberID }

func (m *classicMember) supporting(protocols ...string) *classicMember {
	m.request.Protocols = nil
	for _, name := range protocols {
		m.request.Protocols = append(m.request.Protocols, kmsg.JoinGroupRequestProtocol{Name: name})
	}
	return m.subscribing(nil, "t")
}

// subscribing sets the member's topics, and the partitions of "t" that it owns.
func (m *classicMember) subscribing(owned []int32, topics ...string) *classicMember {
	subscription := kmsg.ConsumerMemberMetadata{
		Version: 1, Topics: topics, OwnedPartitions: []kmsg.ConsumerMemberMetadataOwnedPartition{{Topic: "t", Partitions: owned}},
	}
	for i := range m.request.Protocols {
		m.request.Protocols[i].Metadata = subscription.AppendTo(nil)
	}
	return m
}

func (m *classicMember) join() <-chan *kmsg.JoinGroupResponse {
	request := m.request
	return background(func() *kmsg.JoinGroupResponse {
		response, err := m.f.JoinGroup(m.f.Context(), client, &request)
		if err != nil {
			return &kmsg.JoinGroupResponse{ErrorCode: protocol.ErrorCode(err)}
		}
		return response
	})
}

// admitted takes in a join's answer, which must be there and be a success.
func (m *classicMember) admitted(join <-chan *kmsg.JoinGroupResponse) *kmsg.JoinGroupResponse {
	m.f.Helper()
	response := now(m.f, join)
	require.NoError(m.f, kerr.ErrorForCode(response.ErrorCode))
	m.request.MemberID, m.generation = response.MemberID, response.Generation
	return response
}

func (m *classicMember) sync(assignments ...kmsg.SyncGroupRequestGroupAssignment) <-chan *kmsg.SyncGroupResponse {
	request := kmsg.SyncGroupRequest{Group: group, MemberID: m.id(), InstanceID: m.request.InstanceID, Generation: m.generation, GroupAssignment: assignments}
	return background(func() *kmsg.SyncGroupResponse {
		response, err := m.f.SyncGroup(m.f.Context(), &request)
		if err != nil {
			return &kmsg.SyncGroupResponse{ErrorCode: protocol.ErrorCode(err)}
		}
		return response
	})
}

// gets returns the assignment of some partitions of "t" to the member.
func (m *classicMember) gets(partitions ...int32) kmsg.SyncGroupRequestGroupAssignment {
	assignment := kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: "t", Partitions: partitions}}}
	return kmsg.SyncGroupRequestGroupAssignment{MemberID: m.id(), MemberAssignment: assignment.AppendTo(nil)}
}

// assigned returns the partitions in a sync's answer, which must be there and be a success.
func (f *fixture) assigned(sync <-chan *kmsg.SyncGroupResponse) (partitions []int32) {
	f.Helper()
	response := now(f, sync)
	require.NoError(f, kerr.ErrorForCode(response.ErrorCode))
	var assignment kmsg.ConsumerMemberAssignment
	if len(response.MemberAssignment) > 0 {
		require.NoError(f, assignment.ReadFrom(response.MemberAssignment))
	}
	for _, topic := range assignment.Topics {
		partitions = append(partitions, topic.Partitions...)
	}
	return partitions
}

func (m *classicMember) heartbeat() error {
	return m.f.Heartbeat(m.f.Context(), &kmsg.HeartbeatRequest{Group: group, MemberID: m.id(), InstanceID: m.request.InstanceID, Generation: m.generation})
}

// beatFor sends a heartbeat every second for a while, whatever the answers.
func (m *classicMember) beatFor(d time.Duration) {
	for range d / time.Second {
		_ = m.heartbeat()
		pass(time.Second)
	}
}

func (m *classicMember) leave(reason string) {
	m.f.Helper()
	outcomes, _, err := m.f.LeaveGroup(m.f.Context(), group, []kmsg.LeaveGroupRequestMember{{MemberID: m.id(), Reason: &reason}})
	require.NoError(m.f, err)
	require.Equal(m.f, []error{nil}, outcomes)
}

// alone makes a stable group of one, which owns all of "t".
func (m *classicMember) alone() *classicMember {
	m.f.Helper()
	m.admitted(m.join())
	m.f.assigned(m.sync(m.gets(0, 1, 2, 3)))
	return m
}

// joinPair leaves two members waiting for the first one's assignment.
func joinPair(leader, follower *classicMember) (_, _ *classicMember) {
	leader.f.Helper()
	leader.alone()
	join := follower.join()
	leader.admitted(leader.join())
	follower.admitted(join)
	return leader, follower
}

// stablePair makes a stable group in which each has half of "t".
func stablePair(leader, follower *classicMember) (_, _ *classicMember) {
	leader.f.Helper()
	joinPair(leader, follower)
	leader.f.assigned(leader.sync(leader.gets(0, 1), follower.gets(2, 3)))
	leader.f.assigned(follower.sync())
	return leader, follower
}
