package bench

import (
	"errors"
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

// dimensions are the ways in which a broker's load grows. Each is measured on a
// new broker at a size and at ten times that size.
var dimensions = []struct {
	name string
	size int
	// grow puts the load on the broker, and returns the time that the work took.
	grow func(t *testing.T, s *server, size int) time.Duration
}{
	{"partitions", 1000, growPartitions},
	{"connections", 500, growConnections},
	{"groups", 100, growGroups},
	{"GB of backlog", 1, growBacklog},
}

func TestScale(t *testing.T) {
	text := "\nKlamm has klamm.sync.acks=false.\n\n| Load | Time to build it | CPU | Peak memory | One produce beside it | Stop | Restart |\n|---|--:|--:|--:|--:|--:|--:|\n"
	for _, d := range dimensions {
		for _, size := range []int{d.size, 10 * d.size} {
			t.Run(fmt.Sprint(d.name, "=", size), func(t *testing.T) {
				cluster := startWithFewFiles(t)
				s, node := fromCluster(klamm, cluster), cluster.Nodes[0]
				took := d.grow(t, s, size)
				// A log puts off some of its work for five seconds.
				time.Sleep(6 * time.Second)
				s.settle(t)
				cpu := s.cpu(t)
				var costs []float64
				for range 5 {
					scoped(t, func(t *testing.T) { costs = append(costs, oneProduce(t, s)) })
				}
				_, peak := s.resident()
				ends := endOffsets(t, s)

				stopping := time.Now()
				require.NoError(t, node.Stop())
				began := time.Now()
				node.Start()
				text += fmt.Sprintf("| %d %s | %s s | %s s | %.0f MB | %s CPU µs | %d ms | %d ms |\n",
					size, d.name, threeDigits(took.Seconds()), threeDigits(cpu.Seconds()), peak, threeDigits(median(costs)),
					began.Sub(stopping).Milliseconds(), time.Since(began).Milliseconds())
				require.Equal(t, ends, endOffsets(t, s), "the restart lost records")
			})
		}
	}
	fmt.Println(text)
}

// oneProduce gives the CPU of a request that shares its wake-up and its write with no other.
func oneProduce(t *testing.T, s *server) float64 {
	const count = 10_000
	load, topic, p := newPayload(1, 100, protocol.Builder{}), s.createTopic(t, 1), dial(t, s.addrs[0])
	_, cpu := s.measure(t, func() {
		require.NoError(t, p.exchange(encode(produceRequest(topic, 0, load.batch)), count, 1, 1, risingOffsets(load)))
	})
	return microseconds(cpu) / count
}

// endOffsets adds up the ends of each topic's partitions, with those of the internal topics.
func endOffsets(t *testing.T, s *server) map[string]int64 {
	client := rig.Client(t, s.addrs)
	defer client.Close()
	topics, err := kadm.NewClient(client).ListTopicsWithInternal(t.Context())
	require.NoError(t, err)
	ends, err := kadm.NewClient(client).ListEndOffsets(t.Context(), topics.Names()...)
	require.NoError(t, errors.Join(err, ends.Error()))
	sums := map[string]int64{}
	ends.Each(func(end kadm.ListedOffset) { sums[end.Topic] += end.Offset })
	return sums
}

func startWithFewFiles(t *testing.T) *rig.Cluster {
	options := unsyncedOptions(1)
	options.Prepare = func(node *rig.Node) {
		command := node.Command
		node.Command = func(properties string) *exec.Cmd {
			return exec.Command("prlimit", append([]string{"--nofile=8192"}, command(properties).Args...)...)
		}
	}
	return rig.StartKlamm(t, options)
}

// keptTopic creates a topic that outlasts a restart.
func keptTopic(t *testing.T, s *server, partitions int) string {
	created, err := kadm.NewClient(rig.Client(t, s.addrs)).CreateTopic(t.Context(), int32(partitions), 1, nil, newName())
	require.NoError(t, err)
	return created.Topic
}

// growPartitions creates the partitions, and writes and reads a record in each.
func growPartitions(t *testing.T, s *server, count int) time.Duration {
	load, p := newPayload(1, 100, protocol.Builder{}), dial(t, s.addrs[0])
	wall, _ := s.measure(t, func() {
		topic := keptTopic(t, s, count)
		for partition := range count {
			require.NoError(t, p.exchange(encode(produceRequest(topic, partition, load.batch)), 1, 1, 1, risingOffsets(load)))
		}
		for partition := range count {
			require.NoError(t, p.drain(topic, partition, load, 1))
		}
	})
	return wall
}

// growConnections opens the connections, and has each produce a record and stay.
func growConnections(t *testing.T, s *server, count int) time.Duration {
	load, topic := newPayload(1, 100, protocol.Builder{}), keptTopic(t, s, 1)
	request := encode(produceRequest(topic, 0, load.batch))
	wall, _ := s.measure(t, func() {
		for range count {
			require.NoError(t, dial(t, s.addrs[0]).exchange(request, 1, 1, 1, risingOffsets(load)))
		}
	})
	return wall
}

// growGroups has a member join each group, take its assignment and commit.
func growGroups(t *testing.T, s *server, count int) time.Duration {
	topic, conn := keptTopic(t, s, 1), wiretest.Dial(t, s.addrs[0])
	wiretest.Ask[*kmsg.FindCoordinatorResponse](t, conn, 3, &kmsg.FindCoordinatorRequest{CoordinatorKey: "first"})
	subscription := (&kmsg.ConsumerMemberMetadata{Topics: []string{topic}}).AppendTo(nil)
	wall, _ := s.measure(t, func() {
		for range count {
			group := newName()
			joined := wiretest.Ask[*kmsg.JoinGroupResponse](t, conn, 3, &kmsg.JoinGroupRequest{
				Group: group, SessionTimeoutMillis: 600_000, RebalanceTimeoutMillis: 60_000, ProtocolType: "consumer",
				Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription}},
			})
			require.Zero(t, joined.ErrorCode)
			synced := wiretest.Ask[*kmsg.SyncGroupResponse](t, conn, 3, &kmsg.SyncGroupRequest{Group: group, Generation: joined.Generation, MemberID: joined.MemberID})
			require.Zero(t, synced.ErrorCode)
			commit := commitRequest(group, topic, 0)
			commit.Generation, commit.MemberID = joined.Generation, joined.MemberID
			require.NoError(t, kerr.ErrorForCode(wiretest.Ask[*kmsg.OffsetCommitResponse](t, conn, 8, commit).Topics[0].Partitions[0].ErrorCode))
		}
	})
	return wall
}

// growBacklog writes the backlog and reads it back.
func growBacklog(t *testing.T, s *server, gigabytes int) time.Duration {
	load, topic, p := newPayload(1000, 1000, protocol.Builder{}), keptTopic(t, s, 1), dial(t, s.addrs[0])
	wall, _ := s.measure(t, func() {
		require.NoError(t, p.exchange(encode(produceRequest(topic, 0, load.batch)), gigabytes*1000, 1, inFlight, risingOffsets(load)))
		require.NoError(t, p.drain(topic, 0, load, gigabytes*1000))
	})
	return wall
}
