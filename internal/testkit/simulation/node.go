package simulation

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/internal/testhook"
	"github.com/klamm/klamm/internal/testkit/nemesis"
	"github.com/klamm/klamm/internal/testkit/simulation/network"
)

// node is a [nemesis.Broker] on a simulated machine.
type node struct {
	world    *world
	id       int32
	host     netip.Addr
	settings map[string]string
	disk     *disk
	log      *os.File
	// process is the latest one.
	process *process

	mu      sync.Mutex
	crashes []error
}

// process is one run of a broker. Goroutines cannot be killed, so one that has exited has
// lost its sockets, its disk and its log, and winds down where nobody can see it.
type process struct {
	sockets *network.Process
	log     *os.File
	serving atomic.Bool
	// terminated ends at SIGTERM. exited ends once the process has, and exit sees to that.
	terminated, exited context.Context
	terminate, exit    func()
}

// Write adds to the node's log.
func (p *process) Write(line []byte) (int, error) {
	if p.exited.Err() != nil {
		return len(line), nil
	}
	return p.log.Write(line)
}

func (n *node) String() string     { return fmt.Sprint(n.id) }
func (n *node) ID() int32          { return n.id }
func (n *node) Host() string       { return n.host.String() }
func (n *node) LogFile() string    { return n.log.Name() }
func (n *node) Disk() nemesis.Disk { return n.disk }
func (n *node) Serving() bool      { return n.process.serving.Load() }

func (n *node) Start() {
	p := &process{sockets: n.world.network.Process(n.host), log: n.log}
	exited, markExited := context.WithCancel(context.Background())
	p.exited, p.exit = exited, sync.OnceFunc(func() {
		// The sockets go first, so that the disk holds all that any answer has promised.
		p.sockets.Exit()
		n.disk.unmount()
		markExited()
	})
	p.terminated, p.terminate = context.WithCancel(exited)
	machine := testhook.Machine{Disk: n.disk.mount(exited, p.sockets.AwaitResume), Listen: p.sockets.Listen, Dial: p.sockets.Dial}
	n.process = p
	n.world.processes.Go(func() {
		defer p.exit()
		if err := n.serve(p, machine); err != nil && exited.Err() == nil {
			n.crashed(fmt.Errorf("broker %d ended with an error: %w", n.id, err))
		}
	})
}

func (n *node) serve(p *process, machine testhook.Machine) error {
	running, err := broker.Start(testhook.WithMachines(p.terminated, func(int32) testhook.Machine { return machine }), broker.Config{
		Settings: n.settings, HTTP: fmt.Sprint(n.host, ":", nemesis.HTTPPort), Log: p,
	})
	if err != nil {
		return err
	}
	p.serving.Store(true)
	select {
	case <-running.Done():
	case <-p.terminated.Done():
	}
	if p.exited.Err() != nil {
		_ = testhook.Of(running).Kill(n.id) // this spares it the wait for a hand-over
	}
	return running.Close()
}

func (n *node) crashed(err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.crashes = append(n.crashes, err)
}

func (n *node) Crashes() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return errors.Join(n.crashes...)
}

func (n *node) Kill() (await func()) {
	n.process.exit()
	return func() {}
}

func (n *node) Terminate() (await func()) {
	p := n.process
	p.terminate()
	return func() {
		select {
		case <-p.exited.Done():
		case <-time.After(stretch * nemesis.Patience):
			n.crashed(fmt.Errorf("broker %d does not stop; the goroutines are in %s", n.id, n.world.saveGoroutines()))
			p.exit()
		}
	}
}

// Pause holds up all that the broker does to its sockets and its disk. Its timers still fire.
func (n *node) Pause() (resume func()) { return n.process.sockets.Pause() }
