package endtoend

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testhook"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func TestOffsetIsOutOfRangeOnlyWhileThereIsAController(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.Brokers(3), brokertest.Topics(broker.Topic{Name: "orders", Partitions: 1, Replicas: 3}))
	set, conn := testhook.Of(cluster), wiretest.Dial(t, cluster.Addrs()[0])
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.FetchOffset = 7
	request := kmsg.NewPtrFetchRequest()
	request.Topics = []kmsg.FetchRequestTopic{{Topic: "orders", Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
	await := func(want *kerr.Error) {
		require.Eventually(t, func() bool {
			return wiretest.Ask[*kmsg.FetchResponse](t, conn, 12, request).Topics[0].Partitions[0].ErrorCode == want.Code
		}, time.Minute, 5*time.Millisecond, want.Message)
	}

	await(kerr.OffsetOutOfRange)
	others := set.IDs()[1:]
	for _, id := range others {
		require.NoError(t, set.Kill(id))
	}
	await(kerr.NotLeaderForPartition)
	require.NoError(t, set.Restart(bounded(t), others...))
	await(kerr.OffsetOutOfRange)
}
