package seeding

import (
	"context"

	"github.com/klamm/klamm/broker/internal/controller"
)

// removeMirrors comes before the topics are restored, since a mirror would bring its own back.
// No seed makes a mirror. Its read-only topics go with it, and promoted ones are treated as any other.
func (s *Seeded) removeMirrors(ctx context.Context) error {
	broker, err := client{s.options.Brokers}.any()
	if err != nil {
		return err
	}
	for mirror := range broker.Metadata.Image().Mirrors() {
		if _, err := broker.Forwarder.ChangeMirror(ctx, controller.MirrorChange{MirrorID: mirror.ID, Discard: true}); err != nil {
			return err
		}
	}
	return nil
}
