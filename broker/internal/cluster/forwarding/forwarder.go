// Package forwarding carries admin requests to the active controller, and
// returns only once the node's own metadata shows what the controller's did.
//
// Every method may be called from any goroutine.
package forwarding

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/cluster/publisher"
	"github.com/klamm/klamm/broker/internal/cluster/session"
	"github.com/klamm/klamm/broker/internal/cluster/tasks"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/controller/active"
	"github.com/klamm/klamm/broker/internal/events"
)

const (
	// electionPatience is how long a request waits for there to be an active
	// controller: longer than an election, and shorter than clients wait.
	electionPatience = 5 * time.Second
	// askTimeout bounds a request whose controller is there but stuck, as on a full disk.
	askTimeout = time.Minute
)

// Options configure a [Forwarder].
type Options struct {
	Session   *session.Session
	Publisher *publisher.Publisher
	// IsOnlyController reports whether nothing can commit without this node's loader showing it first.
	IsOnlyController func() bool
	Tasks            *tasks.Group
}

// Forwarder is a node's client of the active controller.
type Forwarder struct {
	options  Options
	catchUps *watch.Rounds[struct{}]
}

// New returns a forwarder.
func New(options Options) *Forwarder {
	f := &Forwarder{options: options}
	f.catchUps = watch.NewRounds(func(work func()) { options.Tasks.Go(func(context.Context) { work() }) }, f.readIndex)
	return f
}

// Ask has the active controller answer a request (anything that controller.Decide
// takes, and DescribeQuorum), and returns once the published image shows the
// outcome. The caller has authorized it. Request and response travel at the
// request's version. If the controller changes, the request is sent again, and
// may find that it has already been carried out.
func (f *Forwarder) Ask(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	return f.AskFor(ctx, active.Client{}, request)
}

// AskFor is Ask for a client's request, whose answer may depend on who the client is.
func (f *Forwarder) AskFor(ctx context.Context, client active.Client, request kmsg.Request) (kmsg.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	question := active.Question{Key: request.Key(), Version: request.GetVersion(), Body: request.AppendTo(nil), Client: client}
	question.Actor = events.ActorOf(ctx).Clipped()
	answer, err := session.Call(ctx, f.options.Session, electionPatience, active.Ask, question)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("the active controller has not answered in time, and may yet carry out the request: %w", err)
	} else if err != nil {
		return nil, err
	}
	response := request.ResponseKind()
	if err := response.ReadFrom(answer.Body); err != nil {
		return nil, fmt.Errorf("reading the active controller's answer: %w", err)
	}
	if err := f.options.Publisher.Reach(ctx, answer.Index); err != nil {
		return nil, err
	}
	return response, nil
}
