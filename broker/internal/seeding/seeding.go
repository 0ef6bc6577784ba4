// Package seeding applies a seed file from inside the broker, and returns a throwaway
// cluster to the state in which it became ready.
//
// A reset keeps what connected clients remember: topic ids, offsets, producers' epochs
// and sequences, group members and schema ids. So it moves the start of each log
// instead of making a new one, hides later topics, and soft-deletes later schemas.
//
// A [Seeded]'s methods may be called from any goroutine.
package seeding

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/api"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/registry/catalog"
	"github.com/klamm/klamm/internal/schema/serde"
	"github.com/klamm/klamm/internal/seed"
	"github.com/klamm/klamm/protocol"
)

// patience outlasts the election of a new leader.
const patience = 30 * time.Second

// Options are what seeding needs of a process.
type Options struct {
	// Brokers returns those of the process that are running.
	Brokers func() []*api.Handler
	// Heal ends every fault, and returns once the cluster has recovered.
	Heal func(context.Context) error
	// CreateUsers creates those of the settings that do not exist.
	CreateUsers func(context.Context) error
	Logger      zerolog.Logger
}

// Seeded is the state in which a cluster became ready.
type Seeded struct {
	options Options
	// plan is nil without a seed file.
	plan    *seed.Plan
	image   *metadata.Image
	schemas *catalog.State

	// resetting is held through a reset, and guards the rest.
	resetting chan struct{}
	resets    int64
	// credentials has the image whose credentials are the seeded ones, since restoring one changes its salt.
	credentials *metadata.Image
}

// Apply brings the cluster to a file, unless that is nil.
func Apply(ctx context.Context, options Options, file *seed.File) (*Seeded, error) {
	s := &Seeded{options: options, resetting: make(chan struct{}, 1)}
	if file == nil {
		return s, nil
	}
	c := client{options.Brokers}
	var err error
	if s.plan, err = file.Plan(ctx, seed.Cluster{Kafka: c, Registry: c.registry, Patience: patience}); err != nil {
		return nil, err
	}
	for _, step := range s.plan.Steps {
		level := zerolog.InfoLevel
		switch step.Action {
		case seed.Keep:
			level = zerolog.DebugLevel
		case seed.Skip:
			level = zerolog.WarnLevel
		}
		options.Logger.WithLevel(level).Str("name", step.Name).Str("detail", step.Detail).Msgf("seed file: %s %s", step.Action, step.Kind)
	}
	if err := s.plan.Apply(ctx); err != nil {
		return nil, err
	}
	return s, s.awaitAgreement(ctx)
}

// Remember makes the present state the one that Reset returns to.
func (s *Seeded) Remember(ctx context.Context) (err error) {
	broker, err := client{s.options.Brokers}.any()
	if err != nil {
		return err
	}
	s.image = broker.Metadata.Image()
	if s.credentials = s.image; s.image.Topic(protocol.SchemasTopic) == nil {
		s.schemas = catalog.New(serde.Parse)
		return nil
	}
	s.schemas, err = broker.Registry.Current(ctx)
	return err
}

// awaitAgreement returns once every broker knows what any does.
func (s *Seeded) awaitAgreement(ctx context.Context) error {
	var index uint64
	brokers := s.options.Brokers()
	for _, broker := range brokers {
		index = max(index, broker.Metadata.Image().Index())
	}
	for _, broker := range brokers {
		if err := broker.Metadata.Reach(ctx, index); err != nil {
			return err
		}
	}
	return nil
}
