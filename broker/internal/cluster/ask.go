package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/cluster/active"
	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

const (
	// electionPatience is how long a request waits for there to be an active
	// controller: longer than an election, and shorter than clients wait.
	electionPatience = 5 * time.Second
	// askTimeout bounds a request whose controller is there but stuck, as on a full disk.
	askTimeout = time.Minute
)

var errNoController = protocol.Errorf(kerr.RequestTimedOut, "there is no active controller, because a majority of the controllers cannot be reached")

// Ask has the active controller answer a request (anything that
// controller.Decide takes, and DescribeQuorum), and returns once Image shows
// the outcome. The caller has authorized it. Request and response travel at the
// request's version. If the controller changes, the request is sent again, and
// may find that it has already been carried out.
func (n *Node) Ask(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	question := active.Question{Key: request.Key(), Version: request.GetVersion(), Body: request.AppendTo(nil)}
	answer, err := call(ctx, n, electionPatience, active.Ask, question)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("the active controller has not answered in time, and may yet carry out the request: %w", err)
	} else if err != nil {
		return nil, err
	}
	response := request.ResponseKind()
	if err := response.ReadFrom(answer.Body); err != nil {
		return nil, fmt.Errorf("reading the active controller's answer: %w", err)
	}
	if err := n.awaitOutcome(ctx, answer.Outcome); err != nil {
		return nil, err
	}
	return response, nil
}

func (n *Node) awaitOutcome(ctx context.Context, outcome active.Outcome) error {
	_, err := n.Await(ctx, func(image *metadata.Image) bool { return image.Index() >= outcome.Index })
	return err
}

// forever is the patience of a call that waits for a controller as long as its context lasts.
const forever = 1<<63 - 1

// call makes a call on the active controller, following it when it changes.
func call[Args, Result any](ctx context.Context, n *Node, patience time.Duration, method link.Method[Args, Result], args Args) (result Result, err error) {
	ctx, cancel := n.bound(ctx)
	defer cancel()
	var backoff watch.Backoff
	for {
		line, err := n.awaitLine(ctx, patience)
		if err != nil {
			return result, err
		}
		result, err = method.Call(ctx, line, args)
		if !errors.Is(err, link.ErrBroken) && !errors.Is(err, kerr.NotController) {
			return result, err
		}
		if !watch.Sleep(ctx, backoff.Next()) {
			return result, context.Cause(ctx)
		}
	}
}

func (n *Node) awaitLine(ctx context.Context, patience time.Duration) (*link.Line, error) {
	if line := n.line.Load(); line != nil {
		return line, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errNoController)
	defer cancel()
	line, err := n.line.Await(ctx, func(line *link.Line) bool { return line != nil })
	if errors.Is(err, context.DeadlineExceeded) {
		err = errNoController
	}
	if err != nil {
		return nil, n.explainWait(err)
	}
	return line, nil
}
