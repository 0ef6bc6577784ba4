package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/internal/mirroradmin"
	"github.com/klamm/klamm/internal/testkit/nemesis"
	"github.com/klamm/klamm/internal/testkit/workload"
	"github.com/klamm/klamm/protocol"
)

const mirrorName = "simulated"

// runMirrored has a second cluster mirror the source while both have faults. Still under faults, the
// mirror is promoted. The clients then move to it, and it must have all that the source had acknowledged.
func (w *world) runMirrored(plan nemesis.Plan, source *site) {
	own := plan
	own.Seed += 1 << 32 // for the same layout and other faults
	own.Faults = append(slices.Clone(plan.Faults), nemesis.Fault{Name: "partition-source", Make: w.partitionFrom(source.cluster)})
	mirror := w.newSite(own, "mirror", workload.Connect)
	admin, err := mirror.Load.NewClient("mirror-admin", mirroradmin.ClientOptions()...)
	require.NoError(w.t, err)
	defer admin.Close()
	require.NoError(w.t, plan.Patiently(func(ctx context.Context) error {
		create := mirroradmin.Request{Action: mirroradmin.Create, Name: mirrorName, From: strings.Join(source.cluster.Addrs(), ",")}
		if _, err := create.Send(ctx, admin); err != nil {
			return err
		}
		return mirror.Load.ReadMirror(ctx, source.Load)
	}))
	runBoth := func(duration time.Duration) {
		var both sync.WaitGroup
		both.Go(func() { source.Run(duration) })
		mirror.Run(duration)
		both.Wait()
	}
	runBoth(plan.Duration * 8 / 10)

	mirror.Load.Fork(source.Load)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	promoted := make(chan error, 1)
	go func() {
		time.Sleep(time.Duration(w.luck.Int64N(int64(plan.Duration / 20))))
		promoted <- mirror.promote(ctx, admin)
	}()
	runBoth(plan.Duration / 20)
	time.AfterFunc(stretch*nemesis.Patience, cancel)
	err = <-promoted
	source.judge(fmt.Sprint("seed ", plan.Seed))
	require.NoError(w.t, err, "the mirror is not promoted")

	require.NoError(w.t, plan.Patiently(mirror.Load.TakeOver))
	mirror.Run(plan.Duration * 3 / 20)
	mirror.judge(fmt.Sprintf("seed %d's mirror", plan.Seed))
}

// promote does as a user would, who runs klamm mirror promote again after each failure.
func (s *site) promote(ctx context.Context, admin *kgo.Client) error {
	var last error
	attempts := 0
	err := s.Load.Retry(ctx, func() error {
		attempts++
		broker := admin.SeedBrokers()[attempts%len(s.cluster)]
		request := mirroradmin.Request{Action: mirroradmin.Promote, Name: mirrorName, Attempt: protocol.NewUUID()}
		for {
			response, err := request.Send(ctx, broker)
			switch {
			case err != nil:
				if ctx.Err() == nil {
					last = err
				}
				return err
			case response.Promotion.Done:
				return nil
			}
			last = fmt.Errorf("waiting for %d records: %s", response.Promotion.Remaining, response.Promotion.Waiting)
		}
	})
	if err != nil {
		return errors.Join(err, last)
	}
	return nil
}

// partitionFrom returns a fault that keeps some or all of a mirror's brokers from its source.
func (w *world) partitionFrom(source nemesis.Cluster) func(*nemesis.Nemesis) (string, func()) {
	return func(n *nemesis.Nemesis) (string, func()) {
		victims := nemesis.Shuffled(n.Luck, n.Cluster)[n.Luck.IntN(len(n.Cluster)):]
		return fmt.Sprint(victims), w.firewall(n.Cluster)(nemesis.Flow{From: victims, To: source}, nemesis.Flow{From: source, To: victims})
	}
}
