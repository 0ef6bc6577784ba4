package cluster

import (
	"context"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const (
	// These are what the active controller logs as its reason to fence a broker.
	byRefusal = "its port refuses connections"
	bySilence = "has sent no heartbeat"
)

func rounds() int {
	if testing.Short() {
		return 1
	}
	return 3
}

// kill kills a node and brings it back, and reports how long writes stalled.
func kill(t *testing.T, cluster *rig.Cluster, load *load, victim *rig.Node) time.Duration {
	role := "a follower of the controller"
	if victim == activeController(t, cluster) {
		role = "the active controller"
	}
	load.awaitWrites()
	victim.Kill()
	stall := load.awaitWrites()
	t.Logf("kill -9 of node %d, %s: writes resumed after %v", victim.ID, role, stall)
	for _, node := range cluster.Nodes {
		require.NotContains(t, node.Log(), bySilence, "node %d waited out a session", node.ID)
	}
	rejoin(t, cluster, victim)
	return stall
}

func TestKillsLoseAndRepeatNothing(t *testing.T) {
	cluster := startCluster(t)
	load := startLoad(t, cluster, steady)
	var longest time.Duration
	for range rounds() {
		for _, node := range cluster.Nodes {
			longest = max(longest, kill(t, cluster, load, node))
		}
		longest = max(longest, kill(t, cluster, load, activeController(t, cluster)))

		for _, node := range cluster.Nodes {
			node.Signal(syscall.SIGKILL)
		}
		for _, node := range cluster.Nodes {
			<-node.Exited()
		}
		cluster.Start()
		t.Logf("kill -9 of all three, started again at once: writes resumed after %v", load.awaitWrites())
		awaitInSync(t, cluster)
	}
	load.finish(cluster)
	requireIdenticalReplicas(t, cluster)
	t.Logf("longest stall after one kill: %v (the aim is under 3s)", longest)
}

func TestRollingRestartFailsNoProduce(t *testing.T) {
	cluster := startCluster(t)
	load := startLoad(t, cluster, steady)
	for range rounds() {
		for _, node := range cluster.Nodes {
			load.awaitWrites()
			require.NoError(t, node.Stop())
			t.Logf("SIGTERM to node %d: the slowest write took %v", node.ID, load.awaitWrites())
			require.NotContains(t, node.Log(), "without a hand-over")
			rejoin(t, cluster, node)
			for _, other := range cluster.Nodes {
				require.NotContains(t, other.Log(), byRefusal, "node %d had to find out for itself", other.ID)
			}
		}
	}
	load.finish(cluster)
	requireIdenticalReplicas(t, cluster)
}

func TestFrozenControllerIsReplacedAndRejoins(t *testing.T) {
	cluster := startCluster(t)
	load := startLoad(t, cluster, steady)
	frozen := activeController(t, cluster)
	frozen.Signal(syscall.SIGSTOP)
	witness := cluster.Nodes[frozen.ID%3]
	began := time.Now()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		for _, partition := range partitionsOn(t, witness) {
			require.NotContains(t, partition.ISR, frozen.ID)
		}
	}, rig.Patience, 20*time.Millisecond)
	t.Logf("SIGSTOP to the active controller: fenced after %v", time.Since(began).Round(time.Millisecond))

	frozen.Signal(syscall.SIGCONT)
	load.awaitWrites()
	awaitInSync(t, cluster)
	load.finish(cluster)
	requireIdenticalReplicas(t, cluster)
}

func TestSaturatedCoresCauseNoElection(t *testing.T) {
	cluster := startCluster(t)
	// Longer than a broker's session, and than many election timeouts.
	duration := time.Duration(5+5*rounds()) * time.Second
	partitionsBefore, quorumBefore := partitionsOn(t, cluster.Nodes[0]), quorumOn(t, cluster.Nodes[0])

	ctx, cancel := context.WithCancel(t.Context())
	var spinners sync.WaitGroup
	defer spinners.Wait()
	defer cancel()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4 * runtime.NumCPU()))
	for range 3 * runtime.NumCPU() {
		spinners.Go(func() {
			for ctx.Err() == nil { //nolint:revive // spinning is the point
			}
		})
	}
	load := startLoad(t, cluster, steady/10)
	time.Sleep(duration)
	t.Logf("%d busy threads on %d cores for %v: the slowest write took %v", 3*runtime.NumCPU(), runtime.NumCPU(), duration, load.awaitWrites())
	assert.Equal(t, partitionsBefore, partitionsOn(t, cluster.Nodes[0]))
	assert.Equal(t, quorumBefore.LeaderEpoch, quorumOn(t, cluster.Nodes[0]).LeaderEpoch)

	kill(t, cluster, load, activeController(t, cluster))
	cancel()
	load.finish(cluster)
	requireIdenticalReplicas(t, cluster)
}
