package workload

import (
	"context"
	"fmt"

	"github.com/klamm/klamm/internal/testkit/history"
)

const (
	// roundPaces is the length of a round, in which each writer registers one schema.
	roundPaces = 5
	// Writers move on to new subjects, so that listings stay short, and to a new common schema, so that they race for its id.
	roundsPerSubject, roundsPerCommonSchema = 40, 3
)

// register writes to the schema registry through any broker, and reads back from others.
// All writers begin their rounds at the same moments, so that their requests meet.
func (w *worker) register(ctx context.Context) {
	length := roundPaces * w.Pace
	for sleep(ctx, length-w.Now()%length) {
		round := w.Now() / length
		subject := fmt.Sprintf("subject-%d-%c", round/roundsPerSubject, 'a'+w.luck.IntN(2))
		schema, own := fmt.Sprintf("common_%d", round/roundsPerCommonSchema), w.luck.IntN(3) > 0
		if own {
			schema = fmt.Sprintf("own_%d_%d", w.number, round)
		}
		brokers := w.luck.Perm(len(w.Registries))
		broker := func(turn int) string { return w.Registries[brokers[turn%len(brokers)]] }

		version, err := w.registerSchema(ctx, broker(0), subject, schema)
		if err != nil {
			continue
		}
		w.successes.Add(1)
		// A read that fails shows nothing, and is not recorded.
		if w.luck.IntN(2) == 0 {
			_ = w.lookUpSchema(ctx, broker(1), version.ID)
		}
		// Only its one writer deletes a schema permanently, so no deletion meets a version number that is in use again.
		if w.luck.IntN(5) == 0 && w.deleteSchema(ctx, broker(2), version, false) == nil && own && w.luck.IntN(2) == 0 {
			_ = w.deleteSchema(ctx, broker(0), version, true)
		}
		_ = w.listSchemas(ctx, broker(1), subject, w.luck.IntN(4) == 0)
	}
}

// readRegistries has every broker take one more schema, and then list all.
func (w *Workload) readRegistries(ctx context.Context) error {
	for i, broker := range w.Registries {
		if err := w.Retry(ctx, func() error {
			_, err := w.registerSchema(ctx, broker, "last", fmt.Sprint("last_", i))
			return err
		}); err != nil {
			return fmt.Errorf("the last registration: %w", err)
		}
	}
	for _, broker := range w.Registries {
		for _, withDeleted := range []bool{false, true} {
			if err := w.Retry(ctx, func() error { return w.listSchemas(ctx, broker, "", withDeleted) }); err != nil {
				return fmt.Errorf("the final read of the registry: %w", err)
			}
		}
	}
	return nil
}

// exchange times a write. No error rules out that it was stored.
func (r *recorder) exchange(write func() error) (history.Exchange, error) {
	start := r.Now()
	err := write()
	done := history.Exchange{Start: start, End: r.Now(), Outcome: outcomeOf(err)}
	if err != nil {
		done.Error = err.Error()
	}
	return done, err
}
