// Package tasks ties goroutines to one lifetime, so that the parts of a node
// stop together and for one cause. Every method may be called from any goroutine.
package tasks

import (
	"context"
	"sync"
)

// Group is a set of goroutines and the context that ends them.
type Group struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	// mu orders Enter against Stop, so that nothing enters once Wait may have begun.
	mu      sync.Mutex
	running sync.WaitGroup
}

// NewGroup returns a group that lasts until Stop.
func NewGroup() *Group {
	g := new(Group)
	g.ctx, g.cancel = context.WithCancelCause(context.Background())
	return g
}

// Context ends, with the first cause, when the group is stopped.
func (g *Group) Context() context.Context { return g.ctx }

// Go runs work on a goroutine of the group, unless the group has stopped.
func (g *Group) Go(work func(context.Context)) {
	if leave, entered := g.Enter(); entered {
		go func() {
			defer leave()
			work(g.ctx)
		}()
	}
}

// Enter makes Wait wait for the caller, until it first calls leave. It reports
// false if the group has stopped.
func (g *Group) Enter() (leave func(), entered bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ctx.Err() != nil {
		return nil, false
	}
	g.running.Add(1)
	return sync.OnceFunc(g.running.Done), true
}

// Bind returns a context that also ends, with the same cause, when the group stops.
func (g *Group) Bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	unbind := context.AfterFunc(g.ctx, func() { cancel(context.Cause(g.ctx)) })
	return ctx, func() {
		unbind()
		cancel(nil)
	}
}

// Stop ends the group's context, and does not wait.
func (g *Group) Stop(cause error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cancel(cause)
}

// Wait returns once the goroutines of a stopped group have.
func (g *Group) Wait() { g.running.Wait() }
