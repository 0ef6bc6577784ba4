package endtoend

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testhook"
)

func TestVotersFormOneClusterInAnyOrder(t *testing.T) {
	t.Parallel()
	for _, order := range [][]int{{0, 1, 2}, {2, 1, 0}, {1, 0, 2}} {
		t.Run(fmt.Sprint(order), func(t *testing.T) {
			t.Parallel()
			voters := newQuorum(t, 3, "broker,controller")
			var waits []func() error
			for _, i := range order {
				waits = append(waits, voters[i].launch())
				eventually(t, func(t *assert.CollectT) {
					conn, err := net.Dial("tcp", voters[i].controller)
					require.NoError(t, err)
					_ = conn.Close()
				})
			}
			for _, wait := range waits {
				require.NoError(t, wait())
			}

			clusterID := metadataOf(t, voters[0].addr).ClusterID
			for _, p := range voters {
				awaitBrokers(t, p.addr, 1, 2, 3)
				assert.Equal(t, clusterID, metadataOf(t, p.addr).ClusterID)
				assert.Equal(t, []int32{1, 2, 3}, idsOf(quorumOf(t, p.addr).CurrentVoters))
			}
		})
	}
}

func TestNoClusterFormsWhileAVoterIsMissing(t *testing.T) {
	t.Parallel()
	voters := newQuorum(t, 3, "broker,controller")
	voters[1].launch()
	voters[0].settings["initial.broker.registration.timeout.ms"] = "500"

	err := voters[0].launch()()
	require.ErrorContains(t, err, "only once every voter is up")
	require.ErrorContains(t, err, "controller 3: ")
}

func TestClusterIDGivenToOneVoterIsEveryones(t *testing.T) {
	t.Parallel()
	voters := newQuorum(t, 2, "broker,controller")
	voters[1].settings["cluster.id"] = "given-by-the-second"
	start(t, voters...)
	assert.Equal(t, "given-by-the-second", *metadataOf(t, voters[0].addr).ClusterID)
}

func TestBrokersAndControllersCanBeSeparateNodes(t *testing.T) {
	t.Parallel()
	controllers := newQuorum(t, 3, "controller")
	a, b := newProcess(t, 11, "broker").list(controllers...), newProcess(t, 12, "broker").list(controllers...)
	start(t, append(controllers, a, b)...)
	awaitBrokers(t, a.addr, 11, 12)

	quorum := quorumOf(t, a.addr)
	assert.Equal(t, []int32{1, 2, 3}, idsOf(quorum.CurrentVoters))
	assert.Equal(t, []int32{11, 12}, idsOf(quorum.Observers))

	controllers[quorum.LeaderID-1].kill()
	createTopic(t, b.addr, "orders", 4, 2)
	require.Len(t, partitionsOf(t, b.addr, "orders"), 4, "a broker shows what was created through it at once")
	requireValues(t, []string{a.addr}, "orders", produce(t, []string{b.addr}, "orders", "order ", 20))
}

func TestControllersAreFoundFromBootstrapServers(t *testing.T) {
	t.Parallel()
	var voters []*process
	var servers []string
	for id := range int32(3) {
		voters = append(voters, newProcess(t, id+1, "controller"))
		servers = append(servers, voters[id].controller)
	}
	for _, p := range voters {
		p.settings["controller.quorum.bootstrap.servers"] = strings.Join(servers, ",")
	}
	start(t, voters...)

	// It is told of one controller that is not the active one, and of no other.
	late := newProcess(t, 4, "broker")
	late.settings["controller.quorum.bootstrap.servers"] = servers[2]
	start(t, late)
	assert.Equal(t, []int32{1, 2, 3}, idsOf(quorumOf(t, late.addr).CurrentVoters))

	voters[2].kill()
	voters[1].kill()
	start(t, voters[1])
	createTopic(t, late.addr, "orders", 1, 1)
}

func TestNewBrokerJoinsARunningCluster(t *testing.T) {
	t.Parallel()
	first := newQuorum(t, 1, "broker,controller")[0]
	start(t, first)
	createTopic(t, first.addr, "before", 2, 1)

	second := newProcess(t, 2, "broker").list(first)
	start(t, second)
	assert.Equal(t, []int32{1, 1}, leadersOf(t, second.addr, "before"))
	createTopic(t, second.addr, "after", 2, 2)
	assert.ElementsMatch(t, []int32{1, 2}, leadersOf(t, second.addr, "after"))
}

func TestLoneBrokerGrowsIntoAClusterWithItsData(t *testing.T) {
	t.Parallel()
	voters := newQuorum(t, 3, "broker,controller")
	lone, err := broker.Start(bounded(t), broker.Config{
		DataDir:  voters[0].dir,
		Listen:   voters[0].addr,
		Topics:   []broker.Topic{{Name: "orders"}},
		Settings: map[string]string{"offsets.topic.num.partitions": "3"},
	})
	require.NoError(t, err)
	defer lone.Close()
	clusterID := metadataOf(t, voters[0].addr).ClusterID
	values := produce(t, lone.Addrs(), "orders", "order ", 10)
	offsets := kadm.Offsets{}
	offsets.AddOffset("orders", 0, 7, -1)
	require.NoError(t, kadm.NewClient(newClient(t, lone.Addrs())).CommitAllOffsets(bounded(t), "billing", offsets))
	require.NoError(t, lone.Close())

	start(t, voters...)
	assert.Equal(t, clusterID, metadataOf(t, voters[2].addr).ClusterID)
	requireValues(t, []string{voters[2].addr}, "orders", values)
	awaitInSync(t, voters[1].addr, "__consumer_offsets", 3)

	voters[0].kill()
	awaitBrokers(t, voters[1].addr, 2, 3)
	fetched, err := kadm.NewClient(newClient(t, []string{voters[1].addr})).FetchOffsets(bounded(t), "billing")
	require.NoError(t, err)
	assert.EqualValues(t, 7, fetched["orders"][0].At, "the commit outlives the broker that took it")
}

func TestWipedVoterRejoinsAndRefillsItself(t *testing.T) {
	t.Parallel()
	// Node 1 is the one that would found a new cluster, if it wrongly could.
	cluster := brokertest.Start(t, brokertest.Brokers(3), brokertest.Topics(broker.Topic{Name: "orders", Partitions: 3, Replicas: 3}))
	set, addrs := testhook.Of(cluster), cluster.Addrs()
	clusterID := metadataOf(t, addrs[0]).ClusterID
	values := produce(t, addrs, "orders", "order ", 30)

	require.NoError(t, set.Kill(1))
	require.NoError(t, os.RemoveAll(cluster.DataDirs()[0]))
	require.NoError(t, set.Restart(bounded(t), 1))
	assert.Equal(t, clusterID, metadataOf(t, addrs[0]).ClusterID)
	assert.Equal(t, []int32{1, 2, 3}, idsOf(quorumOf(t, addrs[0]).CurrentVoters))
	awaitInSync(t, addrs[0], "orders", 3)

	// From here every majority needs its vote, and at last its logs are the only ones.
	require.NoError(t, set.Stop(2))
	createTopic(t, addrs[0], "later", 1, 2)
	require.NoError(t, set.Stop(3))
	requireValues(t, addrs[:1], "orders", values)
}

func TestStoppedVoterThatIsNoLongerListedIsRemoved(t *testing.T) {
	t.Parallel()
	voters := newQuorum(t, 3, "controller")
	extra := newProcess(t, 4, "controller")
	extra.list(append(voters, extra)...)
	observer := newProcess(t, 5, "broker").list(voters...)
	for _, p := range voters {
		p.settings["broker.session.timeout.ms"] = "1000"
	}
	start(t, append(voters, extra, observer)...)
	assert.Equal(t, []int32{1, 2, 3, 4}, idsOf(quorumOf(t, observer.addr).CurrentVoters))

	require.NoError(t, extra.Close())
	eventually(t, func(t *assert.CollectT) {
		assert.Equal(t, []int32{1, 2, 3}, idsOf(quorumOf(t, observer.addr).CurrentVoters))
	})
}
