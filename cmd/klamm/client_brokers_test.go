package main

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
)

// crowd moves every partition of a topic to the same replicas.
func (s shell) crowd(topic string, partitions int32, replicas ...int32) {
	var request kadm.AlterPartitionAssignmentsReq
	for partition := range partitions {
		request.Assign(topic, partition, replicas)
	}
	results, err := kadm.NewClient(s.client()).AlterPartitionAssignments(s.t.Context(), request)
	require.NoError(s.t, err)
	require.NoError(s.t, results.Error())
	client, metadata := s.client(), kmsg.NewPtrMetadataRequest()
	metadata.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	for _, id := range s.brokerColumn("broker") {
		s.await(func(t *assert.CollectT) {
			response, err := metadata.RequestWith(s.t.Context(), client.Broker(int(id.(float64))))
			require.NoError(t, err)
			require.Len(t, response.Topics[0].Partitions, int(partitions))
			for _, partition := range response.Topics[0].Partitions {
				require.Equal(t, replicas, partition.Replicas)
			}
		})
	}
}

func (s shell) await(check func(*assert.CollectT)) {
	s.t.Helper()
	require.EventuallyWithT(s.t, check, time.Minute, 10*time.Millisecond)
}

func (s shell) reassignments(t require.TestingT, topic string, partitions int32) int {
	var set kadm.TopicsSet
	for partition := range partitions {
		set.Add(topic, partition)
	}
	listed, err := kadm.NewClient(s.client()).ListPartitionReassignments(s.t.Context(), set)
	require.NoError(t, err)
	return len(listed.Sorted())
}

func (s shell) brokerColumn(name string) (cells []any) {
	for _, row := range s.rows("brokers") {
		cells = append(cells, row[name])
	}
	return cells
}

// awaitThrottles waits until exactly these values of throttles are set on two brokers and topic t.
func (s shell) awaitThrottles(want ...string) {
	s.t.Helper()
	client := kadm.NewClient(s.client())
	s.await(func(t *assert.CollectT) {
		brokers, err := client.DescribeBrokerConfigs(s.t.Context(), 1, 2)
		require.NoError(t, err)
		topics, err := client.DescribeTopicConfigs(s.t.Context(), "t")
		require.NoError(t, err)
		var values []string
		for _, resource := range append(brokers, topics...) {
			for _, config := range resource.Configs {
				if strings.Contains(config.Key, "replication.throttled") && config.MaybeValue() != "" {
					values = append(values, config.MaybeValue())
				}
			}
		}
		require.ElementsMatch(t, want, values)
	})
}

// slowToMove has four partitions on broker 1 that take minutes to copy at the lowest throttle.
func slowToMove(t *testing.T) shell {
	s := newShell(t, brokertest.Brokers(2))
	s.run("topics create t -p 4 -r 1")
	s.crowd("t", 4, 1)
	client := s.client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()))
	for i := range int32(16) {
		require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Partition: i % 4, Value: make([]byte, 700_000)}).FirstErr())
	}
	return s
}

func TestBalanceShowsAPlanAndCarriesItOutOnlyWhenTold(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Brokers(3))
	s.run("topics create t -p 6 -r 2")
	s.crowd("t", 6, 1, 2)
	s.pipe("a\nb\nc\n", "produce t")
	var plan struct{ Moves []any }
	require.NoError(t, json.Unmarshal([]byte(s.run("brokers balance --json")), &plan))
	require.NotEmpty(t, plan.Moves)
	require.Equal(t, []any{6.0, 6.0, 0.0}, s.brokerColumn("replicas"))

	require.Contains(t, s.notes("", "brokers balance --execute --batch 2"), "reassigned 2 of")
	require.Equal(t, []any{4.0, 4.0, 4.0}, s.brokerColumn("replicas"))
	require.Equal(t, []any{2.0, 2.0, 2.0}, s.brokerColumn("leaders"))
	require.Equal(t, "the cluster is balanced\n", s.notes("", "brokers balance"))
	require.EqualValues(t, 3, s.rows("topics")[0]["records"])
	s.awaitThrottles()
	s.fails("", "brokers balance --throttle 0", "megabytes a second")
}

func TestAnInterruptedBalanceLeavesOnlyTheOperatorsThrottle(t *testing.T) {
	t.Parallel()
	s := slowToMove(t)
	s.run("brokers config 1 -c follower.replication.throttled.rate=123456")
	s.run("topics alter t -c leader.replication.throttled.replicas=3:2")
	s.awaitThrottles("123456", "3:2")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	ended := make(chan error)
	go func() {
		ended <- executeWith(ctx, nil, io.Discard, io.Discard, "brokers", "balance", "--execute", "--throttle", "0.01", "-b", s.address)
	}()
	s.await(func(t *assert.CollectT) { require.Equal(t, 2, s.reassignments(t, "t", 4)) })
	interrupt()
	require.ErrorContains(t, <-ended, "interrupted")
	require.Zero(t, s.reassignments(t, "t", 4))
	s.awaitThrottles("123456", "3:2")

	s.run("brokers balance --execute")
	require.Equal(t, []any{2.0, 2.0}, s.brokerColumn("replicas"))
	s.awaitThrottles("123456", "3:2")
}

func TestBalanceTakesOverFromARunThatWasKilled(t *testing.T) {
	t.Parallel()
	s := slowToMove(t)
	s.run("brokers config 2 -c follower.replication.throttled.rate=14537")
	s.run("topics alter t -c follower.replication.throttled.replicas=2147483647:0,0:2,2147483647:1")
	_, err := kadm.NewClient(s.client()).AlterPartitionAssignments(t.Context(), kadm.AlterPartitionAssignmentsReq{"t": {0: {2}}})
	require.NoError(t, err)

	notes := s.notes("", "brokers balance --execute")
	require.Contains(t, notes, "replicas to copy: 1,")
	require.Contains(t, notes, "reassigned 2 of 2")
	require.Equal(t, []any{2.0, 2.0}, s.brokerColumn("replicas"))
	s.awaitThrottles()
}

func TestDecommissionRefusesWhatDoesNotFitAndRemovesARunningBroker(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Brokers(3))
	s.run("topics create wide -r 3")
	s.run("topics create t -p 6 -r 2")
	s.pipe("a\nb\nc\n", "produce t")
	s.fails("", "brokers decommission 1", "topic wide has 3 replicas")
	s.run("topics delete wide")
	s.await(func(t *assert.CollectT) {
		_, err := s.try("", "brokers decommission 1")
		require.ErrorContains(t, err, "--accept-fewer-voters")
	})
	s.run("brokers decommission 1 --accept-fewer-voters --dry-run")
	require.Equal(t, []any{"up", "up", "up"}, s.brokerColumn("state"))

	require.Contains(t, s.notes("", "brokers decommission 1 --accept-fewer-voters"), "node 1 no longer votes")
	require.Equal(t, []any{2.0, 3.0}, s.brokerColumn("broker"))
	require.Equal(t, []any{3.0, 3.0}, s.brokerColumn("leaders"))
	require.EqualValues(t, 3, s.rows("topics")[0]["records"])
	require.Contains(t, s.notes("", "brokers decommission 1"), "nothing to do")
}

func TestADeadBrokerIsDecommissionedAndGetsNothingIfItReturns(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.Brokers(3), brokertest.Faults())
	s := shell{t, cluster.Addrs()[0]}
	s.run("topics create t -p 6 -r 2")
	s.pipe("a\nb\nc\n", "produce t")
	require.NoError(t, cluster.Faults().Stop(3))
	s.await(func(t *assert.CollectT) {
		_, err := s.try("", "brokers balance")
		require.ErrorContains(t, err, "broker 3 is down")
	})
	s.run("brokers decommission 3 --accept-fewer-voters")
	require.Equal(t, []any{6.0, 6.0}, s.brokerColumn("replicas"))

	require.NoError(t, cluster.Faults().Restart(t.Context(), 3))
	s.run("topics create later -p 6")
	s.await(func(t *assert.CollectT) {
		require.Equal(t, []any{"up", "up", "cordoned"}, s.brokerColumn("state"))
		require.Equal(t, []any{12.0, 12.0, 0.0}, s.brokerColumn("replicas"))
	})
	require.Empty(t, s.brokerColumn("controller")[2])
}

func TestElectReturnsLeadershipToTheFirstReplica(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Brokers(2))
	s.run("topics create t -p 2 -r 2")
	s.crowd("t", 2, 2, 1)
	elected := s.rows("brokers elect t")
	require.Len(t, elected, 1)
	require.EqualValues(t, 2, elected[0]["leader"])
	require.Empty(t, s.rows("brokers elect"))
	s.fails("", "brokers elect --unclean", "can lose records")
	s.fails("", "brokers elect t:9", "no partition 9")
}

func TestSettingsAndLogLevelsOfARunningBrokerChange(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.run("brokers config -c log.retention.ms=5000")
	require.Equal(t, []map[string]any{{"broker": nil, "key": "log.retention.ms", "value": "5000", "source": "cluster"}}, s.rows("brokers config"))
	s.run("brokers config 1 -c log.retention.ms=7000")
	require.Regexp(t, `log.retention.ms +broker +7000`, s.run("brokers config 1"))
	s.run("brokers config 1 --unset log.retention.ms")
	require.Regexp(t, `log.retention.ms +cluster +5000`, s.run("brokers config 1"))
	require.Greater(t, len(s.rows("brokers config 1 --all")), len(s.rows("brokers config 1")))
	s.run("brokers config --loggers -c root=error")
	require.Regexp(t, `root +broker +ERROR`, s.run("brokers config 1 --loggers"))
	s.fails("", "brokers config 1 -c node.id=4", "node.id")
	s.fails("", "brokers config 1 -c log.retention.msec=4", "no setting of a broker")
	s.fails("", "brokers config -c retention.ms=4", "no setting of a broker")
	s.run("brokers config 1 -c listener.name.plaintext.max.connections=400")
	s.fails("", "brokers config 7", "broker 7 is not running")
	s.fails("", "brokers config x", "not a broker's id")
}

func TestRepairOfControllersChangesNothingUnlessTheAnswerIsYes(t *testing.T) {
	t.Parallel()
	cluster, err := broker.Start(t.Context(), broker.Config{DataDir: t.TempDir(), Brokers: 3, Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	dir, s := cluster.DataDirs()[0], shell{t: t}
	require.ErrorContains(t, s.execute("yes\n", io.Discard, "repair", "--controllers", dir), "in use")
	require.NoError(t, cluster.Close())

	for _, answer := range []string{"", "no\n", "yes\r\n"} {
		var out strings.Builder
		err := s.execute(answer, &out, "repair", "--controllers", dir)
		require.Contains(t, out.String(), "voters: 1,2,3")
		require.Equal(t, answer == "yes\r\n", err == nil, err)
	}
	var out strings.Builder
	require.NoError(t, s.execute("", &out, "repair", "--controllers", "--yes", "--lost-brokers", "33", dir))
	require.Contains(t, out.String(), "the only voter already")
	require.Contains(t, out.String(), "None of brokers 33")
}
