package broker

import (
	"context"
	"errors"

	"github.com/klamm/klamm/broker/internal/api"
	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/wait"
	"github.com/klamm/klamm/broker/internal/web"
	"github.com/klamm/klamm/internal/groupwait"
)

// Wait returns once a group has committed all that was produced before the call, to the
// topics that it reads. The group need not exist yet. If ctx ends first, the error
// says what was missing, and wraps the context's cause. ACLs do not apply.
func (b *Broker) Wait(ctx context.Context, group string) error {
	return b.wait(ctx, groupwait.Goal{Group: group})
}

// WaitStable returns once a group has members, and they have all the partitions of their topics.
// Otherwise it is like [Broker.Wait].
func (b *Broker) WaitStable(ctx context.Context, group string) error {
	return b.wait(ctx, groupwait.Goal{Group: group, Stable: true})
}

func (b *Broker) wait(ctx context.Context, goal groupwait.Goal) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-b.done:
			cancel()
		case <-ctx.Done():
		}
	}()
	node := func() *api.Handler { return web.AnyBroker(b.process.Serving()) }
	err := wait.For(ctx, node, &auth.Session{Principal: auth.Owner, Host: "127.0.0.1"}, goal)
	select {
	case <-b.done:
		if err != nil {
			return errors.New("the broker has stopped")
		}
	default:
	}
	return b.process.Redact(err)
}
