package api

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

func TestLogThatIsBeingMovedIsAFutureReplicaUntilItArrives(t *testing.T) {
	id := func(partition int32) storage.ID {
		return storage.ID{TopicPartition: protocol.TopicPartition{Topic: "t", Partition: partition}}
	}
	destinations := map[storage.ID]string{id(0): "/here", id(1): "/here", id(2): "/elsewhere"}
	require.Equal(t, []kmsg.DescribeLogDirsResponseDirTopicPartition{{Partition: 0, IsFuture: true}, {Partition: 1, Size: 9}},
		describedLogs(map[storage.ID]int64{id(1): 9}, arriving(destinations, "/here"), nil)[0].Partitions)
}
