package workload

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/internal/testkit/history"
)

// A workload from [Connect] can stand for a cluster that mirrors another. It goes through
// ReadMirror, Fork and TakeOver, and its history must then pass as that of a single cluster.

// NewClient returns one more client of the cluster, which the caller closes.
func (w *Workload) NewClient(name string, options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(w.clientOptions(name), options...)...)
}

// ReadMirror starts readers of the mirrored topics. Records keep their offsets,
// so what these see goes into the source's history.
func (w *Workload) ReadMirror(ctx context.Context, source *Workload) error {
	w.recorder, w.prefix = source.recorder, "mirror-"
	if err := w.Retry(ctx, func() error { return w.shrinkSegments(ctx, allTopics) }); err != nil {
		return err
	}
	return w.launch(ctx, assignedReaders)
}

// Fork stops the clients of both clusters, and gives the mirror its own copy of their history so far.
// It leaves out what a mirror does not carry over: a share group's state, and offsets past a log's end.
func (w *Workload) Fork(source *Workload) {
	source.StopClients()
	w.StopClients()
	h := source.history
	w.recorder = &recorder{began: source.began, history: history.History{
		Topics: h.Topics, Sends: slices.Clone(h.Sends), Transactions: slices.Clone(h.Transactions), Polls: slices.Clone(h.Polls),
		Commits: slices.DeleteFunc(slices.Clone(h.Commits), func(c history.Commit) bool { return slices.Contains(committers, c.Group) }),
		Registry: history.Registry{
			Registrations: slices.Clone(h.Registry.Registrations), Deletions: slices.Clone(h.Registry.Deletions),
			Listings: slices.Clone(h.Registry.Listings), Lookups: slices.Clone(h.Registry.Lookups),
		},
	}}
}

// TakeOver starts every kind of client on a mirror that has been promoted. The groups go on from their copied offsets.
func (w *Workload) TakeOver(ctx context.Context) error {
	for _, group := range committers {
		if err := w.Retry(ctx, func() error {
			if _, err := w.admin.DeleteGroup(ctx, group); !errors.Is(err, kerr.GroupIDNotFound) {
				return err
			}
			return nil
		}); err != nil {
			return err
		}
	}
	w.prefix = "moved-"
	return w.startClients(ctx)
}
