package endtoend

import (
	"context"
	"net"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testhook"
)

// startThree returns a cluster with topic "orders", in which no timeout ever expires.
func startThree(t *testing.T, options ...brokertest.Option) (testhook.Set, []string) {
	cluster := brokertest.Start(t, append([]brokertest.Option{
		brokertest.Brokers(3),
		brokertest.Topics(broker.Topic{Name: "orders", Partitions: 6, Replicas: 3}),
		brokertest.Settings(map[string]string{
			"min.insync.replicas":                   "2",
			"broker.session.timeout.ms":             never,
			"controller.quorum.election.timeout.ms": never,
		}),
	}, options...)...)
	return testhook.Of(cluster), cluster.Addrs()
}

var usualElections = brokertest.Setting("controller.quorum.election.timeout.ms", "1000")

func others(id int32) []int32 {
	return slices.DeleteFunc([]int32{1, 2, 3}, func(other int32) bool { return other == id })
}

func TestRefusedConnectionFencesABrokerWithoutATimeout(t *testing.T) {
	t.Parallel()
	set, addrs := startThree(t)
	values := produce(t, addrs, "orders", "before ", 12)
	require.Contains(t, leadersOf(t, addrs[0], "orders"), int32(3))

	require.NoError(t, set.Kill(3))
	awaitBrokers(t, addrs[0], 1, 2)
	assert.Subset(t, []int32{1, 2}, leadersOf(t, addrs[0], "orders"))
	values = append(values, produce(t, addrs[:2], "orders", "after ", 12)...)

	require.NoError(t, set.Restart(bounded(t), 3))
	awaitInSync(t, addrs[2], "orders", 3)
	requireValues(t, addrs, "orders", values)
}

func TestRefusedConnectionReplacesTheControllerWithoutATimeout(t *testing.T) {
	t.Parallel()
	set, addrs := startThree(t)
	require.NoError(t, set.Kill(1))
	awaitBrokers(t, addrs[1], 2, 3)
	assert.NotEqual(t, int32(1), quorumOf(t, addrs[1]).LeaderID)
}

func TestEachActiveControllerInTurnCanBeKilled(t *testing.T) {
	t.Parallel()
	set, addrs := startThree(t, usualElections)
	var values []string
	for _, round := range []string{"a", "b", "c"} {
		active := quorumOf(t, addrs[0]).LeaderID
		require.NoError(t, set.Kill(active))
		values = append(values, produce(t, addrs, "orders", round, 12)...)
		require.NoError(t, set.Restart(bounded(t), active))
		awaitInSync(t, addrs[active-1], "orders", 3)
	}
	requireValues(t, addrs, "orders", values)
}

func TestSilentBrokerIsFencedAfterItsSession(t *testing.T) {
	t.Parallel()
	first := newQuorum(t, 1, "broker,controller")[0]
	first.settings["broker.session.timeout.ms"] = "1000"
	// Its advertised port keeps accepting after it has gone, as a proxy's does.
	proxy, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer proxy.Close()
	second := newProcess(t, 2, "broker").list(first)
	second.settings["advertised.listeners"] = "PLAINTEXT://" + proxy.Addr().String()
	start(t, first, second)

	second.kill()
	awaitBrokers(t, first.addr, 1)
	eventually(t, func(t *assert.CollectT) { assert.Contains(t, first.log.String(), "has sent no heartbeat") })
}

func TestBrokerWithALineIsNotFencedForARefusedPort(t *testing.T) {
	t.Parallel()
	first := newQuorum(t, 1, "broker,controller")[0]
	second := newProcess(t, 2, "broker").list(first)
	second.settings["advertised.listeners"] = "PLAINTEXT://" + freeAddress(t)
	third := newProcess(t, 3, "broker").list(first)
	start(t, first, second, third)

	// Fencing the third takes the probes that would have condemned the second.
	third.kill()
	awaitBrokers(t, first.addr, 1, 2)
	assert.NotContains(t, first.log.String(), `"broker":2`)
}

func TestBrokerFencedWhileCutOffReturnsByItself(t *testing.T) {
	t.Parallel()
	first := newQuorum(t, 1, "broker,controller")[0]
	first.settings["broker.session.timeout.ms"] = "1000"
	route := newRoute(t, first.controller)
	second := newProcess(t, 2, "broker")
	second.settings["controller.quorum.voters"] = "1@" + route.addr
	start(t, first, second)
	createTopic(t, first.addr, "orders", 2, 2)

	route.hold()
	awaitBrokers(t, first.addr, 1)
	assert.Equal(t, []int32{1, 1}, leadersOf(t, first.addr, "orders"))
	route.release()
	awaitBrokers(t, first.addr, 1, 2)
	awaitInSync(t, first.addr, "orders", 2)
}

func TestStopHandsOverBeforeItReturns(t *testing.T) {
	t.Parallel()
	log := new(logBook)
	set, addrs := startThree(t, brokertest.Log(log, "info"))
	for range 3 {
		active := quorumOf(t, addrs[0]).LeaderID
		rest := others(active)
		require.NoError(t, set.Stop(active))

		// Asking the controller brings the broker's metadata up to date.
		witness := addrs[rest[0]-1]
		assert.Contains(t, rest, quorumOf(t, witness).LeaderID)
		assert.Equal(t, rest, brokersOf(t, witness))
		assert.Subset(t, rest, leadersOf(t, witness, "orders"))

		require.NoError(t, set.Restart(bounded(t), active))
		awaitInSync(t, witness, "orders", 3)
	}
	assert.NotContains(t, log.String(), "fenced a broker")
	assert.NotContains(t, log.String(), "without a hand-over")
}

func TestLeadersServeOnWithoutAControllerMajority(t *testing.T) {
	t.Parallel()
	controllers := newQuorum(t, 3, "controller")
	a, b := newProcess(t, 11, "broker").list(controllers...), newProcess(t, 12, "broker").list(controllers...)
	start(t, append(controllers, a, b)...)
	addrs := []string{a.addr, b.addr}
	createTopic(t, a.addr, "orders", 2, 2)
	// Each broker takes a block of producer ids while it can.
	for _, addr := range addrs {
		require.Zero(t, ask[*kmsg.InitProducerIDResponse](t, addr, kmsg.NewPtrInitProducerIDRequest()).ErrorCode)
	}
	values := produce(t, addrs, "orders", "before ", 4)

	controllers[1].kill()
	controllers[2].kill()
	result := tryCreateTopic(t, a.addr, "more", 1, 1)
	assert.Equal(t, kerr.RequestTimedOut.Code, result.ErrorCode)
	assert.Contains(t, *result.ErrorMessage, "a majority of the controllers cannot be reached")
	values = append(values, produce(t, addrs, "orders", "meanwhile ", 10)...)
	requireValues(t, addrs, "orders", values)

	start(t, controllers[1])
	createTopic(t, a.addr, "at-last", 1, 2)
}

func TestEveryPartitionIsLedAgainAfterAllWereKilled(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 3} {
		cluster := brokertest.Start(t, brokertest.Brokers(size), brokertest.Setting("min.insync.replicas", "2"),
			brokertest.Topics(broker.Topic{Name: "orders", Partitions: 3, Replicas: int16(size)}))
		set, addrs := testhook.Of(cluster), cluster.Addrs()
		values := produce(t, addrs, "orders", "before ", 9)
		for _, id := range set.IDs() {
			require.NoError(t, set.Kill(id))
		}
		require.NoError(t, set.Restart(bounded(t), set.IDs()...))
		requireValues(t, addrs, "orders", append(values, produce(t, addrs, "orders", "after ", 9)...))
	}
}

func TestOnlyACleanStopLeavesAReplicaEligibleToLead(t *testing.T) {
	t.Parallel()
	for stop, want := range map[string]int32{"clean": 2, "kill": -1} {
		controller := newQuorum(t, 1, "controller")[0]
		controller.settings["min.insync.replicas"] = "2"
		returning, last := newProcess(t, 2, "broker").list(controller), newProcess(t, 3, "broker").list(controller)
		start(t, controller, returning, last)
		createTopic(t, last.addr, "orders", 1, 2)

		if stop == "clean" {
			require.NoError(t, testhook.Of(returning.Broker).Stop(returning.id))
		} else {
			returning.kill()
		}
		awaitBrokers(t, last.addr, last.id)
		last.kill()
		start(t, returning)
		awaitBrokers(t, returning.addr, returning.id)
		assert.Equal(t, []int32{want}, leadersOf(t, returning.addr, "orders"), stop)
	}
}

func TestPreferredLeadersReturn(t *testing.T) {
	t.Parallel()
	set, addrs := startThree(t, brokertest.Setting("leader.imbalance.check.interval.seconds", "1"))
	preferred := leadersOf(t, addrs[0], "orders")
	require.NoError(t, set.Stop(2))
	awaitBrokers(t, addrs[0], 1, 3)
	require.NotEqual(t, preferred, leadersOf(t, addrs[0], "orders"))
	require.NoError(t, set.Restart(bounded(t), 2))
	eventually(t, func(t *assert.CollectT) { assert.Equal(t, preferred, leadersOf(t, addrs[0], "orders")) })
}

func TestSoleVoterElectsItselfWithoutATimeout(t *testing.T) {
	t.Parallel()
	set := testhook.Of(brokertest.Start(t, brokertest.Setting("controller.quorum.election.timeout.ms", never)))
	require.NoError(t, set.Kill(1))
	require.NoError(t, set.Restart(bounded(t), 1))
	id, elected := set.ActiveController()
	assert.True(t, elected)
	assert.EqualValues(t, 1, id)
}

func TestStartThatWaitsForAMajorityCanBeCancelled(t *testing.T) {
	t.Parallel()
	set, _ := startThree(t, usualElections)
	for _, id := range set.IDs() {
		require.NoError(t, set.Kill(id))
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, set.Restart(ctx, 1), context.Canceled)
	require.NoError(t, set.Restart(bounded(t), 1, 2))
}
