package node

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/klamm/klamm/broker/internal/api"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/seeding"
	"github.com/klamm/klamm/broker/internal/web"
)

// seedAndServe applies the seed file, and lets clients in.
func (p *Process) seedAndServe(ctx context.Context, nodes []*node) error {
	if p.options.Seed != nil && !nodes[0].self.Broker {
		return errors.New("a node that is only a controller cannot apply a seed file; give the file to a broker")
	}
	serve := func() {
		for _, n := range nodes {
			n.serveClients()
		}
	}
	// Followers come in as clients do, so only a lone broker can keep them all waiting.
	lone := len(nodes) == 1 && p.isWholeCluster(nodes[0])
	if !lone {
		serve()
	}
	if err := awaitRecovery(ctx, nodes); err != nil {
		return err
	}
	seeded, err := seeding.Apply(ctx, seeding.Options{
		Brokers:     p.brokers,
		Heal:        p.heal,
		CreateUsers: func(ctx context.Context) error { return createUsers(ctx, p.running()) },
		Logger:      p.options.Logger,
	}, p.options.Seed)
	if err == nil && p.options.Throwaway && p.isWholeCluster(nodes[0]) {
		err = seeded.Remember(ctx)
		p.seeded = seeded
	}
	if err == nil && lone {
		serve()
	}
	return err
}

// isWholeCluster reports whether no node of the cluster is in another process, as far as one node knows.
func (p *Process) isWholeCluster(n *node) bool {
	foreign := func(broker *metadata.Broker) bool { return !slices.Contains(p.IDs(), broker.ID) }
	return n.self.Broker && foundsCluster(n, len(p.slots)) && !slices.ContainsFunc(n.cluster.Publisher.Image().Brokers(), foreign)
}

func (p *Process) running() (nodes []*node) {
	for _, s := range p.slots {
		if n := s.node.Load(); n != nil {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// brokers returns a handler for each running node, also before it serves clients.
func (p *Process) brokers() (handlers []*api.Handler) {
	for _, n := range p.running() {
		handler := n.handler.Load()
		if handler == nil {
			handler = api.NewHandler(n.parts())
		}
		handlers = append(handlers, handler)
	}
	return handlers
}

// Reset returns a throwaway cluster to the state in which Start left it.
func (p *Process) Reset(ctx context.Context) error {
	switch {
	case !p.options.Throwaway:
		return fmt.Errorf("%w, and this one keeps its data; start it with --ephemeral or klamm run", web.ErrNotThrowaway)
	case !p.started.Load():
		return errors.New("the cluster is not ready yet")
	case p.closing.Err() != nil:
		return errClosed
	case p.seeded == nil || slices.ContainsFunc(p.running(), func(n *node) bool { return !p.isWholeCluster(n) }):
		return fmt.Errorf("%w, and this one has nodes in other processes, which may keep their data", web.ErrNotThrowaway)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.closing, cancel)()
	err := p.seeded.Reset(ctx)
	if nodes := p.running(); len(nodes) > 0 {
		event := events.Event{Kind: events.ClusterReset, Resource: events.Cluster, Actor: events.ActorOf(ctx)}
		if err != nil {
			event.Outcome = events.Unknown
		}
		nodes[0].events.Record(event)
	}
	return err
}

// heal ends the faults, and returns once every partition has all its replicas in sync and its preferred leader.
func (p *Process) heal(ctx context.Context) error {
	if p.faults != nil {
		p.faults.Clear()
		if stopped := p.faults.Stopped(); len(stopped) > 0 {
			if err := p.Restart(ctx, stopped...); err != nil {
				return err
			}
		}
	}
	nodes := p.running()
	if len(nodes) < len(p.slots) {
		return errors.New("a broker is stopped")
	}
	for _, n := range nodes {
		select {
		case <-n.cluster.Forwarder.CatchUp():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return electPreferredOnceInSync(ctx, nodes)
}
