package endtoend

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
)

func TestClientOutlivesItsLeader(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(broker.Faults, int32) error{"stop": broker.Faults.Stop, "kill": broker.Faults.Kill} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := startFaultRig(t, 3)
			client := r.client(kgo.ConsumeTopics("t"))
			r.flows(client, 0)
			first := r.partition("t").Leader

			require.NoError(t, end(r.Faults, first))
			require.ErrorContains(t, end(r.Faults, first), "not running")
			r.flows(client, 1)
			require.Error(t, r.client(kgo.SeedBrokers(r.cluster.Addrs()[first-1])).Ping(r.ctx))

			require.NoError(t, r.Restart(r.ctx))
			_, err := r.MoveLeader(r.ctx, broker.LeaderMove{Topic: "t", To: &first})
			require.NoError(t, err)
			r.flows(client, 2)
			require.Equal(t, first, r.partition("t").Leader)
		})
	}
}

func TestClientFollowsAMovedLeader(t *testing.T) {
	t.Parallel()
	r := startFaultRig(t, 3)
	client := r.client(kgo.ConsumeTopics("t"))
	r.flows(client, 0)
	before := r.partition("t")

	leader, err := r.MoveLeader(r.ctx, broker.LeaderMove{Topic: "t"})
	require.NoError(t, err)
	require.NotEqual(t, before.Leader, leader)
	require.Equal(t, leader, r.partition("t").Leader)
	require.ElementsMatch(t, before.Replicas, r.partition("t").Replicas)
	r.flows(client, 1)
}

func TestLeaderWithNoFollowerTakesItsRecordsAlong(t *testing.T) {
	t.Parallel()
	r := startFaultRig(t, 2, brokertest.Topic("single", 1), brokertest.Setting("default.replication.factor", "1"))
	client := r.client()
	require.NoError(t, r.send(client, "single"))
	other := 3 - r.partition("single").Leader

	leader, err := r.MoveLeader(r.ctx, broker.LeaderMove{Topic: "single"})
	require.NoError(t, err)
	require.Equal(t, other, leader)
	require.Equal(t, []int32{other}, r.partition("single").Replicas)
	require.NoError(t, r.send(client, "single"))
	require.EqualValues(t, 2, r.end("single"))
}

func TestGroupAndTransactionFollowTheirCoordinators(t *testing.T) {
	t.Parallel()
	r := startFaultRig(t, 3)
	member := r.client(kgo.ConsumeTopics("t"), kgo.ConsumerGroup("g"), kgo.DisableAutoCommit())
	r.flows(member, 0)
	before := kadm.NewClient(r.client()).FindGroupCoordinators(r.ctx, "g")["g"].NodeID
	moved, err := r.MoveCoordinator(r.ctx, broker.CoordinatorMove{Group: "g"})
	require.NoError(t, err)
	require.NotEqual(t, before, moved)
	admin := kadm.NewClient(r.client())
	require.Equal(t, moved, admin.FindGroupCoordinators(r.ctx, "g")["g"].NodeID)
	require.NoError(t, member.CommitUncommittedOffsets(r.ctx))
	committed, err := admin.FetchOffsets(r.ctx, "g")
	require.NoError(t, err)
	require.EqualValues(t, 1, committed["t"][0].At)

	producer := r.client(kgo.TransactionalID("x"))
	require.NoError(t, producer.BeginTransaction())
	require.NoError(t, r.send(producer, "t"))
	moved, err = r.MoveCoordinator(r.ctx, broker.CoordinatorMove{TransactionalID: "x"})
	require.NoError(t, err)
	require.Equal(t, moved, admin.FindTxnCoordinators(r.ctx, "x")["x"].NodeID)
	require.NoError(t, producer.EndTransaction(r.ctx, kgo.TryCommit))
}

func TestHeldFollowerStopsWritesUntilItIsReleased(t *testing.T) {
	t.Parallel()
	r := startFaultRig(t, 2, brokertest.Setting("min.insync.replicas", "2"))
	client := r.client(kgo.DisableIdempotentWrite(), kgo.RecordRetries(1))
	require.NoError(t, r.send(client, "t"))
	leader := r.partition("t").Leader
	follower := broker.Follower{Broker: 3 - leader, Topic: "t"}
	require.ErrorContains(t, r.Hold(r.ctx, broker.Follower{Broker: leader, Topic: "t"}), "follows no partition")

	require.NoError(t, r.Hold(r.ctx, follower))
	require.ErrorIs(t, r.send(client, "t"), kerr.NotEnoughReplicas)
	require.Equal(t, []int32{leader}, r.partition("t").ISR)
	_, err := r.MoveLeader(r.ctx, broker.LeaderMove{Topic: "t", To: &follower.Broker})
	require.ErrorContains(t, err, "held out of the ISR")

	require.NoError(t, r.Release(r.ctx, follower))
	require.Len(t, r.partition("t").ISR, 2)
	require.NoError(t, r.send(client, "t"))
	require.ErrorContains(t, r.Release(r.ctx, follower), "no hold")
}

func TestForcedRebalanceRevokesAndAssignsAgain(t *testing.T) {
	t.Parallel()
	for protocol, option := range map[string]kgo.Opt{"classic": kgo.Balancers(kgo.RangeBalancer()), "consumer": kgo.ServerSideBalancer()} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			r := startFaultRig(t, 1)
			events := make(chan string, 16)
			note := func(event string) func(context.Context, *kgo.Client, map[string][]int32) {
				return func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
					if len(partitions["t"]) > 0 {
						events <- event
					}
				}
			}
			expect := func(want string) {
				select {
				case event := <-events:
					require.Equal(t, want, event)
				case <-r.ctx.Done():
					t.Fatalf("the partition was never %s", want)
				}
			}
			member := r.client(option, kgo.ConsumeTopics("t"), kgo.ConsumerGroup("g"), kgo.DisableAutoCommit(),
				kgo.OnPartitionsAssigned(note("assigned")), kgo.OnPartitionsRevoked(note("revoked")), kgo.OnPartitionsLost(note("lost")))
			r.flows(member, 0)
			expect("assigned")
			require.NoError(t, member.CommitUncommittedOffsets(r.ctx))
			groups, err := kadm.NewClient(member).ListGroupsByType(r.ctx, []string{protocol})
			require.NoError(t, err)
			require.Contains(t, groups, "g")

			require.NoError(t, r.Rebalance(r.ctx, "g"))
			expect("revoked")
			expect("assigned")
			r.flows(member, 1)
			require.ErrorIs(t, r.Rebalance(r.ctx, "other"), kerr.GroupIDNotFound)
		})
	}
}

func TestFaultsAreOffUnlessAskedFor(t *testing.T) {
	t.Parallel()
	faults := brokertest.Start(t).Faults()
	require.ErrorIs(t, faults.Kill(1), broker.ErrFaultsOff)
	_, err := faults.Disturb(broker.Requests{Drop: true})
	require.ErrorIs(t, err, broker.ErrFaultsOff)
	_, err = faults.MoveLeader(t.Context(), broker.LeaderMove{})
	require.ErrorIs(t, err, broker.ErrFaultsOff)
}

func TestImpossibleFaultsSayWhy(t *testing.T) {
	t.Parallel()
	r := startFaultRig(t, 1)
	second := func(_ int32, err error) error { return err }
	for why, err := range map[string]error{
		"no broker 7":          r.Stop(7),
		"already running":      r.Restart(r.ctx, 1),
		"no broker is stopped": r.Restart(r.ctx),
		"no topic":             second(r.MoveLeader(r.ctx, broker.LeaderMove{Topic: "none"})),
		"no partition -1":      second(r.MoveLeader(r.ctx, broker.LeaderMove{Topic: "t", Partition: -1})),
		"no other broker":      second(r.MoveLeader(r.ctx, broker.LeaderMove{Topic: "t"})),
		"either a group":       second(r.MoveCoordinator(r.ctx, broker.CoordinatorMove{})),
		"no followers":         r.Hold(r.ctx, broker.Follower{Broker: 1}),
		"no coordinator":       r.Rebalance(r.ctx, "g"),
	} {
		require.ErrorContains(t, err, why)
	}
}
