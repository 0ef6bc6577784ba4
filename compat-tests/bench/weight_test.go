package bench

import (
	"cmp"
	"net"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/protocol"
)

// weigh starts a new broker, on a directory that is empty or, for Kafka, only
// formatted. It gives the milliseconds from exec to an acknowledged produce, the
// memory and share of a core when idle, and the peak memory after 1.3 GB of load.
func weigh(t *testing.T, contender *server) []float64 {
	prepare, options := rig.NewKafka, brokerOptions(1)
	if contender.name != kafka {
		prepare, options = rig.NewKlamm, unsyncedOptions(1)
		options.Binary = install(t, cmp.Or(binaryOf(contender.name), rig.Binary(t)))
		options.Args = []string{"--http", rig.FreeAddress(t)} // it ships with the console on
	}
	cluster := prepare(t, options)
	node := cluster.Nodes[0]
	began := time.Now()
	node.Launch()
	for {
		conn, err := net.Dial("tcp", node.Addr)
		if err == nil {
			require.NoError(t, conn.Close())
			break
		}
		require.Less(t, time.Since(began), rig.Patience)
		time.Sleep(max(time.Since(began)/100, 200*time.Microsecond))
	}
	produce := func(topic string) time.Time {
		client := rig.Client(t, cluster.Addrs(), kgo.AllowAutoTopicCreation(), kgo.UnknownTopicRetries(-1))
		defer client.Close()
		require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic}).FirstErr())
		return time.Now()
	}
	startup := produce("first").Sub(began)
	// Klamm unmaps its binary soon after the start. The pages that serving needs must count.
	time.Sleep(time.Second)
	produce("second")

	s := fromCluster(contender.name, cluster)
	s.settle(t)
	// This takes in the work that a log puts off for five seconds.
	wall, cpu := s.measure(t, func() { time.Sleep(7 * time.Second) })
	idle, _ := s.resident()
	produceAndFetch(1000, 1000, protocol.Uncompressed, 1000)(t, s)
	produceAndFetch(150, 100, protocol.LZ4, 20_000)(t, s)
	_, peak := s.resident()
	return []float64{microseconds(startup) / 1000, idle, peak, 100 * cpu.Seconds() / wall.Seconds()}
}

// install copies a binary, as a package would. Linux maps a file that is still cached as the
// linker wrote it in larger pieces, so that about 2.5 MB more of it count as resident.
func install(t *testing.T, binary string) string {
	path := filepath.Join(t.TempDir(), "klamm")
	rig.Run(t, exec.Command("cp", binary, path))
	return path
}
