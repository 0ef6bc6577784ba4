// Package active is the active controller: the one that leads Raft. It keeps a
// session with every node, fences the brokers that die, and commits what the rules
// of package controller decide. A node's own side of that is package cluster.
//
// All of its state is soft. It lasts for one term of leadership, and the next
// leader rebuilds it from the image and from the nodes that attach.
package active

import (
	"context"
	"net"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/cluster/quorum"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// Options configure a [Controller].
type Options struct {
	NodeID int32
	// Settings are the node's static settings.
	Settings *config.Settings
	// Voters maps the node ids that the settings list to their addresses.
	Voters map[int32]string
	Quorum *quorum.Quorum
	Loader *loader.Loader
	Events *events.Recorder
	// ClusterID returns the id that a new cluster must have, or "" for any.
	ClusterID func() string
	// Quotas, if set, holds clients to their controller_mutation_rate.
	Quotas *auth.Quotas
	// FirstRecords follow the usual ones of a new cluster.
	FirstRecords []metadata.Record
	// Probe fails unless a member answers at its address.
	Probe func(context.Context, quorum.Member) error
	// DialTCP opens a bare connection to a broker's listener, to see whether its process is gone.
	DialTCP func(ctx context.Context, address string) (net.Conn, error)
	Logger  zerolog.Logger
}

// Controller stands by on every controller node, and is active while the node
// leads Raft. Its methods may be called from any goroutine.
type Controller struct {
	options Options
	// term is nil while it stands by.
	term   *watch.Value[*term]
	counts Counts
}

// New returns a controller that does nothing until Run.
func New(options Options) *Controller {
	return &Controller{options: options, term: watch.New[*term](nil)}
}

// Active reports whether the controller is taking calls.
func (c *Controller) Active() bool { return c.term.Load() != nil }

// Run serves a term whenever the node is elected, until ctx ends.
func (c *Controller) Run(ctx context.Context) {
	for ctx.Err() == nil {
		leader, replaced := c.options.Quorum.Leader()
		if leader.ID == c.options.Quorum.Self().ID {
			c.lead(ctx, replaced)
			continue
		}
		select {
		case <-replaced:
		case <-ctx.Done():
		}
	}
}

func (c *Controller) lead(ctx context.Context, deposed <-chan struct{}) {
	t := newTerm(ctx, c.options, &c.counts)
	defer t.close()
	if err := t.begin(); err != nil {
		c.options.Logger.Debug().Err(err).Msg("elected, but could not become the active controller")
		watch.Sleep(ctx, retryPause)
		return
	}
	c.term.Store(t)
	defer c.term.Store(nil)
	select {
	case <-deposed:
		c.options.Logger.Info().Msg("no longer the active controller")
	case <-ctx.Done():
	}
}

// HandOver makes another voter the active controller, if this one is and another is up.
func (c *Controller) HandOver(ctx context.Context) error {
	if t := c.term.Load(); t != nil {
		return t.handOver(ctx)
	}
	return nil
}

// Serve answers one node's calls until its connection ends.
func (c *Controller) Serve(ctx context.Context, conn net.Conn) {
	var attaching atomic.Bool
	var attached atomic.Pointer[session]

	handlers := link.Handlers{}
	Attach.Handle(handlers, func(ctx context.Context, node Attachment) (Attached, error) {
		if attaching.Swap(true) {
			return Attached{}, errAttachedTwice
		}
		t, err := c.term.Await(ctx, func(t *term) bool { return t != nil })
		if err != nil {
			return Attached{}, errNotActive
		}
		s, err := t.attach(ctx, node, conn)
		if err != nil {
			return Attached{}, err
		}
		if err := s.registerVersions(ctx); err != nil {
			s.detach()
			return Attached{}, err
		}
		attached.Store(s)
		return s.introduce(), nil
	})
	inSession(handlers, &attached, Heartbeat, (*session).heartbeat)
	inSession(handlers, &attached, ReportServed, (*session).reportServed)
	inSession(handlers, &attached, Follow, (*session).follow)
	inSession(handlers, &attached, AddMember, (*session).addMember)
	inSession(handlers, &attached, Register, (*session).register)
	inSession(handlers, &attached, SetEndpoints, (*session).setEndpoints)
	inSession(handlers, &attached, Unfence, (*session).unfence)
	inSession(handlers, &attached, Drain, (*session).drain)
	inSession(handlers, &attached, Leave, (*session).leave)
	inSession(handlers, &attached, StepAside, (*session).stepAside)
	inSession(handlers, &attached, Yield, (*session).yield)
	inSession(handlers, &attached, FailReplica, (*session).failReplica)
	inSession(handlers, &attached, EmptyReplica, (*session).emptyReplica)
	inSession(handlers, &attached, ReportLogEnds, (*session).reportLogEnds)
	inSession(handlers, &attached, ReadIndex, (*session).readIndex)
	inSession(handlers, &attached, Ask, (*session).ask)
	inSession(handlers, &attached, ChangeMirror, (*session).changeMirror)

	link.Serve(ctx, conn, handlers)
	if s := attached.Load(); s != nil {
		s.detach()
	}
}

func inSession[Args, Result any](handlers link.Handlers, attached *atomic.Pointer[session], method link.Method[Args, Result], answer func(*session, context.Context, Args) (Result, error)) {
	method.Handle(handlers, func(ctx context.Context, args Args) (result Result, err error) {
		s := attached.Load()
		if s == nil {
			return result, errNotAttached
		}
		if result, err = answer(s, ctx, args); err != nil && (ctx.Err() != nil || s.ctx.Err() != nil) {
			err = errNotActive
		}
		return result, err
	})
}
