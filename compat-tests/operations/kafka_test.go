package operations

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

func TestTheCommandsWorkAgainstApacheKafka(t *testing.T) {
	if testing.Short() {
		t.Skip("starts two JVMs")
	}
	cluster := rig.NewKafka(t, rig.Options{Nodes: 2, Prepare: func(node *rig.Node) {
		node.Settings["controller.quorum.voters"], _, _ = strings.Cut(node.Settings["controller.quorum.voters"], ",")
		if node.ID == 2 {
			node.Settings["process.roles"], node.Settings["listeners"] = "broker", "PLAINTEXT://"+node.Addr
		}
	}})
	cluster.Nodes[0].Start()
	admin := operator{t: t, bootstrap: cluster.Nodes[0].Addr}
	admin.run(fmt.Sprintf("topics create %s -p %d -r 1", topic, partitions))
	load := startLoad(t, cluster.Addrs()[:1])
	cluster.Nodes[1].Start()
	admin.awaitWhole(1, 1, 2)

	admin.run("brokers config -c log.retention.ms=900000000")
	admin.awaitOutput("brokers config 2", "900000000")
	admin.run("brokers config 2 --loggers -c root=warn")
	require.Regexp(t, `root +broker +WARN`, admin.run("brokers config 2 --loggers"))

	admin.killBalance()
	admin.step("brokers balance --execute")
	admin.requireEven(admin.awaitWhole(1, 1, 2))
	admin.step("brokers elect")

	_, err := admin.try("", "brokers decommission 1")
	require.ErrorContains(t, err, "static quorum")
	admin.step("brokers decommission 2")
	admin.requireEven(admin.awaitWhole(1, 1))
	load.finish(cluster.Addrs()[:1])
}
