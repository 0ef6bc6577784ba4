package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/protocol"
)

var errNoController = protocol.Errorf(kerr.RequestTimedOut, "there is no active controller, because a majority of the controllers cannot be reached")

// Forever is the patience of a call that waits for a controller as long as its context lasts.
const Forever = 1<<63 - 1

// Call makes a call on the active controller, and repeats it on the next if that one
// is replaced. Patience bounds each wait for there to be an active controller.
func Call[Args, Result any](ctx context.Context, s *Session, patience time.Duration, method link.Method[Args, Result], args Args) (result Result, err error) {
	ctx, cancel := s.options.Tasks.Bind(ctx)
	defer cancel()
	var backoff watch.Backoff
	for {
		client, err := s.awaitClient(ctx, patience)
		if err != nil {
			return result, err
		}
		result, err = method.Call(ctx, client, args)
		if !errors.Is(err, link.ErrBroken) && !errors.Is(err, kerr.NotController) {
			return result, err
		}
		if !watch.Sleep(ctx, backoff.Next()) {
			return result, context.Cause(ctx)
		}
	}
}

func (s *Session) awaitClient(ctx context.Context, patience time.Duration) (*link.Client, error) {
	if client := s.client.Load(); client != nil {
		return client, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errNoController)
	defer cancel()
	client, err := s.client.Await(ctx, func(client *link.Client) bool { return client != nil })
	if errors.Is(err, context.DeadlineExceeded) {
		err = errNoController
	}
	if err != nil {
		return nil, s.explainWait(err)
	}
	return client, nil
}

// explainWait adds what stands between the node and an active controller to the
// error that ended a wait for one.
func (s *Session) explainWait(err error) error {
	if obstacles := s.obstacles.Load(); obstacles != nil && s.options.Tasks.Context().Err() == nil {
		return fmt.Errorf("%w (%s)", err, (*obstacles).Error())
	}
	return err
}
