package active

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// MirrorChange is a change, and who its events are put down to.
type MirrorChange struct {
	controller.MirrorChange
	Actor events.Actor `json:",omitzero"`
}

// MirrorChanged is the outcome of a [MirrorChange].
type MirrorChanged struct {
	Outcome
	// Refused says, by topic, why it could not be brought in line with the source.
	Refused map[string]string
}

func (s *session) changeMirror(ctx context.Context, change MirrorChange) (changed MirrorChanged, err error) {
	var names kmsg.CreateTopicsRequest
	for _, topic := range change.Topics {
		names.Topics = append(names.Topics, kmsg.CreateTopicsRequestTopic{Topic: topic.Name})
	}
	changed.Outcome, err = s.onceCaughtUp(events.WithActor(ctx, change.Actor), s.decide, func(c controller.Controller) (records []metadata.Record, err error) {
		if err := s.checkNamesAreFree(c.Image, &names); err != nil {
			return nil, err
		}
		records, changed.Refused, err = c.ChangeMirror(change.MirrorChange)
		return records, err
	})
	return changed, err
}
