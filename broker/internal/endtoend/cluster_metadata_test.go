package endtoend

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testhook"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func TestEveryBrokerShowsAtOnceWhatWasCreatedThroughIt(t *testing.T) {
	t.Parallel()
	// With so long a timeout, followers hear of a commit only if the leader tells them.
	_, addrs := startThree(t)
	for i := range 30 {
		addr, name := addrs[i%3], fmt.Sprint("topic-", i)
		createTopic(t, addr, name, 1, 3)
		require.Positive(t, leadersOf(t, addr, name)[0])
	}
}

// churn commits count changes to the settings of "orders".
func churn(t *testing.T, addr string, count int) {
	conn := wiretest.Dial(t, addr)
	for i := range count {
		config := kmsg.NewIncrementalAlterConfigsRequestResourceConfig()
		config.Name, config.Value = "retention.bytes", new(fmt.Sprint(1<<30+i))
		request := kmsg.NewPtrIncrementalAlterConfigsRequest()
		request.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeTopic,
			ResourceName: "orders",
			Configs:      []kmsg.IncrementalAlterConfigsRequestResourceConfig{config},
		}}
		require.Zero(t, wiretest.Ask[*kmsg.IncrementalAlterConfigsResponse](t, conn, 1, request).Resources[0].ErrorCode)
	}
}

func awaitSnapshot(t *testing.T, dataDir string) {
	eventually(t, func(t *assert.CollectT) {
		log, err := os.ReadFile(filepath.Join(dataDir, "raft", "raft.wal"))
		require.NoError(t, err)
		assert.True(t, bytes.Contains(log, []byte("KLMS")), "a snapshot starts with these bytes")
	})
}

func TestVoterThatFellFarBehindCatchesUpFromASnapshot(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.Brokers(3), brokertest.Topics(broker.Topic{Name: "orders", Replicas: 3}))
	set, addrs := testhook.Of(cluster), cluster.Addrs()
	require.NoError(t, set.Stop(3))
	createTopic(t, addrs[0], "missed", 2, 2)
	churn(t, addrs[0], 550)
	awaitSnapshot(t, cluster.DataDirs()[0])

	require.NoError(t, set.Restart(bounded(t), 3))
	assert.Len(t, partitionsOf(t, addrs[2], "missed"), 2)
	awaitSnapshot(t, cluster.DataDirs()[2])

	// So does one that has nothing, and all of them can start from their own.
	require.NoError(t, set.Stop(2))
	require.NoError(t, os.RemoveAll(cluster.DataDirs()[1]))
	require.NoError(t, set.Restart(bounded(t), 2))
	for _, id := range set.IDs() {
		require.NoError(t, set.Kill(id))
	}
	require.NoError(t, set.Restart(bounded(t), set.IDs()...))
	assert.Len(t, partitionsOf(t, addrs[1], "missed"), 2)
}

func TestLateBrokerStartsFromASnapshot(t *testing.T) {
	t.Parallel()
	late := newProcess(t, 2, "broker")
	first := newProcess(t, 1, "broker,controller")
	brokertest.Start(t, brokertest.Settings(first.settings), brokertest.Topic("orders", 2))
	churn(t, first.addr, 300)

	start(t, late.list(first))
	assert.Len(t, partitionsOf(t, late.addr, "orders"), 2)
	createTopic(t, late.addr, "next", 1, 2)
}

func TestRunningBrokerThatFellFarBehindCatchesUpFromASnapshot(t *testing.T) {
	t.Parallel()
	first := newProcess(t, 1, "broker,controller")
	brokertest.Start(t, brokertest.Settings(first.settings), brokertest.Topic("orders", 1))
	route := newRoute(t, first.controller)
	behind := newProcess(t, 2, "broker")
	behind.settings["controller.quorum.voters"] = "1@" + route.addr
	start(t, behind)
	for _, name := range []string{"doomed", "moved"} {
		createTopic(t, behind.addr, name, 1, 2)
		produce(t, []string{first.addr}, name, "value ", 1)
		eventually(t, func(t *assert.CollectT) { assert.DirExists(t, filepath.Join(behind.dir, name+"-0")) })
	}

	route.hold()
	churn(t, first.addr, 300)
	deletion := kmsg.NewPtrDeleteTopicsRequest()
	deletion.Topics = []kmsg.DeleteTopicsRequestTopic{{Topic: new("doomed")}}
	require.Zero(t, ask[*kmsg.DeleteTopicsResponse](t, first.addr, deletion).Topics[0].ErrorCode)
	move := kmsg.NewPtrAlterPartitionAssignmentsRequest()
	move.Topics = []kmsg.AlterPartitionAssignmentsRequestTopic{{
		Topic: "moved", Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Replicas: []int32{1}}},
	}}
	require.Zero(t, ask[*kmsg.AlterPartitionAssignmentsResponse](t, first.addr, move).Topics[0].Partitions[0].ErrorCode)
	createTopic(t, first.addr, "missed", 2, 1)
	route.release()

	eventually(t, func(t *assert.CollectT) { assert.Len(t, partitionsOf(t, behind.addr, "missed"), 2) })
	// Had it been sent the entries, it would have seen the move and kept nothing. A snapshot tells only of the deletion.
	eventually(t, func(t *assert.CollectT) {
		for pattern, count := range map[string]int{"moved-0.*-stray": 1, "doomed-0*": 0} {
			found, err := filepath.Glob(filepath.Join(behind.dir, pattern))
			require.NoError(t, err)
			assert.Len(t, found, count, pattern)
		}
	})
	awaitBrokers(t, behind.addr, 1, 2)
	createTopic(t, behind.addr, "next", 1, 2)
}

func TestProducerIDsNeverRepeat(t *testing.T) {
	t.Parallel()
	set, addrs := startThree(t, usualElections)
	given := map[int64]bool{}
	for _, id := range set.IDs() {
		for i := range 9 {
			response := ask[*kmsg.InitProducerIDResponse](t, addrs[i%3], kmsg.NewPtrInitProducerIDRequest())
			require.Zero(t, response.ErrorCode)
			require.NotContains(t, given, response.ProducerID)
			given[response.ProducerID] = true
		}
		require.NoError(t, set.Kill(id))
		require.NoError(t, set.Restart(bounded(t), id))
	}
}

func TestDescribeQuorumShowsHowFarEachVoterHasCome(t *testing.T) {
	t.Parallel()
	set, addrs := startThree(t)
	require.NoError(t, set.Stop(3))
	createTopic(t, addrs[0], "missed", 1, 1)
	eventually(t, func(t *assert.CollectT) {
		quorum := quorumOf(t, addrs[1])
		require.Equal(t, []int32{1, 2, 3}, idsOf(quorum.CurrentVoters))
		assert.EqualValues(t, 1, quorum.LeaderID)
		assert.Equal(t, quorum.HighWatermark, quorum.CurrentVoters[1].LogEndOffset)
		assert.Less(t, quorum.CurrentVoters[2].LogEndOffset, quorum.HighWatermark)
		assert.Positive(t, quorum.CurrentVoters[2].LastFetchTimestamp)
	})

	request := kmsg.NewPtrDescribeQuorumRequest()
	request.Topics = []kmsg.DescribeQuorumRequestTopic{{Topic: "orders", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}}}}
	response := ask[*kmsg.DescribeQuorumResponse](t, addrs[0], request)
	assert.Equal(t, kerr.UnknownTopicOrPartition.Code, response.Topics[0].Partitions[0].ErrorCode)
}

func TestUnregisteredBrokerIsAdmittedAgainAtItsNextStart(t *testing.T) {
	t.Parallel()
	set, addrs := startThree(t)
	request := kmsg.NewPtrUnregisterBrokerRequest()
	request.BrokerID = 3
	require.Zero(t, ask[*kmsg.UnregisterBrokerResponse](t, addrs[0], request).ErrorCode)
	assert.Equal(t, []int32{1, 2}, brokersOf(t, addrs[0]))

	require.NoError(t, set.Stop(3))
	require.NoError(t, set.Restart(bounded(t), 3))
	awaitInSync(t, addrs[2], "orders", 3)
}
