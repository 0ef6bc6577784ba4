package endtoend

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/wiretest"
)

// deleteUnseen deletes a topic that the straggler leads, without its hearing of it.
func (s *straggling) deleteUnseen(topic string) {
	s.lead(topic, 2)
	s.route.hold()
	request := &kmsg.DeleteTopicsRequest{Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: &topic}}}
	require.Zero(s.t, ask[*kmsg.DeleteTopicsResponse](s.t, s.other.addr, request).Topics[0].ErrorCode)
}

// createOnFirstUse waits for the controller for a few seconds at most.
func (s *straggling) createOnFirstUse(topic string) error {
	request := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}, AllowAutoTopicCreation: true}
	return kerr.ErrorForCode(wiretest.Ask[*kmsg.MetadataResponse](s.t, wiretest.Dial(s.t, s.other.addr), 12, request).Topics[0].ErrorCode)
}

func TestTopicIsNotCreatedAgainWhileABrokerServesItsPredecessor(t *testing.T) {
	t.Parallel()
	s := startStraggling(t, nil)
	s.deleteUnseen("orders")
	createTopic(t, s.other.addr, "unrelated", 1, 1)
	require.Error(t, s.createOnFirstUse("orders"), "the straggler would put the new topic's records and commits in the old one")

	s.route.release()
	eventually(t, func(t *assert.CollectT) { assert.NoError(t, s.createOnFirstUse("orders")) })
	s.place("orders", 2)
	requireValues(t, []string{s.other.addr}, "orders", produce(t, []string{s.other.addr}, "orders", "after ", 3))
}

func TestTopicIsCreatedAgainOnceTheBrokerThatServesItsPredecessorIsFenced(t *testing.T) {
	t.Parallel()
	s := startStraggling(t, map[string]string{"broker.session.timeout.ms": "9000"})
	s.deleteUnseen("orders")
	createTopic(t, s.other.addr, "orders", 1, 1)
	require.Equal(t, []int32{3, 4}, brokersOf(t, s.other.addr))
}
