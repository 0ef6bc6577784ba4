package backup

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

var seed = flag.Uint64("seed", 1, "decides which process is killed, and when")

func TestBackupsUnderLoadRestoreWhole(t *testing.T) {
	backups := 20
	if testing.Short() {
		backups = 5
	}
	random := rand.New(rand.NewPCG(*seed, 0))
	cluster := rig.StartKlamm(t, rig.Options{Nodes: 3, Prepare: func(node *rig.Node) { serveHTTP(t, node) }, Settings: map[string]string{
		"authorizer.class.name": authorizer, "super.users": "User:ANONYMOUS",
		"offsets.topic.num.partitions": "6", "transaction.state.log.num.partitions": "6",
		"log.cleaner.backoff.ms": "20", "log.initial.task.delay.ms": "0", "log.retention.check.interval.ms": "100", "log.segment.delete.delay.ms": "0",
	}})
	admin := kadm.NewClient(rig.Client(t, cluster.Addrs()))
	traffic, root := startTraffic(t, cluster.Addrs()), t.TempDir()
	var acked acknowledged
	var schemaIDs []int

	for number := range backups {
		// Each directory gets four runs, of which the first is fresh.
		dir, fresh := filepath.Join(root, fmt.Sprint(number/4)), number%4 == 0
		begin := func() *rig.Process {
			return rig.Start(t, "backup", klamm(t, "backup", dir, "-b", cluster.Bootstrap(), "--timeout", rig.Patience.String()))
		}
		meanwhile := func() { time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond) }
		schemaIDs = append(schemaIDs, addTenant(t, cluster.Nodes[0], admin, tenantName(number)))
		cluster.Nodes[0].Await("more traffic", func() bool { return traffic.acknowledged().hasPassed(acked) })
		if number%3 == 1 {
			doomed := begin()
			meanwhile()
			doomed.Kill()
			if !fresh {
				rig.Run(t, klamm(t, "backup", "--verify", dir))
			}
		}

		acked = traffic.acknowledged()
		began, run := time.Now(), begin()
		if number%2 == 1 {
			meanwhile()
			victim := cluster.Nodes[random.IntN(len(cluster.Nodes))]
			victim.Kill()
			victim.Start()
		}
		require.NoError(t, run.Wait())
		t.Logf("backup %d, within %s:\n%s", number, time.Since(began).Round(time.Millisecond), run.Log())

		require.True(t, t.Run(fmt.Sprint("restore ", number), func(t *testing.T) {
			r := restore(t, dir)
			for topic := range plainTopics {
				r.checkPlain(topic, acked)
			}
			for flow := range flows {
				r.checkTransactions(flow, acked)
			}
			r.checkTenants(schemaIDs)
		}), "replay the kills with -seed %d", *seed)
	}
}
