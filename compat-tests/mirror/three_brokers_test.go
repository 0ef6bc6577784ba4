package mirror

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

func TestThreeBrokers(t *testing.T) {
	kafka := sideOf(t, rig.StartKafka(t, smallKafka(rig.Options{Nodes: 3, Settings: map[string]string{"min.insync.replicas": "2"}})))
	klamm := sideOf(t, rig.StartKlamm(t, rig.Options{Nodes: 3}))
	shopTopics := []string{"orders", "payments", "counts", "paid"}
	for _, topic := range shopTopics {
		kafka.create(topic, 2, nil)
	}
	sold, traffic, job := &sales{at: time.Now()}, openBank(kafka), kafka.startJob()
	sold.sell(kafka, 200)
	billed := kafka.bill()
	await(t, "the job's first commit", func() bool { return kafka.hasConsumed("shop", "orders", "payments") })
	traffic.awaitCompaction()

	klamm.run("mirror", "create", mirrorName, "--from", kafka.Bootstrap())
	// goesOn shows that the copying has survived a fault, also while a node is still down.
	goesOn := func(after string) {
		sold.sell(kafka, 50)
		traffic.awaitMore(5)
		klamm.awaitCopied(kafka, ledger, balances, "orders", "payments")
		t.Logf("%s the mirror has caught up after %s", time.Now().Format(time.TimeOnly), after)
	}
	goesOn("its start")
	kafka.moveLeader(ledger)
	klamm.moveLeader(ledger)
	goesOn("a leader's move on each side")
	victims := []*rig.Node{kafka.leader(ledger, 0), klamm.Nodes[klamm.status().Follower-1]}
	for _, victim := range victims {
		victim.Kill()
	}
	goesOn("kills of the source's leader and of the broker that follows its metadata")
	for _, victim := range victims {
		victim.Start()
	}
	klamm.awaitInSync()
	victim := klamm.leader(balances, 0)
	victim.Kill()
	victim.Start()
	kafka.moveLeader(balances)
	goesOn("a kill of the compacted topic's leader here, and its move in the source")

	// The job dies in the middle of its work, more input waits for it, and one transaction stays open.
	counted := len(kafka.read("counts"))
	await(t, "the job to go on", func() bool { sold.sell(kafka, 5); return len(kafka.read("counts")) > counted })
	job.Kill()
	sold.sell(kafka, 100)
	traffic.stop()
	abandoned := teller(kafka, "abandoned")
	require.NoError(t, abandoned.BeginTransaction())
	require.NoError(t, abandoned.ProduceSync(t.Context(), &kgo.Record{Topic: ledger, Value: []byte("never committed")}).FirstErr())
	await(t, "the last markers", func() bool {
		open, err := kafka.admin.ListTransactions(t.Context(), nil, []string{"PrepareCommit", "PrepareAbort"})
		return err == nil && len(open) == 0
	})
	klamm.awaitCopied(kafka, ledger, balances, "orders", "payments")
	requireSameBatches(t, kafka, klamm, ledger, "orders", "payments")
	entered := described(kafka.read(ledger))
	require.Equal(t, entered, described(klamm.read(ledger)))
	require.Equal(t, latest(kafka.read(balances)), latest(klamm.read(balances)))

	klamm.run("mirror", "status", mirrorName)
	promoted := klamm.run("mirror", "promote", mirrorName)
	require.Regexp(t, ledger+` +0 +1\n`, promoted)
	require.NotContains(t, promoted, "still being written")
	for _, topic := range shopTopics {
		require.Equal(t, described(kafka.read(topic)), described(klamm.read(topic)), topic)
	}
	for _, node := range kafka.Nodes {
		node.Kill()
	}
	require.Equal(t, entered, described(klamm.read(ledger)))

	// The producer has the transactional id that it had in the source, and perhaps the producer id of another there.
	moved := &bank{side: klamm, outcomes: traffic.outcomes}
	require.True(t, moved.transact(teller(klamm, "bank"), 1_000_000))
	await(t, "the first commit here", func() bool { return len(klamm.read(ledger)) >= len(entered)+ledgerPartitions })
	moved.requireOutcomes(t, klamm.read(ledger))

	job = klamm.startJob()
	sold.sell(klamm, 200)
	require.ElementsMatch(t, sold.orders, append(billed, klamm.bill()...))
	job.Await("the job to commit all its input", func() bool { return klamm.hasConsumed("shop", "orders", "payments") })
	sold.requireExact(klamm)
	t.Logf("%d transactions and %d orders", len(moved.outcomes), len(sold.orders))
}
