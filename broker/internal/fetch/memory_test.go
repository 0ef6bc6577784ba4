package fetch

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/broker/internal/replica/rules"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

func TestSessionsHoldNoMorePartitionsThanTheirMemoryAllows(t *testing.T) {
	withConsumer(t, func(t *testing.T, c *consumer) {
		c.sessions.MaxBytes = 2*partitionsOfEach*partitionBytes - 1
		response := c.fetch(0, initialEpoch)
		require.Zero(t, response.SessionID)
		require.Len(t, response.Topics, 2, "it is served all the same")

		c.sessions.MaxBytes++
		require.NotZero(t, c.fetch(0, initialEpoch).SessionID)
	})
}

func TestResponseEndsOnceEnoughOfItIsCopies(t *testing.T) {
	withConsumer(t, func(t *testing.T, c *consumer) {
		asked := kmsg.FetchRequestTopic{Topic: "a"}
		var partitions []*replica.Partition
		for index := range int32(partitionsOfEach) {
			partition, err := c.Locate(Key{Topic: "a", Partition: index})
			require.NoError(t, err)
			partitions = append(partitions, partition)
			var batch protocol.Builder
			batch.Add(protocol.Record{Value: make([]byte, 1000)})
			written, err := partition.Append(replica.Write{Batch: batch.Finish(), LeaderEpoch: -1})
			require.NoError(t, err)
			require.NoError(t, partition.AwaitCommit(c, written))
			one := kmsg.NewFetchRequestTopicPartition()
			one.Partition, one.PartitionMaxBytes = index, 1<<20
			asked.Partitions = append(asked.Partitions, one)
		}
		// Other readers hold as many files open as they may.
		var held []*storage.Range
		defer func() {
			for _, records := range held {
				records.Release()
			}
		}()
		for _, partition := range partitions {
			for copied := false; !copied; {
				fetched, err := partition.Fetch(c, replica.Fetch{
					Read: storage.Read{Bound: storage.ToHighWatermark, MaxBytes: 1 << 20}, LeaderEpoch: -1, LastEpoch: -1, Follower: rules.Member{ID: -1},
				})
				require.NoError(t, err)
				held, copied = append(held, fetched.Records), fetched.Records.Resident() > 0
			}
		}

		c.sessions.Serve(c, &Request{
			FetchRequest: &kmsg.FetchRequest{Version: 12, SessionEpoch: finalEpoch, MaxBytes: 1 << 20, Topics: []kmsg.FetchRequestTopic{asked}},
			Follower:     rules.Member{ID: -1}, Image: c.replicas.Image(), ByteLimit: 1 << 20, CopyLimit: 2500,
		})
		require.Equal(t, 3, c.attached)
	})
}
