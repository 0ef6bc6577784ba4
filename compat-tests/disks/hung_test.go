package disks

import (
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const resumeWithin = 15 * time.Second

// commit commits an offset for each of so many groups that every broker coordinates some.
func (c *cluster) commit(offset int64) error {
	var commits sync.WaitGroup
	ctx := c.bounded()
	for i := range 12 {
		commits.Go(func() {
			offsets := kadm.Offsets{"orders": {0: {Topic: "orders", At: offset, LeaderEpoch: -1}}}
			for ctx.Err() == nil && c.admin.CommitAllOffsets(ctx, "group-"+strconv.Itoa(i), offsets) != nil {
				<-time.After(50 * time.Millisecond)
			}
		})
	}
	commits.Wait()
	return ctx.Err()
}

func (c *cluster) awaitWholeISRs(asked int32, topic string) {
	c.until("every ISR is whole", func() bool {
		partitions := c.partitions(asked, topic)
		return len(partitions) > 0 && !slices.ContainsFunc(partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return len(p.ISR) < 3 })
	})
}

// Each broker leads one partition and follows two, and holds its Raft log on the same disk.
func TestWritesResumeWithoutAFrozenDiskAndItsBrokerReturnsAtTheThaw(t *testing.T) {
	for name, offset := range map[string]int32{"active controller": 0, "standby controller": 1} {
		t.Run(name, func(t *testing.T) {
			c := startCluster(t, 3)
			c.createTopic("orders", 3, 3)
			c.createTopic("single", 3, 1)
			producer := c.client()
			c.produce(producer, "orders", 3, 0)
			c.produce(producer, "single", 3, 0)
			require.NoError(t, c.commit(0))
			frozen := (c.activeController()-1+offset)%3 + 1
			other := frozen%3 + 1

			thaw, began := c.freeze(frozen), time.Now()
			committed := make(chan error, 1)
			go func() { committed <- c.commit(1) }()
			c.produce(producer, "orders", 3, 1)
			t.Logf("writes resumed after %v", time.Since(began))
			require.NoError(t, <-committed)
			t.Logf("commits resumed after %v", time.Since(began))
			require.Less(t, time.Since(began), resumeWithin)
			for _, id := range []int32{frozen, other} {
				require.Contains(t, c.doctor(id), c.disks[frozen].DataDir()+" on broker")
			}
			require.Contains(t, c.node(frozen).Log(), "a disk hangs")

			// The freeze outlasts a session, after which a broker that takes in no metadata would be fenced.
			value := 2
			for ; time.Since(began) < 25*time.Second; value++ {
				c.createTopic("new-"+strconv.Itoa(value), 3, 3)
				c.produce(producer, "orders", 3, value)
				<-time.After(time.Second)
			}
			require.Len(t, c.partitions(frozen, "new-2"), 3)
			require.Len(t, c.consume("reader", "single", 3), 3, "an only replica is still read")

			thaw()
			c.awaitWholeISRs(other, "orders")
			require.NotContains(t, c.doctor(frozen), "disk-hung")
			c.produce(producer, "single", 3, 1)
			for _, values := range c.consume("after", "orders", 3*value) {
				require.Len(t, values, value)
				for i, read := range values {
					require.Equal(t, strconv.Itoa(i), read)
				}
			}
		})
	}
}

func TestPausedProcessIsNotTakenForAHungDisk(t *testing.T) {
	c := startCluster(t, 1)
	c.createTopic("orders", 1, 1)
	producer := c.client()
	c.produce(producer, "orders", 1, 0)

	// The short freeze makes sure that the pause begins with a write under way.
	thaw, written := c.freeze(1), make(chan struct{})
	go func() { defer close(written); c.produce(producer, "orders", 1, 1) }()
	<-time.After(2 * time.Second)
	c.node(1).Signal(syscall.SIGSTOP)
	thaw()
	<-time.After(12 * time.Second)
	c.node(1).Signal(syscall.SIGCONT)
	<-written
	require.NoError(t, c.node(1).Stop())
	require.NotContains(t, c.node(1).Log(), "hangs")
}

func TestStopDoesNotWaitForAFrozenDisk(t *testing.T) {
	c := startCluster(t, 3)
	c.createTopic("orders", 3, 3)
	producer := c.client()
	c.produce(producer, "orders", 3, 0)
	node := c.node(c.activeController())

	thaw, began := c.freeze(node.ID), time.Now()
	node.Signal(syscall.SIGTERM)
	// The kernel ends no process that has a thread in a frozen write, so its last words must do.
	node.Await("its last words", func() bool { return strings.Contains(node.Log(), "stops without closing its logs") })
	t.Logf("stopped after %v", time.Since(began))
	require.Less(t, time.Since(began), resumeWithin)
	_, err := net.Dial("tcp", node.Addr)
	require.ErrorIs(t, err, syscall.ECONNREFUSED)
	c.produce(producer, "orders", 3, 1)

	thaw()
	require.Error(t, node.Wait())
	node.Start()
	c.awaitWholeISRs(node.ID, "orders")
}

func TestStopIsPromptOnAReadOnlyDisk(t *testing.T) {
	for name, offset := range map[string]int32{"active controller": 0, "standby controller": 1} {
		t.Run(name, func(t *testing.T) {
			c := startCluster(t, 3)
			c.createTopic("orders", 3, 3)
			producer := c.client()
			c.produce(producer, "orders", 3, 0)
			node := c.node((c.activeController()-1+offset)%3 + 1)
			c.makeReadOnly(node.ID)
			c.produce(producer, "orders", 3, 1)

			began := time.Now()
			require.Error(t, node.Stop(), "such a stop is not clean")
			t.Logf("stopped after %v", time.Since(began))
			require.Less(t, time.Since(began), 10*time.Second)
			c.produce(producer, "orders", 3, 2)
		})
	}
}
