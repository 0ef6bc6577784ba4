package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
)

// onWrite is an output that lets a test act at the moment a command writes to it.
type onWrite func(text string)

func (f onWrite) Write(text []byte) (int, error) { f(string(text)); return len(text), nil }

func TestExitSaysThatAnOpenTransactionStoppedIt(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Topic("t", 2))
	s.pipe("before\n", "produce t -p 0")
	s.begin("open", "undecided")
	s.pipe("behind\n", "produce t -p 0")
	s.pipe("elsewhere\n", "produce t -p 1")

	// The other partition never falls silent.
	busy := s.client(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var out strings.Builder
	err := s.execute("", onWrite(func(text string) {
		out.WriteString(text)
		go func() {
			for tick := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-tick {
				busy.Produce(ctx, &kgo.Record{Topic: "t", Partition: 1}, nil)
			}
		}()
	}), "consume", "t", "-e", "-g", "app", "--timeout", "3s", "-b", s.address)
	require.ElementsMatch(t, []string{"before", "elsewhere"}, strings.Fields(out.String()))
	require.ErrorContains(t, err, "stopped at offset 1 of 3: a transaction is still open in partition t-0, from offset 1 on")
	require.ErrorContains(t, err, "--uncommitted")
	require.EqualValues(t, 1, s.rows("groups lag app")[0]["committed"])
	require.Equal(t, "before\n", s.run("consume t:0 -e -n 1"))
}

func TestExitWaitsForAnOpenTransaction(t *testing.T) {
	t.Parallel()
	for end, want := range map[kgo.TransactionEndTry]string{kgo.TryCommit: "undecided\nbehind\n", kgo.TryAbort: "behind\n"} {
		t.Run(fmt.Sprint("commit ", end), func(t *testing.T) {
			t.Parallel()
			s := newShell(t, brokertest.Topic("t", 1))
			open := s.begin("open", "undecided")
			s.pipe("behind\n", "produce t")
			var out strings.Builder
			require.NoError(t, executeWith(t.Context(), nil, &out, onWrite(func(note string) {
				require.Contains(t, note, "Waiting up to 30s")
				s.pipe("too late\n", "produce t")
				require.NoError(t, open.EndTransaction(t.Context(), end))
			}), "consume", "t", "-e", "-b", s.address))
			require.Equal(t, want, out.String())
		})
	}
}

func TestASignalBeforeTheEndIsAnErrorOnlyWithExit(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Topic("t", 1))
	s.pipe("before\n", "produce t")
	s.begin("open", "undecided")
	interrupted := func(flags ...string) error {
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		return executeWith(ctx, nil, onWrite(func(string) { interrupt() }), io.Discard, append(flags, "consume", "t", "-b", s.address)...)
	}
	require.NoError(t, interrupted())
	require.ErrorContains(t, interrupted("--exit=true"), "interrupted before the end")
}

// newOutage returns a cluster in which the only replica of t-1 is on broker 3, and what stops that broker.
// Group g has a commit in both of t's partitions, and its own partition is on the given broker.
func newOutage(t *testing.T, coordinator int32) (s shell, stop func()) {
	cluster := brokertest.Start(t, brokertest.Brokers(3), brokertest.Faults(),
		brokertest.Topics(broker.Topic{Name: "t", Partitions: 2, Replicas: 1}),
		brokertest.Settings(map[string]string{"offsets.topic.num.partitions": "1", "offsets.topic.replication.factor": "1"}))
	s = shell{t, cluster.Addrs()[0]}
	s.pipe("online\n", "produce t -p 0")
	s.pipe("offline\n", "produce t -p 1")
	s.run("groups reset g -t t --to earliest --execute")
	for _, move := range []broker.LeaderMove{{Topic: "t", To: new(int32(1))}, {Topic: "t", Partition: 1, To: new(int32(3))}, {Topic: "__consumer_offsets", To: &coordinator}} {
		_, err := cluster.Faults().MoveLeader(t.Context(), move)
		require.NoError(t, err)
	}
	return s, func() {
		require.NoError(t, cluster.Faults().Stop(3))
		for _, address := range cluster.Addrs()[:2] {
			client := kadm.NewClient(shell{t, address}.client(kgo.MetadataMinAge(10 * time.Millisecond)))
			require.EventuallyWithT(t, func(c *assert.CollectT) {
				metadata, err := client.Metadata(t.Context(), "t")
				require.NoError(c, err)
				require.Len(c, metadata.Brokers, 2)
			}, time.Minute, 10*time.Millisecond)
		}
	}
}

func TestAnOfflinePartitionIsNamedAndFailsTheCommand(t *testing.T) {
	t.Parallel()
	s, stop := newOutage(t, 1)
	stop()
	for line, shown := range map[string]string{
		"consume t -e": "^$", "consume t": "^$", "groups reset g --to latest": "^$",
		"topics": `t +2 +1 +\d +-\n`, "topics describe t": `(?s)0 +1 +1 +1 +0 +1\n.*1 +none`,
		"groups": `g +classic +Empty +0 +- +t\n`, "groups lag g": `g +t +0 +0 +1 +1.*\ng +t +1 +0 +- +-`,
	} {
		out, err := s.try("", line)
		require.Regexp(t, shown, out, line)
		require.ErrorContains(t, err, "partition t-1 is offline: none of its replicas, on brokers [3]", line)
		require.NotContains(t, err.Error(), "election", line)
	}
	require.Equal(t, "online\n", s.run("consume t:0 -e"))
	s.run("groups reset g -t t:0 --to latest --execute")
}

func TestExitNamesAPartitionThatGoesOfflineUnderIt(t *testing.T) {
	t.Parallel()
	s, stop := newOutage(t, 1)
	producer := s.client(kgo.TransactionalID("open"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	require.NoError(t, producer.BeginTransaction())
	require.NoError(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Partition: 1}).FirstErr())
	err := executeWith(t.Context(), nil, io.Discard, onWrite(func(string) { stop() }), "consume", "t", "-e", "--timeout", "3s", "-b", s.address)
	require.ErrorContains(t, err, "stopped at offset 1 of 2: partition t-1 is offline")
}

func TestGroupsThatCannotBeListedAreNotPassedOver(t *testing.T) {
	t.Parallel()
	s, stop := newOutage(t, 3)
	stop()
	s.fails("", "groups", "some groups may be missing", "partition __consumer_offsets-0 is offline")
	s.fails("", "groups lag g", "group g: it is not among the groups that could be listed")
}

func TestADescriptionWithoutItsSettingsIsAnError(t *testing.T) {
	t.Parallel()
	g := newGauge(t)
	_, err := g.cluster.Faults().Disturb(broker.Requests{API: "DescribeConfigs", Error: "TOPIC_AUTHORIZATION_FAILED"})
	require.NoError(t, err)
	out, err := g.try("", "topics describe t")
	require.Contains(t, out, "PARTITION")
	require.ErrorContains(t, err, "the settings cannot be shown")
}
