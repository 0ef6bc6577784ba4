// Package publisher hands each change of committed metadata to a node's replicas,
// coordinators and access rules, and only then shows the new image to requests.
//
// Every method may be called from any goroutine.
package publisher

import (
	"context"

	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/cluster/tasks"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// Publisher holds the metadata that a node serves from.
type Publisher struct {
	committed *loader.Loader
	published *watch.Value[*metadata.Image]
	tasks     *tasks.Group
}

// New returns a publisher that shows the empty image until it runs. Its waits end when the group stops.
func New(committed *loader.Loader, group *tasks.Group) *Publisher {
	return &Publisher{committed: committed, published: watch.New(metadata.Empty()), tasks: group}
}

// Image returns the latest metadata. The local replicas and coordinators have
// already acted on it.
func (p *Publisher) Image() *metadata.Image { return p.published.Load() }

// Watch returns Image, and a channel that is closed once there is a later one.
func (p *Publisher) Watch() (*metadata.Image, <-chan struct{}) { return p.published.Watch() }

// Committed returns the latest metadata that has reached the node, acted on or not.
func (p *Publisher) Committed() *metadata.Image { return p.committed.Image() }

// Await returns the first image, now or later, that satisfies ready.
func (p *Publisher) Await(ctx context.Context, ready func(*metadata.Image) bool) (*metadata.Image, error) {
	for {
		image, replaced := p.published.Watch()
		if ready(image) {
			return image, nil
		}
		select {
		case <-replaced:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-p.tasks.Context().Done():
			return nil, context.Cause(p.tasks.Context())
		}
	}
}

// Reach waits until Image shows the entry at index.
func (p *Publisher) Reach(ctx context.Context, index uint64) error {
	_, err := p.Await(ctx, func(image *metadata.Image) bool { return image.Index() >= index })
	return err
}

// Run has apply called with every change, one at a time and before Image shows it,
// until ctx ends. It fails only with [loader.ErrDiverged].
//
// It runs apart from Raft, so that a broker that is slow to open its logs does
// not hold up the controller in the same process. It then skips ahead.
func (p *Publisher) Run(ctx context.Context, apply func(metadata.Change)) error {
	for ctx.Err() == nil {
		change, replaced, err := p.committed.Since(p.Image())
		if err != nil {
			return err
		}
		apply(change)
		p.published.Store(change.New)
		select {
		case <-replaced:
		case <-ctx.Done():
		}
	}
	return nil
}
