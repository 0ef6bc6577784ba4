package workload_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/history"
	"github.com/klamm/klamm/internal/workload"
)

var seed = flag.Uint64("seed", 1, "decides the faults, and what the clients do")

const patience = 2 * time.Minute

func TestNothingAcknowledgedIsLostUnderFaults(t *testing.T) {
	t.Logf("replay with: go test ./internal/workload -seed %d", *seed)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	options := workload.Options{
		Seed: *seed, Replicas: 3, MinISR: 2,
		Pace: 10 * time.Millisecond, Timeout: 2 * time.Second, Lifetime: patience, Retention: 2 * time.Second,
	}
	cluster := brokertest.Start(t, brokertest.Brokers(3), brokertest.Faults(), brokertest.Settings(options.Settings()))
	load, err := workload.Start(ctx, cluster.Addrs(), options)
	require.NoError(t, err)
	defer load.Close()

	faults, luck := cluster.Faults(), rand.New(rand.NewPCG(*seed, 0))
	restartAfter := func(stop func(int32) error) func() {
		return func() {
			require.NoError(t, stop(1+luck.Int32N(3)))
			require.NoError(t, load.AwaitProgress(ctx))
			require.NoError(t, faults.Restart(ctx))
		}
	}
	loseReplies := func(api string) {
		_, err := faults.Disturb(broker.Requests{API: api, Drop: true, Times: 3})
		require.NoError(t, err)
	}
	steps := []func(){
		restartAfter(faults.Kill),
		restartAfter(faults.Stop),
		func() {
			for id := range int32(3) {
				require.NoError(t, faults.Kill(id+1))
			}
			require.NoError(t, faults.Restart(ctx))
		},
		func() {
			for _, partition := range workload.Partitions() {
				loseReplies("Produce")
				_, err := faults.MoveLeader(ctx, broker.LeaderMove{Topic: partition.Topic, Partition: partition.Partition})
				require.NoError(t, err)
			}
		},
		func() {
			loseReplies("EndTxn")
			loseReplies("OffsetCommit")
			_, err := faults.MoveCoordinator(ctx, broker.CoordinatorMove{TransactionalID: fmt.Sprint("copier-", 1+luck.IntN(2))})
			require.NoError(t, err)
			_, err = faults.MoveCoordinator(ctx, broker.CoordinatorMove{Group: "copier"})
			require.NoError(t, err)
		},
	}
	for _, step := range luck.Perm(len(steps)) {
		steps[step]()
		require.NoError(t, load.AwaitInSync(ctx))
		require.NoError(t, load.AwaitProgress(ctx))
	}

	recorded, err := load.Finish(t.Context(), patience)
	require.NoError(t, err)
	t.Log(recorded.Summary())
	require.Empty(t, history.Report(history.Check(recorded)))
}
