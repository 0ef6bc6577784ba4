package seeding

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/sync/errgroup"

	"github.com/klamm/klamm/broker/internal/api"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/registry/catalog"
	"github.com/klamm/klamm/protocol"
)

const (
	resetTimeout = time.Minute
	// maxParallel bounds the partitions that wait for their followers at once.
	maxParallel = 256
)

// Reset returns the cluster to the state that Remember saw. One that fails can be repeated.
func (s *Seeded) Reset(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, resetTimeout)
	defer cancel()
	select {
	case s.resetting <- struct{}{}:
		defer func() { <-s.resetting }()
	case <-ctx.Done():
		return fmt.Errorf("waiting for another reset: %w", ctx.Err())
	}
	s.resets++
	for _, step := range []struct {
		doing string
		do    func(context.Context) error
	}{
		{"ending the faults", s.options.Heal},
		{"removing mirrors", s.removeMirrors},
		{"aborting transactions", s.onEachBroker(func(ctx context.Context, b *api.Handler) error { return b.Coordinator.InterruptTransactions(ctx) })},
		{"restoring topics, settings, users, ACLs and quotas", s.restoreMetadata},
		{"removing records", s.purgeLogs},
		{"removing groups", s.onEachBroker(func(ctx context.Context, b *api.Handler) error { return b.Coordinator.ClearGroups(ctx) })},
		{"restoring schemas", s.restoreSchemas},
	} {
		if err := persist(ctx, step.do); err != nil {
			return fmt.Errorf("the reset failed while %s: %w", step.doing, err)
		}
	}
	if s.plan == nil {
		return nil
	}
	return s.plan.Reload(ctx, s.resets)
}

// persist repeats a step after errors that pass, such as those of a log that is still being opened.
func persist(ctx context.Context, step func(context.Context) error) error {
	for backoff := (watch.Backoff{}); ; {
		if err := step(ctx); !kerr.IsRetriable(err) || !watch.Sleep(ctx, backoff.Next()) {
			return err
		}
	}
}

func (s *Seeded) onEachBroker(do func(context.Context, *api.Handler) error) func(context.Context) error {
	return func(ctx context.Context) error {
		var group errgroup.Group
		for _, broker := range s.options.Brokers() {
			group.Go(func() error { return do(ctx, broker) })
		}
		return group.Wait()
	}
}

// isOwn reports whether a topic holds the broker's own state, which other steps restore.
func isOwn(topic *metadata.Topic) bool {
	return protocol.IsInternalTopic(topic.Name) || topic.Name == protocol.SchemasTopic
}

func (s *Seeded) purgeLogs(ctx context.Context) error {
	first, err := client{s.options.Brokers}.any()
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(maxParallel)
	for topic := range first.Metadata.Image().Topics() {
		for index, state := range topic.Partitions {
			if !isOwn(topic) {
				group.Go(func() error { return s.purge(ctx, topic, int32(index), state.Leader) })
			}
		}
	}
	return group.Wait()
}

func (s *Seeded) purge(ctx context.Context, topic *metadata.Topic, index, leaderID int32) error {
	leader, err := client{s.options.Brokers}.preferring(leaderID)
	if err != nil {
		return err
	}
	partition, err := leader.Replicas.Lookup(topic.ID, index)
	var start int64
	if err == nil {
		partition.AwaitLog(ctx)
		start, err = partition.Purge(ctx)
	}
	if err != nil {
		return fmt.Errorf("partition %d of topic %s: %w", index, topic.Name, err)
	}
	for _, broker := range s.options.Brokers() {
		if replica, err := broker.Replicas.Lookup(topic.ID, index); err == nil {
			replica.SkipBelow(start)
		}
	}
	return nil
}

func (s *Seeded) restoreSchemas(ctx context.Context) error {
	c := client{s.options.Brokers}
	broker, err := c.any()
	if err != nil {
		return err
	}
	topic := broker.Metadata.Image().Topic(protocol.SchemasTopic)
	if topic == nil {
		if s.image.Topic(protocol.SchemasTopic) == nil {
			return nil
		}
		return errors.New("the topic " + protocol.SchemasTopic + " has been deleted, and with it what the schemas' ids meant; restart the broker")
	}
	// Only the leader can make this change, since it cannot be forwarded.
	if broker, err = c.preferring(topic.Partitions[0].Leader); err == nil {
		_, err = broker.Registry.Change(ctx, ownSession(), catalog.Change{Action: catalog.Restore, Earlier: s.schemas})
	}
	return err
}
