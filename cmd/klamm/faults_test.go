package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/cmd/klamm/internal/faultcmd"
)

func tryFaults(t *testing.T, cluster *brokertest.Cluster, line string) (string, error) {
	var out strings.Builder
	command := faultcmd.Command()
	command.SilenceErrors, command.SilenceUsage = true, true
	command.SetArgs(append(strings.Fields(line), "--http", cluster.HTTPAddr()))
	command.SetOut(&out)
	err := command.ExecuteContext(t.Context())
	return strings.Join(strings.Fields(out.String()), " "), err
}

func TestEachCommandReachesTheCluster(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.Faults(), brokertest.HTTP(), brokertest.Brokers(3),
		brokertest.Setting("offsets.topic.num.partitions", "1"), brokertest.Topics(broker.Topic{Name: "t", Partitions: 1, Replicas: 3}))
	prints := func(line, want string) {
		t.Helper()
		out, err := tryFaults(t, cluster, line)
		require.NoError(t, err, line)
		require.Contains(t, out, want, line)
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...), kgo.DisableIdempotentWrite(), kgo.MetadataMinAge(10*time.Millisecond),
		kgo.ConsumeTopics("t"), kgo.ConsumerGroup("g"), kgo.FetchMaxWait(50*time.Millisecond))
	require.NoError(t, err)
	defer client.Close()
	send := func() error { return client.ProduceSync(t.Context(), &kgo.Record{Topic: "t"}).FirstErr() }

	prints("fail INVALID_RECORD --api Produce --topic t -n 1", "rule 1 is in force")
	require.ErrorIs(t, send(), kerr.InvalidRecord)
	require.NoError(t, send())
	prints("delay 2s --client a\x1bb --broker 2", "rule 2")
	prints("drop --client nobody --json", `"drop": true`)
	prints("", `fail=INVALID_RECORD 1 - Produce t - 1/1 delay=2s 2 2 - - a\x1bb 0`)
	prints("clear 1", "HITS delay=2s")

	require.Equal(t, 1, client.PollFetches(t.Context()).NumRecords())
	prints("rebalance g", "group g is rebalancing")
	prints("move-coordinator g --to 2", "broker 2 coordinates g")
	prints("move-leader t 0 --to 2", "broker 2 leads t-0")
	prints("hold 3", "held - 3")
	prints("release 3 --json", `"held": []`)
	prints("clear", "no fault is in force")
	prints("stop 1", "stopped - 1")
	prints("restart 1", "no fault is in force")
	require.NoError(t, send())
}

func TestLastBrokerCanBeKilledAndRestarted(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.Faults(), brokertest.HTTP())
	out, err := tryFaults(t, cluster, "kill 1")
	require.NoError(t, err)
	require.Contains(t, out, "stopped - 1")
	out, err = tryFaults(t, cluster, "restart")
	require.NoError(t, err)
	require.Equal(t, "no fault is in force", out)

	for line, why := range map[string]string{"kill one": "not a broker's number", "delay 5": "not a duration", "clear 4": "no rule", "fail OOPS": "not one of"} {
		_, err := tryFaults(t, cluster, line)
		require.ErrorContains(t, err, why)
	}
}

func TestFaultsNeedTheFlagAndAlterOnTheCluster(t *testing.T) {
	t.Parallel()
	_, err := tryFaults(t, brokertest.Start(t, brokertest.HTTP()), "kill 1")
	require.ErrorContains(t, err, "--faults")

	guarded := brokertest.Start(t, brokertest.HTTP(), brokertest.Faults(),
		brokertest.Setting("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer"))
	_, err = tryFaults(t, guarded, "kill 1")
	require.ErrorContains(t, err, "without the right ALTER on the cluster")
}
