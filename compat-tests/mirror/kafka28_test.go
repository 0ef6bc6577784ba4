package mirror

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// TestKafka28 has a source with ZooKeeper, which lists no transactions and fetches by a topic's name.
func TestKafka28(t *testing.T) {
	kafka := sideOf(t, rig.StartKafkaWithZooKeeper(t, smallKafka(rig.Options{KafkaVersion: "2.8.2"})))
	t.Run("a move", func(t *testing.T) {
		testOldSource(t, sideOf(t, kafka.Cluster), sideOf(t, rig.StartKlamm(t, rig.Options{})))
	})
	t.Run("a re-created topic", func(t *testing.T) {
		testRecreatedTopic(t, sideOf(t, kafka.Cluster), sideOf(t, rig.StartKlamm(t, rig.Options{})))
	})
}

func testOldSource(t *testing.T, kafka, klamm side) {
	traffic := openBank(kafka)
	traffic.awaitCompaction()
	kafka.create("orders", 2, nil)
	kafka.write("orders", "early", 20)
	read := kafka.consume("billing", "orders")
	kafka.consume("shipping", "orders")
	klamm.run("mirror", "create", mirrorName, "--from", kafka.Bootstrap())
	klamm.awaitCopied(kafka, ledger, balances, "orders")
	traffic.awaitMore(10)
	_, err := kafka.admin.CreatePartitions(t.Context(), 1, "orders")
	require.NoError(t, err)
	kafka.write("orders", "late", 20)
	traffic.stop()

	klamm.run("mirror", "promote", mirrorName)
	require.Len(t, klamm.ends("orders")["orders"], 3)
	requireSameBatches(t, kafka, klamm, ledger, "orders")
	traffic.requireOutcomes(t, klamm.read(ledger))
	require.Equal(t, latest(kafka.read(balances)), latest(klamm.read(balances)))
	require.Equal(t, kafka.committed("shipping", "orders"), klamm.committed("shipping", "orders"))
	require.ElementsMatch(t, values(kafka.read("orders")), append(read, klamm.consume("billing", "orders")...))
}
