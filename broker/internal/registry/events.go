package registry

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/registry/catalog"
)

// record follows the leader's attempt to store a change. It gives no part of a
// schema, and no rules or metadata, which may hold secrets.
func (r *Registry) record(ctx context.Context, change catalog.Change, result catalog.Result, err error) {
	event := events.Event{Kind: events.RegistryChanged, Resource: "subject:" + change.Subject, Actor: events.ActorOf(ctx)}
	if change.Subject == "" {
		event.Resource = events.Cluster
	}
	if errors.Is(err, errUncertain) {
		event.Outcome = events.Unknown
	} else if err != nil {
		return
	}
	switch change.Action {
	case catalog.Register:
		event.Kind, event.Details = events.SchemaRegistered, events.Details{"id": fmt.Sprint(result.ID), "version": fmt.Sprint(result.Version)}
	case catalog.DeleteVersion, catalog.DeleteSubject:
		event.Kind, event.Details = events.SchemaDeleted, events.Details{"versions": fmt.Sprint(result.Versions), "permanent": strconv.FormatBool(change.Permanent)}
	default:
		event.Details = events.Details{"action": string(change.Action), "mode": change.Mode}
		if change.Action == catalog.SetConfig && result.Config != nil {
			event.Details["compatibility"] = result.Config.Level
		}
	}
	r.options.Events.Record(event)
}
