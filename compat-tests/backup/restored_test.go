package backup

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// restored is a lone broker on what a backup has restored.
type restored struct {
	*testing.T
	ctx   context.Context
	node  *rig.Node
	admin *kadm.Client
}

func klamm(t *testing.T, args ...string) *exec.Cmd { return exec.Command(rig.Binary(t), args...) }

func restore(t *testing.T, dir string) restored {
	rig.Run(t, klamm(t, "backup", "--verify", dir))
	settings := map[string]string{"authorizer.class.name": authorizer, "super.users": "User:ANONYMOUS", "log.initial.task.delay.ms": "3600000", "log.cleaner.backoff.ms": "3600000"}
	cluster := rig.NewKlamm(t, rig.Options{Settings: settings, Prepare: func(node *rig.Node) { serveHTTP(t, node) }})
	rig.Run(t, klamm(t, "restore", dir, "--data-dir", cluster.Nodes[0].Dir))
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	t.Cleanup(cancel)
	return restored{t, ctx, cluster.Start().Nodes[0], kadm.NewClient(rig.Client(t, cluster.Addrs()))}
}

// read returns a partition's bounds, and what a read_committed consumer gets of it.
func (r restored) read(topic string, partition int32) (start, end int64, records []*kgo.Record) {
	offset := func(list func(context.Context, ...string) (kadm.ListedOffsets, error)) int64 {
		listed, err := list(r.ctx, topic)
		require.NoError(r, err)
		require.NoError(r, listed.Error())
		return listed[topic][partition].Offset
	}
	start, end = offset(r.admin.ListStartOffsets), offset(r.admin.ListEndOffsets)
	require.Equal(r, end, offset(r.admin.ListCommittedOffsets), "%s has an open transaction", topic)

	// This shows that the partition takes a new producer's records, and where a reader may stop.
	client := rig.Client(r, []string{r.node.Addr}, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {partition: kgo.NewOffset().AtStart()}}))
	defer client.Close()
	last := &kgo.Record{Topic: topic, Partition: partition, Key: []byte("last")}
	require.NoError(r, client.ProduceSync(r.ctx, last).FirstErr())
	require.Equal(r, end, last.Offset)
	for len(records) == 0 || records[len(records)-1].Offset < end {
		fetches := client.PollFetches(r.ctx)
		require.NoError(r, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return start, end, records[:len(records)-1]
}

func (r restored) committed(group, topic string) kadm.Offset {
	offsets, err := r.admin.FetchOffsets(kadm.RequireStable(r.ctx), group)
	require.NoError(r, err)
	return offsets[topic][0].Offset
}

func fold(records []*kgo.Record) map[string]string {
	state := map[string]string{}
	for _, record := range records {
		if state[string(record.Key)] = string(record.Value); record.Value == nil {
			delete(state, string(record.Key))
		}
	}
	return state
}

func (r restored) checkPlain(topic string, acked acknowledged) {
	start, end, records := r.read(topic, 0)
	require.GreaterOrEqual(r, end, acked.records[topic], "%s lacks acknowledged records", topic)
	var written []*kgo.Record
	for n := start; n < end; n++ {
		written = append(written, change(topic, n))
	}
	for _, record := range records {
		want := written[record.Offset-start]
		require.Equal(r, [][]byte{want.Key, want.Value}, [][]byte{record.Key, record.Value}, "%s at offset %d", topic, record.Offset)
	}
	if plainTopics[topic]["cleanup.policy"] == nil {
		require.Len(r, records, len(written), topic)
		require.Greater(r, len(records), 60, "retention never leaves fewer")
	} else {
		require.Zero(r, start)
	}
	require.Equal(r, fold(written), fold(records), "%s must be as it was at offset %d", topic, end)

	commit := r.committed(topic, topic).At
	require.GreaterOrEqual(r, commit, acked.commits[topic], topic)
	require.LessOrEqual(r, commit, end, topic)
	require.EqualValues(r, 1, commit%10, "the commit of %s was beyond its records", topic)

	configs, err := r.admin.DescribeTopicConfigs(r.ctx, topic)
	require.NoError(r, err)
	for _, config := range configs[0].Configs {
		if value, set := plainTopics[topic][config.Key]; set {
			require.Equal(r, value, config.Value, config.Key)
		}
	}
}

func (r restored) checkTransactions(flow string, acked acknowledged) {
	var committed []int64
	var endOffset int64
	for partition := range int32(ledgerPartitions) {
		_, _, records := r.read(flow+"-ledger", partition)
		var numbers []int64
		for _, record := range records {
			n, err := strconv.ParseInt(string(record.Value), 10, 64)
			require.NoError(r, err)
			numbers = append(numbers, n)
		}
		if partition == 0 {
			require.NotEmpty(r, numbers)
			committed, endOffset = numbers, records[len(records)-1].Offset+1
			epochs := slices.CompactFunc(records, func(a, b *kgo.Record) bool { return a.ProducerID == b.ProducerID && a.ProducerEpoch == b.ProducerEpoch })
			require.Equal(r, flow == "kip-890", len(epochs) == len(numbers), "only under KIP-890 has each transaction an epoch of its own")
		}
		require.Equal(r, committed, numbers, "%s has half of a transaction", flow)
	}
	require.IsIncreasing(r, committed)
	require.Subset(r, committed, acked.transactions[flow])
	require.False(r, slices.ContainsFunc(committed, isAborted), "%s shows an aborted transaction", flow)

	var changes []*kgo.Record
	for _, n := range committed {
		changes = append(changes, change("", n))
	}
	_, _, state := r.read(flow+"-state", 0)
	require.Equal(r, fold(changes), fold(state), "the state of %s must be that of its ledger", flow)
	commit := r.committed(flow, flow+"-ledger")
	require.Equal(r, []any{endOffset, fmt.Sprint(committed[len(committed)-1])}, []any{commit.At, commit.Metadata}, "the offset of %s must be that of its last transaction", flow)
}
