package cluster

import (
	"context"
	"fmt"
	"sync"

	"github.com/klamm/klamm/broker/internal/metadata"
)

// Image returns the latest metadata. The local replicas and coordinators have
// already acted on it.
func (n *Node) Image() *metadata.Image { return n.published.Load() }

// Committed returns the latest metadata that has reached the node, acted on or not.
func (n *Node) Committed() *metadata.Image { return n.loader.Image() }

// Await returns the first image, now or later, that satisfies ready.
func (n *Node) Await(ctx context.Context, ready func(*metadata.Image) bool) (*metadata.Image, error) {
	for {
		image, replaced := n.published.Watch()
		if ready(image) {
			return image, nil
		}
		select {
		case <-replaced:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-n.ctx.Done():
			return nil, context.Cause(n.ctx)
		}
	}
}

// Serve has apply called with every change, one at a time and before Image
// shows it. The first leads from the empty image to one that holds the broker's
// registration. Serve returns once the broker has been unfenced.
func (n *Node) Serve(ctx context.Context, apply func(metadata.Change)) error {
	ctx, cancel := n.bound(ctx)
	defer cancel()
	n.tasks.Go(func() { n.publish(apply) })
	if n.self.Broker {
		n.tasks.Go(n.stepAsideWhileStuck)
		// The log ends go first, so that the entry that unfences the broker elects its leaders too.
		serve := sync.OnceFunc(func() { n.tasks.Go(n.stayInService) })
		if n.options.LogEnds != nil {
			n.tasks.Go(func() { n.reportLogEnds(serve) })
		} else {
			serve()
		}
	}
	_, err := n.published.Await(ctx, func(image *metadata.Image) bool {
		broker := image.Broker(n.self.ID)
		return image.Index() > 0 && (!n.self.Broker || broker != nil && !broker.Fenced)
	})
	return err
}

// publish runs apart from Raft, so that a broker that is slow to open its logs
// does not hold up the controller in the same process. It then skips ahead.
func (n *Node) publish(apply func(metadata.Change)) {
	for n.ctx.Err() == nil {
		change, replaced, err := n.loader.Since(n.Image())
		if err != nil {
			n.stop(fmt.Errorf("node %d %w", n.self.ID, err))
			return
		}
		apply(change)
		n.published.Store(change.New)
		select {
		case <-replaced:
		case <-n.ctx.Done():
		}
	}
}
