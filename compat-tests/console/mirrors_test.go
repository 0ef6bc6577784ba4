package console

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

func TestAMirrorIsShownFromItsCreationToItsPromotion(t *testing.T) {
	t.Parallel()
	source, b := startCluster(t, 1), openConsole(t, 3)
	mirror := func(args ...string) {
		rig.Run(t, exec.Command(rig.Binary(t), append([]string{"mirror", "-b", b.Bootstrap()}, args...)...))
	}
	b.visit("mirrors", "There are no mirrors")
	b.createTopic("local", 1)
	for _, topic := range []string{"orders", "dropped", "local"} {
		source.createTopic(topic, 2)
	}
	source.startProducer("orders", 20)
	mirror("create", "old", "--from", source.Bootstrap())
	b.sees("old", source.Bootstrap(), "orders", "dropped", "copying", "topic local", "a topic of this name exists here")
	_, err := source.admin.DeleteTopic(t.Context(), "dropped")
	require.NoError(t, err)
	b.moveLeader("orders", 0)
	b.sees("stopped")
	b.shoot("mirrors")

	b.visit("topics", "mirrored")
	b.visit("topics/orders/partitions", "mirrored", "Delete", "First offset")
	b.seesNo("Add partitions", "Empty")
	b.visit("topics/orders/settings", "retention.ms", "the mirror")
	b.counts(`[aria-label="Edit retention.ms"]`, 0)
	b.counts(`[aria-label="Edit min.insync.replicas"]`, 1)
	b.visit("topics/orders", "mirrored")
	b.until(`document.querySelector('main details')`)
	b.evaluate(`String(document.querySelector('main details').open = true)`)
	b.sees("Copy link")
	b.seesNo("Send again")
	b.counts("main button.primary:not([hidden])", 0)
	b.shoot("topic-mirrored")

	source.killBroker(1)
	b.visit("doctor", "Mirror old no longer copies the topic", "Mirror old has copied nothing")
	b.visit("mirrors", "partition 0:")
	b.shoot("mirrors-stalled")
	mirror("promote", "old", "--force")
	b.sees("promoted")
	b.seesNo("copying", "stopped")
	b.visit("topics/orders/partitions", "Add partitions", "Empty")
	b.seesNo("mirrored")
}
