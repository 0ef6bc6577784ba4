package disks

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sys/unix"

	"github.com/klamm/klamm/protocol"
)

// fill takes every free block of a broker's disk, as another program might.
func (c *cluster) fill(id int32) {
	file, err := os.CreateTemp(c.disks[id].Dir, "filler")
	require.NoError(c, err)
	defer file.Close()
	var size int64
	for step := int64(64 << 20); step >= 4096; step /= 2 {
		unix.Sync()
		for unix.Fallocate(int(file.Fd()), 0, size, step) == nil {
			size += step
		}
	}
}

func (c *cluster) tryProduce(topic string) error {
	var batch protocol.Builder
	batch.Add(protocol.Record{Timestamp: time.Now().UnixMilli(), Value: make([]byte, 100_000)})
	response, err := c.ask(1, &kmsg.ProduceRequest{Version: 9, Acks: -1, TimeoutMillis: 30_000, Topics: []kmsg.ProduceRequestTopic{{
		Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch.Finish()}},
	}}})
	require.NoError(c, err)
	return kerr.ErrorForCode(response.(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode)
}

func TestBrokerWithManyPartitionsStartsOnAFullDiskAndMakesRoom(t *testing.T) {
	const topics, partitions = 8, 1000
	c := startCluster(t, 1)
	node, producer := c.node(1), c.client(kgo.ProducerBatchCompression(kgo.NoCompression()))
	for i := range topics {
		c.createTopic("wide-"+strconv.Itoa(i), partitions, 1)
		c.produce(producer, "wide-"+strconv.Itoa(i), partitions, 0)
	}
	c.createTopic("orders", 1, 1)
	c.produce(producer, "orders", 1, 0)
	c.createTopic("large", 1, 1)
	for range 300 {
		require.NoError(t, c.tryProduce("large"))
	}
	c.until("the reserve has grown with the partitions", func() bool {
		info, err := os.Stat(filepath.Join(c.disks[1].DataDir(), "klamm-reserve"))
		return err == nil && info.Size() > 16<<20
	})

	for round, end := range []func(){node.Kill, func() { require.NoError(t, node.Stop()) }} {
		c.fill(1)
		end()
		c.fill(1)
		node.Start()
		c.fill(1) // the start has freed the journal's files
		require.Len(t, c.consume("new-"+strconv.Itoa(round), "wide-7", partitions), partitions)
		c.fill(1)
		require.ErrorIs(t, c.tryProduce("orders"), kerr.KafkaStorageError)
		require.Contains(t, c.doctor(1), "producers are refused")
		require.Contains(t, node.Log(), "a disk is full")
		require.NotContains(t, node.Log(), "offline")
	}

	_, err := c.admin.DeleteTopic(c.bounded(), "large")
	require.NoError(t, err)
	c.produce(producer, "orders", 1, 1)
	require.Equal(t, []string{"0", "1"}, c.consume("last", "orders", 2)[0])
	require.NotContains(t, c.doctor(1), "producers are refused")
}
