package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/registry/catalog"
	"github.com/klamm/klamm/protocol"
)

// maxChangeBytes keeps a forwarded change within the limit on a request between
// brokers. The leader applies it too, so that every broker gives the same answer.
const maxChangeBytes = 7 << 20

// errUncertain is wrapped by the error for records that may be in the log.
var errUncertain = errors.New("the change may or may not have been stored")

// Change makes a change for a session, whose right to it the caller has checked.
// Once it returns, [Registry.Current] shows the change on every broker. Its error is a [catalog.Error].
func (r *Registry) Change(ctx context.Context, session *auth.Session, change catalog.Change) (result catalog.Result, err error) {
	decision := catalog.NewDecision(change, r.VisibleTo(session))
	err = r.retry(ctx, func(ctx context.Context) error {
		result, err = r.attempt(ctx, session, decision)
		if errors.Is(err, errUncertain) && !change.Idempotent() {
			return unavailable(err)
		}
		return err
	})
	return result, err
}

// attempt decides here first: most requests are for a schema that is registered
// already, and one that is refused must not create the topic.
func (r *Registry) attempt(ctx context.Context, session *auth.Session, decision *catalog.Decision) (catalog.Result, error) {
	current, plan, err := r.decide(ctx, decision)
	if err != nil || len(plan.Records) == 0 {
		return plan.Result, err
	}
	if encoded, _ := json.Marshal(decision.Change); len(encoded) > maxChangeBytes { // forwarding reports an error
		return catalog.Result{}, catalog.Errorf(catalog.SchemaTooLarge, "The schema is too large: as JSON, the change exceeds %d bytes", maxChangeBytes)
	}
	l := leadershipIn(r.image())
	switch {
	case !l.hasTopic():
		if err := r.createTopic(ctx); err != nil {
			return catalog.Result{}, err
		}
		return catalog.Result{}, errors.New("it has just been created")
	case l.Leader == metadata.NoLeader:
		return catalog.Result{}, errNoLeader
	case l.Leader == r.options.NodeID:
		written, err := r.commit(ctx, decision, current, plan)
		return written.Result, err
	}
	forwarding, cancel := r.during(ctx, l)
	defer cancel()
	written, err := r.ask(forwarding, l.Leader, question{Change: &forwarded{decision.Change, session.Principal, session.Host, events.ActorOf(ctx)}})
	if errors.Is(err, errNoAnswer) {
		err = fmt.Errorf("%w: %w", errUncertain, err)
	}
	if err == nil {
		// Lookups by id read this broker's memory. The change stands even if it cannot catch up.
		_, _ = r.await(forwarding, written.Position)
	}
	return written.Result, err
}

func (r *Registry) decide(ctx context.Context, decision *catalog.Decision) (*snapshot, catalog.Plan, error) {
	current, err := r.current(ctx)
	if err != nil {
		return nil, catalog.Plan{}, err
	}
	plan, err := decision.Decide(ctx, current.State)
	return current, plan, err
}

func (r *Registry) createTopic(ctx context.Context) error {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Version = request.MaxVersion()
	request.Topics = append(request.Topics, controller.AutomaticTopic(protocol.SchemasTopic, r.options.Settings(), r.image()))
	response, err := r.options.Cluster.Forwarder.Ask(ctx, request)
	if err != nil {
		return fmt.Errorf("creating it: %w", err)
	}
	for _, created := range response.(*kmsg.CreateTopicsResponse).Topics {
		if err := kerr.ErrorForCode(created.ErrorCode); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			if created.ErrorMessage != nil {
				err = errors.New(*created.ErrorMessage)
			}
			if !kerr.TypedErrorForCode(created.ErrorCode).Retriable {
				return catalog.Errorf(catalog.StoreFailed, "The topic %s cannot be created: %v", protocol.SchemasTopic, err)
			}
			return fmt.Errorf("creating it: %w", err)
		}
	}
	return nil
}
