package active

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// Many requests name a topic and not its id. A broker that has yet to act on a
// deletion would take the records, commits and transaction markers of a new topic
// of that name for the old one's, and delete them with it. So a name is used again
// only once each broker has acted on the deletion or has been fenced. A fenced
// broker leads nothing, and catches up before it returns.

// maxDeletionWait outlasts the default session, and ends before the asking node gives up.
const maxDeletionWait = 25 * time.Second

// laggardError is the error of a decision that must wait for a broker to act on the entry at index.
type laggardError struct {
	brokerID int32
	topic    string
	index    uint64
}

func (*laggardError) Error() string { return "a broker has yet to act on a topic's deletion" }

func (s *session) reportServed(_ context.Context, index uint64) (Outcome, error) {
	s.note(func(p *presence) { p.served = index })
	return Outcome{}, nil
}

// checkNamesAreFree returns a [*laggardError] if a broker may still serve an earlier topic of a name in the request.
func (t *term) checkNamesAreFree(image *metadata.Image, request *kmsg.CreateTopicsRequest) error {
	var latest laggardError
	for _, topic := range request.Topics {
		if image.Topic(topic.Topic) != nil {
			continue
		}
		index := t.Loader.DeletedBy(topic.Topic)
		if t.Loader.Image().Topic(topic.Topic) != nil {
			// It is deleted in this very round, which will be the next entry.
			index = image.Index() + 1
		}
		if index > latest.index {
			latest.topic, latest.index = topic.Topic, index
		}
	}
	for _, broker := range image.Brokers() {
		if !broker.Fenced && t.presenceOf(broker.ID).Load().served < latest.index {
			latest.brokerID = broker.ID
			return &latest
		}
	}
	return nil
}

// onceCaughtUp runs a decision, and again each time that a broker that held it up has caught up.
func (t *term) onceCaughtUp(ctx context.Context, run func(context.Context, decision) (Outcome, error), decide decision) (Outcome, error) {
	for deadline := time.Now().Add(maxDeletionWait); ; {
		outcome, err := run(ctx, decide)
		behind, ok := errors.AsType[*laggardError](err)
		if !ok {
			return outcome, err
		}
		if err := t.awaitLaggard(ctx, behind, deadline); err != nil {
			return Outcome{}, err
		}
	}
}

// awaitLaggard returns nil once the broker has caught up or is out of service.
func (t *term) awaitLaggard(ctx context.Context, behind *laggardError, deadline time.Time) error {
	for {
		image, imageChanged := t.Loader.Watch()
		seen, presenceChanged := t.presenceOf(behind.brokerID).Watch()
		if broker := image.Broker(behind.brokerID); broker == nil || broker.Fenced || seen.served >= behind.index {
			return nil
		}
		select {
		case <-imageChanged:
		case <-presenceChanged:
		case <-time.After(time.Until(deadline)):
			return protocol.Errorf(kerr.RequestTimedOut, "broker %d is behind on metadata, and may still serve an earlier topic named %q; "+
				"try again once it has caught up or has been stopped", behind.brokerID, behind.topic)
		case <-ctx.Done():
			return errNotActive
		}
	}
}
