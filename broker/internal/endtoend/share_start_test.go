package endtoend

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func TestAddedPartitionIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	q := startQueue(t)
	q.produce(q.client, 2)
	epoch := q.heartbeat("m", 0).MemberEpoch
	m := q.member("m")
	require.Empty(t, m.fetch(0), "the group starts at the end of a topic that is new to it")

	added := askQueue[*kmsg.CreatePartitionsResponse](q, &kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: "t", Count: 2}}})
	require.Zero(t, added.Topics[0].ErrorCode)
	producer := q.newClient(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	require.NoError(t, producer.ProduceSync(t.Context(), &kgo.Record{Partition: 1}).FirstErr())
	epoch = q.heartbeat("m", epoch).MemberEpoch
	require.Len(t, q.heartbeat("m", epoch).Assignment.TopicPartitions[0].Partitions, 2)

	request := m.fetchRequest(0)
	request.Topics[0].Partitions[0].Partition = 1
	require.Equal(t, []string{"0-0 x1"}, acquired(t, wiretest.Ask[*kmsg.ShareFetchResponse](t, m.Conn, 2, request)))
}
