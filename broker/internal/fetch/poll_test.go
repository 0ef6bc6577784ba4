package fetch

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/broker/internal/replica/rules"
	"github.com/klamm/klamm/broker/internal/server"
	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

const partitionsOfEach = 20

// consumer fetches the empty topics a and b from a lone broker, and counts the partitions that are read for it.
type consumer struct {
	context.Context
	t           *testing.T
	replicas    *replica.Set
	sessions    Sessions
	denied      string
	aclRevision uint64
	reads       atomic.Int64
	attached    int
}

// idleController is the controller of a broker that has nothing to ask of it.
type idleController struct{ replica.Controller }

func (idleController) WatchDisk() func()  { return func() {} }
func (idleController) BrokerEpoch() int64 { return 1 }

func ledHere(topic string, index, partitionEpoch int32) metadata.Record {
	state := metadata.Partition{Leader: 1, PartitionEpoch: partitionEpoch, Replicas: []int32{1}, ISR: []int32{1}}
	return &metadata.PartitionRecord{TopicID: protocol.UUID{topic[0]}, Index: index, Partition: state}
}

func withConsumer(t *testing.T, test func(*testing.T, *consumer)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		settings, _, err := config.Load(config.Sources{})
		require.NoError(t, err)
		c := &consumer{Context: t.Context(), t: t}
		c.replicas, err = replica.Open(replica.Options{
			NodeID: 1, Settings: func() *config.Settings { return settings }, Dirs: []string{"/data"}, FS: vfs.NewMemory(),
			Controller: idleController{}, Logger: zerolog.Nop(),
		})
		require.NoError(t, err)
		defer c.replicas.Close()
		c.apply(&metadata.BrokerRecord{Broker: metadata.Broker{ID: 1, Epoch: 1}})
		c.create("a")
		c.create("b")
		test(t, c)
	})
}

func (c *consumer) apply(records ...metadata.Record) {
	image := c.replicas.Image()
	change, err := image.Apply(image.Index()+1, records)
	require.NoError(c.t, err)
	c.replicas.Apply(change)
	synctest.Wait()
}

func (c *consumer) create(topic string) {
	records := []metadata.Record{&metadata.TopicRecord{Name: topic, ID: protocol.UUID{topic[0]}}}
	for index := range int32(partitionsOfEach) {
		records = append(records, ledHere(topic, index, 0))
	}
	c.apply(records...)
}

func (c *consumer) MayRead(key Key) bool { return key.Topic != c.denied }

func (c *consumer) Attach(server.Payload) []byte {
	c.attached++
	return nil
}

func (c *consumer) Locate(key Key) (*replica.Partition, error) {
	if c.reads.Add(1); !c.MayRead(key) {
		return nil, kerr.TopicAuthorizationFailed
	}
	return c.replicas.Lookup(protocol.UUID{key.Topic[0]}, key.Partition)
}

// fetch names every partition, unless it continues a session.
func (c *consumer) fetch(id, epoch int32) *kmsg.FetchResponse {
	request := &kmsg.FetchRequest{Version: 12, SessionID: id, SessionEpoch: epoch, MinBytes: 1, MaxBytes: 1 << 20, MaxWaitMillis: 500}
	for _, name := range []string{"a", "b"} {
		topic := kmsg.FetchRequestTopic{Topic: name}
		for index := range int32(partitionsOfEach) {
			partition := kmsg.NewFetchRequestTopicPartition()
			partition.Partition, partition.PartitionMaxBytes = index, 1<<20
			topic.Partitions = append(topic.Partitions, partition)
		}
		if id == 0 {
			request.Topics = append(request.Topics, topic)
		}
	}
	return c.sessions.Serve(c, &Request{
		FetchRequest: request, Follower: rules.Member{ID: -1}, Image: c.replicas.Image(), ACLRevision: c.aclRevision, ByteLimit: 1 << 20, SessionSlots: 1,
	})
}

func requireAllRefused(t *testing.T, response *kmsg.FetchResponse, topic string) {
	require.Len(t, response.Topics, 1)
	require.Equal(t, topic, response.Topics[0].Topic)
	require.Len(t, response.Topics[0].Partitions, partitionsOfEach)
	require.False(t, slices.ContainsFunc(response.Topics[0].Partitions, func(p kmsg.FetchResponseTopicPartition) bool { return p.ErrorCode == 0 }))
}

func TestSessionReadsOnlyWhatAChangeOfMetadataConcerns(t *testing.T) {
	withConsumer(t, func(t *testing.T, c *consumer) {
		id := c.fetch(0, initialEpoch).SessionID
		c.reads.Store(0)

		c.create("c")
		c.aclRevision++
		require.Empty(t, c.fetch(id, 1).Topics)
		require.Zero(t, c.reads.Swap(0))

		c.apply(ledHere("a", 3, 1))
		require.Empty(t, c.fetch(id, 2).Topics)
		require.EqualValues(t, 1, c.reads.Swap(0))

		c.apply(&metadata.RemoveTopicRecord{ID: protocol.UUID{'b'}})
		requireAllRefused(t, c.fetch(id, 3), "b")
		require.EqualValues(t, partitionsOfEach, c.reads.Load())
	})
}

func TestSessionLearnsThatItHasLostTheRightToAnIdleTopic(t *testing.T) {
	withConsumer(t, func(t *testing.T, c *consumer) {
		id := c.fetch(0, initialEpoch).SessionID
		c.reads.Store(0)
		c.denied, c.aclRevision = "a", 1
		requireAllRefused(t, c.fetch(id, 1), "a")
		require.EqualValues(t, partitionsOfEach, c.reads.Load())
	})
}

func TestLongPollReadsAgainOnlyThePartitionThatWokeIt(t *testing.T) {
	withConsumer(t, func(t *testing.T, c *consumer) {
		answer := make(chan *kmsg.FetchResponse)
		go func() { answer <- c.fetch(0, finalEpoch) }()
		synctest.Wait()
		c.reads.Store(0)
		c.apply(ledHere("a", 3, 1))
		c.apply(ledHere("b", 4, 1))
		require.Len(t, (<-answer).Topics[1].Partitions, partitionsOfEach)
		require.EqualValues(t, 2, c.reads.Load())
	})
}
