package endtoend

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/internal/testhook"
	"github.com/klamm/klamm/internal/testkit/history"
	"github.com/klamm/klamm/internal/testkit/workload"
	"github.com/klamm/klamm/internal/vfs"
)

// workloadPatience is for the whole run, which on a busy machine shares its cores with the other tests.
const workloadPatience = 5 * time.Minute

func TestNothingAcknowledgedIsLostUnderFaults(t *testing.T) {
	t.Parallel()
	t.Logf("replay with: go test ./broker/internal/endtoend -run NothingAcknowledgedIsLost -seed %d", *seed)
	ctx, cancel := context.WithTimeout(t.Context(), workloadPatience)
	defer cancel()
	options := workload.Options{
		Seed: *seed, Replicas: 3, MinISR: 2,
		Pace: 10 * time.Millisecond, Timeout: 2 * time.Second, Lifetime: workloadPatience, Retention: 2 * time.Second,
	}
	// Package brokertest never syncs, so these brokers are started as a program would start them.
	disks := []*vfs.Memory{vfs.NewMemory(), vfs.NewMemory(), vfs.NewMemory()}
	cluster, err := broker.Start(testhook.WithDisks(ctx, func(id int32) vfs.FS { return disks[id-1] }), broker.Config{
		DataDir: t.TempDir(), Listen: "127.0.0.1:0", Brokers: len(disks), Faults: true, Settings: options.Settings(), Log: t.Output(), LogLevel: "warn",
	})
	require.NoError(t, err)
	defer func() { require.NoError(t, cluster.Close()) }()
	addrs := cluster.Addrs()
	load, err := workload.Start(ctx, addrs, options)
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
	killAll := func(left func(*vfs.Memory) *vfs.Memory) func() {
		return func() {
			// A broker that is killed in this process still closes its logs, which syncs them.
			// So the disks hang until no client is served, and what they hold then is kept.
			frozen, thaw := context.WithCancel(ctx)
			defer thaw()
			for _, disk := range disks {
				disk.Intercept(func(vfs.Op, string) error { <-frozen.Done(); return nil })
			}
			var kills errgroup.Group
			for id := range int32(len(disks)) {
				kills.Go(func() error { return faults.Kill(id + 1) })
			}
			for _, address := range addrs {
				require.NoError(t, load.Retry(ctx, func() error { return refusesClients(address) }))
			}
			for i, disk := range disks {
				disks[i] = left(disk)
			}
			thaw()
			require.NoError(t, kills.Wait())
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
		killAll((*vfs.Memory).AfterKill),
		killAll(func(disk *vfs.Memory) *vfs.Memory { return disk.AfterPowerCut(nil) }),
		killAll(func(disk *vfs.Memory) *vfs.Memory { return disk.AfterPowerCut(luck) }),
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

	recorded, err := load.Finish(t.Context(), workloadPatience)
	require.NoError(t, err)
	t.Log(recorded.Summary())
	require.Empty(t, history.Report(history.Check(recorded)))
}

func refusesClients(address string) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil
	}
	defer conn.Close()
	return fmt.Errorf("%s still takes connections", address)
}
