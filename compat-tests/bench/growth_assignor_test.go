package bench

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/wiretest"
)

// joinUnevenGroup has one member hold a large topic while the others read a small
// one. Each turn measures the heartbeat with which a second joins the large topic.
func joinUnevenGroup(t *testing.T, partitions int) func() []float64 {
	s, _ := startGrowing(t, map[string]string{"group.consumer.assignment.interval.ms": "0"})
	small, large, conn := keptTopic(t, s, 1), keptTopic(t, s, partitions), wiretest.Dial(t, s.addrs[0])
	wiretest.Ask[*kmsg.FindCoordinatorResponse](t, conn, 3, &kmsg.FindCoordinatorRequest{CoordinatorKey: "uneven"})
	heartbeat := func(member string, epoch int32, topics ...string) *kmsg.ConsumerGroupHeartbeatResponse {
		request := kmsg.NewPtrConsumerGroupHeartbeatRequest()
		request.Group, request.MemberID, request.MemberEpoch, request.SubscribedTopicNames = "uneven", member, epoch, topics
		if epoch == 0 {
			request.RebalanceTimeoutMillis, request.Topics = 60_000, []kmsg.ConsumerGroupHeartbeatRequestTopic{}
		}
		response := wiretest.Ask[*kmsg.ConsumerGroupHeartbeatResponse](t, conn, 1, request)
		require.NoError(t, kerr.ErrorForCode(response.ErrorCode))
		return response
	}
	for range partitions / 25 {
		heartbeat(newName(), 0, small)
	}
	return func() []float64 {
		first, second := newName(), newName()
		holder := heartbeat(first, 0, large)
		require.Len(t, holder.Assignment.Topics[0].Partitions, partitions)
		s.settle(t)
		_, cpu := s.measure(t, func() { heartbeat(second, 0, large) })
		require.Len(t, heartbeat(first, holder.MemberEpoch).Assignment.Topics[0].Partitions, partitions/2)
		heartbeat(first, -1)
		heartbeat(second, -1)
		return []float64{milliseconds(cpu)}
	}
}
