package endtoend

import (
	"context"
	"fmt"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/internal/testhook"
	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// onDisks is three brokers with default settings, each on a disk that the test controls.
type onDisks struct {
	*testing.T
	*broker.Broker
	disks [3]*vfs.Memory
}

func startOnDisks(t *testing.T, settings map[string]string) *onDisks {
	c := &onDisks{T: t, disks: [3]*vfs.Memory{vfs.NewMemory(), vfs.NewMemory(), vfs.NewMemory()}}
	var err error
	c.Broker, err = broker.Start(testhook.WithDisks(t.Context(), func(id int32) vfs.FS { return c.disks[id-1] }), broker.Config{
		DataDir: t.TempDir(), Listen: "127.0.0.1:0", Brokers: 3, Settings: settings,
		Topics: []broker.Topic{{Name: "orders", Partitions: 1, Replicas: 3}},
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	return c
}

func (c *onDisks) producer(options ...kgo.Opt) *kgo.Client {
	return connect(c, c.Addrs(), append(options, kgo.DefaultProduceTopic("orders"), kgo.ProducerLinger(0))...)
}

// endOn returns where broker i's replica would end if it started on a disk.
func (c *onDisks) endOn(i int, disk *vfs.Memory) (endOffset int64) {
	store, err := storage.Open(storage.Options{Dirs: c.DataDirs()[i : i+1], FS: disk})
	require.NoError(c, err)
	defer store.Close()
	for _, id := range store.List() {
		if id.TopicPartition == (protocol.TopicPartition{Topic: "orders"}) {
			log, err := store.Log(id, storage.Config{FlushMs: math.MaxInt64})
			require.NoError(c, err)
			endOffset = log.Offsets().End
		}
	}
	return endOffset
}

func TestAcknowledgedWriteIsOnEveryDisk(t *testing.T) {
	t.Parallel()
	c := startOnDisks(t, nil)
	client := c.producer()
	for count := int64(1); count <= 30; count++ {
		require.NoError(t, client.ProduceSync(t.Context(), kgo.StringRecord(fmt.Sprint(count))).FirstErr())
		for i, disk := range c.disks {
			require.Equal(t, count, c.endOn(i, disk.AfterPowerCut(nil)), "broker %d", i+1)
		}
	}
}

func TestNothingIsSyncedForAcksOneOrWithSyncingOff(t *testing.T) {
	t.Parallel()
	for settings, options := range map[string][]kgo.Opt{
		"true":  {kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite()},
		"false": nil,
	} {
		c := startOnDisks(t, map[string]string{"klamm.sync.acks": settings})
		client := c.producer(append(options, kgo.ConsumeTopics("orders"))...)
		require.NoError(t, client.ProduceSync(t.Context(), kgo.StringRecord("value")).FirstErr())
		require.Equal(t, 1, client.PollFetches(t.Context()).NumRecords())
		unsynced := 0
		for i, disk := range c.disks {
			if c.endOn(i, disk.AfterPowerCut(nil)) == 0 {
				unsynced++
			}
		}
		require.Equal(t, 3, unsynced, "klamm.sync.acks=%s", settings)
	}
}

func TestReplicationGoesOnWhileEveryDiskSyncs(t *testing.T) {
	t.Parallel()
	c := startOnDisks(t, nil)
	durable := c.producer()
	require.NoError(t, durable.ProduceSync(t.Context(), kgo.StringRecord("first")).FirstErr())

	ctx, finish := context.WithCancel(t.Context())
	defer finish()
	var syncing sync.WaitGroup
	for _, disk := range c.disks {
		syncing.Add(1)
		began := sync.OnceFunc(syncing.Done)
		disk.Intercept(func(op vfs.Op, _ string) error {
			if op == vfs.OpSync {
				began()
				<-ctx.Done()
			}
			return nil
		})
	}
	acknowledged := make(chan error, 1)
	durable.Produce(t.Context(), kgo.StringRecord("second"), func(_ *kgo.Record, err error) { acknowledged <- err })
	syncing.Wait()

	quick := c.producer(kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())
	require.NoError(t, quick.ProduceSync(t.Context(), kgo.StringRecord("third")).FirstErr())
	for i, disk := range c.disks {
		require.Eventually(t, func() bool { return c.endOn(i, disk.AfterKill()) == 3 }, time.Minute, time.Millisecond)
	}
	require.Empty(t, acknowledged)
	finish()
	require.NoError(t, <-acknowledged)
}
