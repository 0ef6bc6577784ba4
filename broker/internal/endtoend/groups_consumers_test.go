package endtoend

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker/brokertest"
)

var briskHeartbeats = brokertest.Settings(map[string]string{
	"group.consumer.min.heartbeat.interval.ms": "50", "group.consumer.heartbeat.interval.ms": "50", "group.consumer.assignment.interval.ms": "0",
})

// crowd is the real consumers of group "g", and what they have been told to own.
type crowd struct {
	t       *testing.T
	cluster *brokertest.Cluster

	mu      sync.Mutex
	changed chan struct{}
	owners  map[int32]string
	// pauses counts the times that each partition was taken from a consumer.
	pauses map[int32]int
}

func newCrowd(t *testing.T, cluster *brokertest.Cluster) *crowd {
	return &crowd{t: t, cluster: cluster, changed: make(chan struct{}, 1), owners: map[int32]string{}, pauses: map[int32]int{}}
}

func (c *crowd) each(note func(partition int32)) func(context.Context, *kgo.Client, map[string][]int32) {
	return func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, partition := range partitions["t"] {
			note(partition)
		}
		select {
		case c.changed <- struct{}{}:
		default:
		}
	}
}

func (c *crowd) join(name string, modern bool, options ...kgo.Opt) *kgo.Client {
	taken := c.each(func(partition int32) {
		delete(c.owners, partition)
		c.pauses[partition]++
	})
	options = append([]kgo.Opt{
		kgo.ConsumerGroup("g"), kgo.ConsumeTopics("t"), kgo.ClientID(name), kgo.HeartbeatInterval(50 * time.Millisecond),
		kgo.MetadataMinAge(10 * time.Millisecond), kgo.OnPartitionsRevoked(taken), kgo.OnPartitionsLost(taken),
		kgo.OnPartitionsAssigned(c.each(func(partition int32) {
			assert.Empty(c.t, c.owners[partition], "partition %d went to %s while it had an owner", partition, name)
			c.owners[partition] = name
		})),
	}, options...)
	if modern {
		options = append(options, kgo.ServerSideBalancer())
	}
	return connect(c.t, c.cluster.Addrs(), options...)
}

// await returns the owners once so many consumers have so many partitions each,
// and the pauses since it last returned.
func (c *crowd) await(consumers, each int) (owners map[int32]string, pauses map[int32]int) {
	c.t.Helper()
	for deadline := time.After(patience); ; {
		c.mu.Lock()
		shares, even := map[string]int{}, 0
		for _, owner := range c.owners {
			if shares[owner]++; shares[owner] == each {
				even++
			}
		}
		if even == consumers && len(c.owners) == consumers*each {
			defer c.mu.Unlock()
			pauses, c.pauses = c.pauses, map[int32]int{}
			return maps.Clone(c.owners), pauses
		}
		c.mu.Unlock()
		select {
		case <-c.changed:
		case <-deadline:
			c.t.Fatalf("waiting for %d consumers with %d partitions each; they have %v", consumers, each, shares)
		}
	}
}

func (c *crowd) groupsOfType(kind string) []string {
	listed, err := kadm.NewClient(connect(c.t, c.cluster.Addrs())).ListGroupsByType(c.t.Context(), []string{kind})
	require.NoError(c.t, err)
	return listed.Groups()
}

func TestPartitionsThatDoNotMoveNeverPauseWhenOneOfTenJoinsOrLeaves(t *testing.T) {
	t.Parallel()
	c := newCrowd(t, brokertest.Start(t, brokertest.Topic("t", 90), briskHeartbeats))
	var first *kgo.Client
	for i := range 9 {
		if client := c.join(fmt.Sprint("c", i), true); i == 0 {
			first = client
		}
	}
	before, _ := c.await(9, 10)
	onlyMovedOnesPaused := func(after map[int32]string, pauses map[int32]int) {
		moved := map[int32]int{}
		for partition, owner := range after {
			if before[partition] != owner {
				moved[partition] = 1
			}
		}
		assert.Len(t, moved, 9)
		assert.Equal(t, moved, pauses)
		before = after
	}

	c.join("tenth", true)
	onlyMovedOnesPaused(c.await(10, 9))
	first.Close()
	onlyMovedOnesPaused(c.await(9, 10))
}

func TestRealConsumersRollToTheConsumerProtocolAndBack(t *testing.T) {
	t.Parallel()
	for _, balancer := range []kgo.GroupBalancer{kgo.RangeBalancer(), kgo.CooperativeStickyBalancer()} {
		t.Run(balancer.ProtocolName(), func(t *testing.T) {
			t.Parallel()
			c := newCrowd(t, brokertest.Start(t, brokertest.Topic("t", 6), briskHeartbeats))
			old := c.join("old", false, kgo.Balancers(balancer))
			c.await(1, 6)
			modern := c.join("modern", true)
			c.await(2, 3)
			c.join("late", false, kgo.Balancers(balancer))
			c.await(3, 2)
			assert.Equal(t, []string{"g"}, c.groupsOfType("consumer"))

			modern.Close()
			c.await(2, 3)
			assert.Equal(t, []string{"g"}, c.groupsOfType("classic"))
			old.Close()
			c.await(1, 6)
		})
	}
}

func TestConsumersPickUpNewPartitions(t *testing.T) {
	t.Parallel()
	for _, modern := range []bool{false, true} {
		c := newCrowd(t, brokertest.Start(t, brokertest.Topic("t", 2), briskHeartbeats))
		client := c.join("a", modern, kgo.MetadataMaxAge(100*time.Millisecond))
		c.await(1, 2)
		_, err := kadm.NewClient(client).UpdatePartitions(t.Context(), 5, "t")
		require.NoError(t, err)
		c.await(1, 5)
	}
}
