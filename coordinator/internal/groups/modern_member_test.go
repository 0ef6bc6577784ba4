package groups_test

import (
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/assign"
)

// modernMember plays a client of the consumer protocol. It says everything in
// every heartbeat, and gives partitions up as soon as it is told to.
type modernMember struct {
	f       *fixture
	request kmsg.ConsumerGroupHeartbeatRequest
	owned   assign.Set
}

func (f *fixture) modern(id string) *modernMember {
	return &modernMember{f: f, request: kmsg.ConsumerGroupHeartbeatRequest{
		Version: 1, Group: group, MemberID: id, SubscribedTopicNames: []string{"t"},
		RebalanceTimeoutMillis: int32(rebalanceTimeout.Milliseconds()),
	}}
}

// send sends a heartbeat, and takes no notice of the answer.
func (m *modernMember) send() (*kmsg.ConsumerGroupHeartbeatResponse, error) {
	request := m.request
	request.Topics = []kmsg.ConsumerGroupHeartbeatRequestTopic{}
	for topic, indexes := range m.owned.Topics() {
		request.Topics = append(request.Topics, kmsg.ConsumerGroupHeartbeatRequestTopic{TopicID: topic, Partitions: indexes})
	}
	return m.f.ConsumerGroupHeartbeat(m.f.Context(), client, &request)
}

func (m *modernMember) beat() error {
	response, err := m.send()
	if err != nil {
		return err
	}
	m.request.MemberEpoch, m.owned = response.MemberEpoch, partitionsOf(response)
	return nil
}

func partitionsOf(response *kmsg.ConsumerGroupHeartbeatResponse) assign.Set {
	var partitions []assign.Partition
	for _, topic := range response.Assignment.Topics {
		partitions = assign.Append(partitions, topic.TopicID, topic.Partitions)
	}
	return assign.NewSet(partitions)
}

// mustBeat returns the indexes of the partitions that the member then owns.
func (m *modernMember) mustBeat() (indexes []int32) {
	m.f.Helper()
	require.NoError(m.f, m.beat())
	for _, p := range m.owned {
		indexes = append(indexes, p.Index)
	}
	return indexes
}

func (m *modernMember) beatFor(d time.Duration) {
	m.f.Helper()
	for range d / time.Second {
		m.mustBeat()
		pass(time.Second)
	}
}

// leave takes -1, or -2 for a static member that means to return.
func (m *modernMember) leave(epoch int32) {
	m.f.Helper()
	m.request.MemberEpoch, m.owned = epoch, nil
	_, err := m.send()
	require.NoError(m.f, err)
}

func (m *modernMember) static(instanceID string) *modernMember {
	m.request.InstanceID = &instanceID
	return m
}

// settle has members beat until the group is stable.
func (f *fixture) settle(members ...*modernMember) {
	f.Helper()
	for range 4 {
		for _, m := range members {
			m.mustBeat()
		}
	}
	require.Equal(f, "consumer Stable", f.listing())
}

func (f *fixture) modernPair() (a, b *modernMember) {
	f.Helper()
	a, b = f.modern("a"), f.modern("b")
	f.settle(a, b)
	return a, b
}

func (f *fixture) describe() kmsg.ConsumerGroupDescribeResponseGroup {
	f.Helper()
	described, err := f.DescribeConsumerGroup(f.Context(), group)
	require.NoError(f, err)
	return described
}
