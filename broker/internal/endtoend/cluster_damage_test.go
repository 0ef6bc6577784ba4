package endtoend

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testhook"
	"github.com/klamm/klamm/protocol"
)

// replicatedOrders starts a controller and three brokers, the leader first, with three batches in orders-0.
func replicatedOrders(t *testing.T, shared settings) (brokers []*process, values []string) {
	controller := newQuorum(t, 1, "controller")[0]
	for id := range int32(3) {
		p := newProcess(t, id+2, "broker").list(controller)
		for key, value := range shared {
			p.settings[key] = value
		}
		brokers = append(brokers, p)
	}
	start(t, append(brokers, controller)...)
	createTopic(t, brokers[0].addr, "orders", 1, 3)
	for i := range 3 {
		values = append(values, produce(t, brokers[0].Addrs(), "orders", fmt.Sprint("batch ", i, " "), 2)...)
	}
	at := leadersOf(t, brokers[0].addr, "orders")[0] - 2
	brokers[0], brokers[at] = brokers[at], brokers[0]
	return brokers, values
}

func (p *process) segment() string {
	return filepath.Join(p.dir, "orders-0", "00000000000000000000.log")
}

func (p *process) readSegment() []byte {
	data, err := os.ReadFile(p.segment())
	require.NoError(p.t, err)
	return data
}

func (p *process) stop() { require.NoError(p.t, testhook.Of(p.Broker).Stop(p.id)) }

// flip changes one bit at a position in the segment's second batch.
func (p *process) flip(position int) {
	data := p.readSegment()
	position += protocol.Batch(data).Size()
	file, err := os.OpenFile(p.segment(), os.O_WRONLY, 0)
	require.NoError(p.t, err)
	_, err = file.WriteAt([]byte{data[position] ^ 1}, int64(position))
	require.NoError(p.t, err)
	require.NoError(p.t, file.Close())
}

// awaitReplacement returns once the broker has set its log aside, and all have the sound one.
func awaitReplacement(t *testing.T, damaged *process, brokers []*process, sound []byte) {
	eventually(t, func(t *assert.CollectT) {
		assert.Contains(t, damaged.log.String(), "a replica that was damaged is back in sync")
	})
	awaitInSync(t, damaged.addr, "orders", 3)
	for _, p := range brokers {
		require.Equal(t, sound, p.readSegment())
	}
	kept, err := filepath.Glob(filepath.Join(damaged.dir, "orders-0.*-damaged-stray", "*.log"))
	require.NoError(t, err)
	require.Len(t, kept, 1)
}

var flippedFields = map[string]int{"offset": 6, "epoch": 15, "record": 70}

func TestReplicaThatIsFoundDamagedAtItsStartIsCopiedAnew(t *testing.T) {
	t.Parallel()
	brokers, values := replicatedOrders(t, nil)
	victim, sound := brokers[0], brokers[0].readSegment()
	victim.stop()
	require.NoError(t, os.Truncate(victim.segment(), int64(protocol.Batch(sound).Size())))
	start(t, victim)
	awaitReplacement(t, victim, brokers, sound)
	requireValues(t, victim.Addrs(), "orders", values)
}

func TestLeadersFlippedBitNeverReachesAFollowerThatCopiesIt(t *testing.T) {
	t.Parallel()
	for field, position := range flippedFields {
		t.Run(field, func(t *testing.T) {
			t.Parallel()
			brokers, values := replicatedOrders(t, nil)
			leader, emptied, sound := brokers[0], brokers[2], brokers[0].readSegment()
			emptied.stop()
			require.NoError(t, os.RemoveAll(filepath.Dir(emptied.segment())))
			leader.flip(position)
			start(t, emptied)
			awaitReplacement(t, leader, brokers, sound)
			require.NotContains(t, emptied.log.String(), "damaged")
			requireValues(t, leader.Addrs(), "orders", values)
		})
	}
}

func TestBackgroundCheckFindsDamageThatNobodyReads(t *testing.T) {
	t.Parallel()
	brokers, _ := replicatedOrders(t, settings{"klamm.log.check.interval.ms": "20"})
	follower, sound := brokers[1], brokers[0].readSegment()
	follower.flip(flippedFields["epoch"])
	awaitReplacement(t, follower, brokers, sound)
}

func TestLastCopyInSyncIsKeptAsItIsUntilASoundOneLeads(t *testing.T) {
	t.Parallel()
	brokers, values := replicatedOrders(t, nil)
	last, sound := brokers[0], brokers[0].readSegment()
	for _, p := range slices.Backward(brokers) {
		p.stop()
	}
	last.flip(flippedFields["record"])
	// The time on the file is what makes a start read it, and the clock may not have moved on.
	require.NoError(t, os.Chtimes(last.segment(), time.Time{}, time.Unix(1, 0)))
	damaged := last.readSegment()
	start(t, last)
	eventually(t, func(c *assert.CollectT) { assert.Equal(c, []int32{-1}, leadersOf(t, last.addr, "orders")) })
	require.Equal(t, damaged, last.readSegment())

	start(t, brokers[1], brokers[2])
	awaitReplacement(t, last, brokers, sound)
	requireValues(t, last.Addrs(), "orders", values)
}

func TestRestartedBrokerIsReadyOnlyOnceItIsBackInSync(t *testing.T) {
	t.Parallel()
	brokers, _ := replicatedOrders(t, settings{"replica.fetch.max.bytes": "1"})
	leader, restarted := brokers[0], brokers[2]
	admin := kadm.NewClient(newClient(t, leader.Addrs()))
	throttle := func(bytesPerSecond string) {
		_, err := admin.AlterBrokerConfigs(bounded(t), []kadm.AlterConfig{{Name: "follower.replication.throttled.rate", Value: &bytesPerSecond}})
		require.NoError(t, err)
	}
	throttle("1")
	_, err := admin.AlterTopicConfigs(bounded(t), []kadm.AlterConfig{{Name: "follower.replication.throttled.replicas", Value: new("*")}}, "orders")
	require.NoError(t, err)
	restarted.stop()
	require.NoError(t, os.RemoveAll(filepath.Dir(restarted.segment())))

	running, err := broker.Start(bounded(t), broker.Config{DataDir: restarted.dir, Settings: restarted.settings, HTTP: "127.0.0.1:0"})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, running.Close()) })
	s := siteAt(t, &brokertest.Cluster{Broker: running}, running.HTTPAddr())
	require.Contains(t, s.expect(http.StatusServiceUnavailable, "GET /readyz"), "not yet back in sync in 1 of its partitions, such as orders-0")

	throttle("1000000000")
	eventually(t, func(t *assert.CollectT) {
		body, _ := io.ReadAll(s.open("GET /readyz").Body)
		assert.Equal(t, "ready\n", string(body))
	})
	require.Len(t, restarted.readSegment(), len(leader.readSegment()))
}
