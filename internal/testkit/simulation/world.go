package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/testkit/nemesis"
	"github.com/klamm/klamm/internal/testkit/simulation/network"
	"github.com/klamm/klamm/internal/vfs"
)

// speeds are the mean times of a packet, or of half a sync. The seed picks one for the network, and one for each disk.
var speeds = []time.Duration{100 * time.Microsecond, time.Millisecond, 5 * time.Millisecond, 20 * time.Millisecond}

// world is the machines of a run, and the network between them.
type world struct {
	t *testing.T
	// evidence is a real directory.
	evidence string
	luck     *rand.Rand
	network  *network.Network
	clients  *network.Process
	hosts    byte
	// processes counts the brokers' runs, also those that are winding down.
	processes sync.WaitGroup
	sites     []*site
}

func newWorld(t *testing.T, seed uint64, evidence string) *world {
	w := &world{t: t, evidence: evidence, luck: rand.New(rand.NewPCG(seed, 1<<48))}
	w.network = network.New(seed, w.speed())
	w.clients = w.network.Process(w.newHost())
	return w
}

func (w *world) speed() time.Duration { return speeds[w.luck.IntN(len(speeds))] }

// newHost returns a loopback address, so that a dialer which misses the simulation reaches no other machine.
func (w *world) newHost() netip.Addr {
	w.hosts++
	return netip.AddrFrom4([4]byte{127, 1, 0, w.hosts})
}

func (w *world) dial(ctx context.Context, _, address string) (net.Conn, error) {
	return w.clients.Dial(ctx, address)
}

// create makes a file of evidence, which is closed at the end.
func (w *world) create(name ...string) *os.File {
	path := filepath.Join(w.evidence, filepath.Join(name...))
	require.NoError(w.t, os.MkdirAll(filepath.Dir(path), 0o755))
	file, err := os.Create(path)
	require.NoError(w.t, err)
	w.t.Cleanup(func() { assert.NoError(w.t, file.Close()) })
	return file
}

func (w *world) saveGoroutines() (path string) {
	file := w.create("goroutines")
	assert.NoError(w.t, pprof.Lookup("goroutine").WriteTo(file, 2))
	return file.Name()
}

// startCluster starts the brokers of a plan, whose logs go into a directory of the evidence.
func (w *world) startCluster(plan nemesis.Plan, dir string) (cluster nemesis.Cluster) {
	size, _ := plan.Layout()
	for id := range int32(size) {
		cluster = append(cluster, &node{
			world: w, id: id + 1, host: w.newHost(), log: w.create(dir, fmt.Sprintf("broker-%d.log", id+1)),
			disk: &disk{memory: vfs.NewMemory(), syncTime: w.speed(), luck: rand.New(rand.NewPCG(w.luck.Uint64(), 0))},
		})
	}
	for _, broker := range cluster {
		broker.(*node).settings = plan.Settings(broker, cluster)
	}
	cluster.Start()
	return cluster
}

// firewall drops flows of a cluster, to which every other host is a client.
func (w *world) firewall(cluster nemesis.Cluster) nemesis.Drop {
	has := func(brokers nemesis.Cluster, port int, address netip.AddrPort) bool {
		return (port == 0 || port == int(address.Port())) &&
			slices.ContainsFunc(brokers, func(b nemesis.Broker) bool { return b.(*node).host == address.Addr() })
	}
	return func(flows ...nemesis.Flow) (heal func()) {
		return w.network.Drop(func(from, to netip.AddrPort) bool {
			return slices.ContainsFunc(flows, func(f nemesis.Flow) bool {
				return has(f.From, f.FromPort, from) && (has(f.To, f.ToPort, to) || f.To == nil && !has(cluster, 0, to))
			})
		})
	}
}

// end kills what is left, and requires that every broker's goroutines then end.
func (w *world) end() {
	for _, s := range w.sites {
		s.close()
	}
	w.clients.Exit()
	ended := make(chan struct{})
	go func() {
		w.processes.Wait()
		close(ended)
	}()
	select {
	case <-ended:
		time.Sleep(time.Hour) // for the timers that clients have left behind
	case <-time.After(time.Hour):
		w.t.Errorf("a broker that was killed has not wound down; the goroutines are in %s", w.saveGoroutines())
	}
}
