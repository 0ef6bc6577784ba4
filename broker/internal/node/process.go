// Package node wires the parts of a node together, and runs the nodes of one
// process: usually one, or a whole cluster. Package broker is its only caller.
// A [Process]'s methods may be called from any goroutine.
package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/api"
	"github.com/klamm/klamm/broker/internal/budget"
	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/fault"
	"github.com/klamm/klamm/broker/internal/loglevel"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/seeding"
	"github.com/klamm/klamm/broker/internal/web"
	"github.com/klamm/klamm/internal/seed"
	"github.com/klamm/klamm/internal/testhook"
)

// Options configure a [Process].
type Options struct {
	// Settings are those of the first node. The others' follow from them.
	Settings *config.Settings
	Size     int
	Topics   []config.InitialTopic
	// Seed is nil without a seed file.
	Seed *seed.File
	// Throwaway says that the data goes with the process, and allows a reset.
	Throwaway bool
	NoSync    bool
	Machines  testhook.Machines
	Faults    bool
	HTTP      HTTP
	Logger    zerolog.Logger
}

// Process is the nodes of one process.
type Process struct {
	options Options
	budget  *budget.Budget
	slots   []*slot
	// logLevels are those of the only node, which the HTTP server follows too. They are nil with several.
	logLevels *loglevel.Levels
	// voters maps the controllers' ids to their addresses: in memory, unless
	// there is a controller listener.
	voters   map[int32]string
	memory   link.Memory
	failures chan error
	// reserved holds the ports that were chosen for the nodes, also while they are stopped.
	reserved []*os.File
	// web is nil without HTTP, and registryPort unless the schema registry has a port of its own.
	web, registryPort *web.Server
	// faults is nil unless they were asked for.
	faults *fault.Injector
	// hidden and seeded are nil unless the cluster is a throwaway one. seeded is set before started.
	hidden  *api.HiddenTopics
	seeded  *seeding.Seeded
	started atomic.Bool

	// closing ends restarts that are under way.
	closing context.Context
	close   context.CancelCauseFunc
}

// slot keeps a node's id and ports while the node is stopped and started again.
type slot struct {
	id int32
	// settings name the ports that the node first bound.
	settings *config.Settings

	// changing is held through a stop or a restart.
	changing sync.Mutex
	// node is nil while it is stopped.
	node atomic.Pointer[node]
}

var errClosed = errors.New("the broker has been closed")

// Start returns once every node serves clients and has recovered its logs, the topics exist, and the seed file is applied.
func Start(ctx context.Context, options Options) (_ *Process, err error) {
	layout, err := layOut(options.Settings, options.Size)
	if err != nil {
		return nil, err
	}
	if len(layout) == 1 {
		if err := checkReleases(ctx, layout[0], options.Machines(layout[0].Node().ID)); err != nil {
			return nil, err
		}
	}
	p := &Process{options: options, budget: newBudget(options.Settings), failures: make(chan error, 1)}
	if options.Size == 1 {
		p.logLevels = loglevel.New(options.Logger)
		p.options.Logger = p.logLevels.Logger(loglevel.Root)
	}
	p.closing, p.close = context.WithCancelCause(context.Background())
	defer func() {
		if err != nil {
			err = errors.Join(err, p.Close())
		}
	}()

	if options.Faults {
		p.allowFaults()
	}
	if options.Throwaway {
		p.hidden = new(api.HiddenTopics)
	}
	var all []*node
	for _, settings := range layout {
		n, err := p.bind(settings)
		if err != nil {
			return nil, err
		}
		s := &slot{id: n.self.ID}
		s.node.Store(n)
		p.slots, all = append(p.slots, s), append(all, n)
		if s.settings, err = withBoundPorts(settings, n.server.Listeners()); err != nil {
			return nil, err
		}
	}
	p.voters = findVoters(p.slots)
	if err := p.serveHTTP(); err != nil {
		return nil, err
	}
	if err := p.serveRegistry(); err != nil {
		return nil, err
	}
	if err := p.launch(ctx, all); err != nil {
		return nil, err
	}
	if err := createUsers(ctx, all); err != nil {
		return nil, err
	}
	if err := createTopics(ctx, all, options.Topics); err != nil {
		return nil, err
	}
	if err := p.seedAndServe(ctx, all); err != nil {
		return nil, err
	}
	spreadLeaders(ctx, all)
	p.started.Store(true)
	return p, nil
}

// launch takes bound nodes to where they could serve clients, and each knows
// that the others could. They need each other for a majority, so they go together.
func (p *Process) launch(ctx context.Context, nodes []*node) error {
	for _, n := range nodes {
		if err := n.open(p); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var first sync.Once
	var failure error
	fail := func(err error) {
		if err != nil {
			first.Do(func() { failure = err })
			cancel(err)
		}
	}
	together(nodes, func(n *node) { fail(n.start(ctx, p)) })
	if failure != nil {
		return failure
	}
	together(nodes, func(n *node) {
		_, err := n.cluster.Publisher.Await(ctx, func(image *metadata.Image) bool {
			return !slices.ContainsFunc(nodes, func(other *node) bool { return !other.isServingIn(image) })
		})
		fail(err)
	})
	return failure
}

// awaitAgreement returns once every node knows what the first does.
func awaitAgreement(ctx context.Context, nodes []*node) error {
	index := nodes[0].cluster.Publisher.Image().Index()
	for _, n := range nodes {
		if _, err := n.cluster.Publisher.Await(ctx, func(image *metadata.Image) bool { return image.Index() >= index }); err != nil {
			return err
		}
	}
	return nil
}

func together(nodes []*node, work func(*node)) {
	var group sync.WaitGroup
	for _, n := range nodes {
		group.Go(func() { work(n) })
	}
	group.Wait()
}

// Addrs returns where each node's first listener is bound.
func (p *Process) Addrs() []string {
	var addrs []string
	for _, s := range p.slots {
		addrs = append(addrs, firstAddress(s.settings.Node().Listeners))
	}
	return addrs
}

// DataDirs returns every node's log directories.
func (p *Process) DataDirs() []string {
	var dirs []string
	for _, s := range p.slots {
		dirs = append(dirs, s.settings.Node().LogDirs...)
	}
	return dirs
}

// Failures yields the first failure that a node could not survive.
func (p *Process) Failures() <-chan error { return p.failures }

// Redact returns an error without the values that config providers have supplied.
func (p *Process) Redact(err error) error { return p.options.Settings.Redact(err) }

func (p *Process) fail(nodeID int32, err error) {
	select {
	case p.failures <- fmt.Errorf("node %d has stopped: %w", nodeID, err):
	default:
	}
}

// Close stops every node cleanly. A lone node first hands its work to the rest
// of its cluster; several are taken to be the whole of theirs.
func (p *Process) Close() error {
	p.close(errClosed)
	defer p.releasePorts()
	var running []*node
	// These go last, so that a node that is handing over is seen to be alive and not ready.
	defer func() {
		for _, port := range []*web.Server{p.registryPort, p.web} {
			if port != nil {
				closeHTTP(port, running)
			}
		}
	}()
	for _, s := range p.slots {
		s.changing.Lock()
		defer s.changing.Unlock()
		if n := s.node.Swap(nil); n != nil {
			running = append(running, n)
		}
	}
	if len(p.slots) == 1 && len(running) == 1 {
		running[0].handOver()
	}
	// Otherwise the slower nodes would set about replacing the quicker.
	for _, n := range running {
		n.disconnect()
	}
	var mu sync.Mutex
	var errs []error
	together(running, func(n *node) {
		err := n.close()
		mu.Lock()
		defer mu.Unlock()
		errs = append(errs, err)
	})
	return errors.Join(errs...)
}
