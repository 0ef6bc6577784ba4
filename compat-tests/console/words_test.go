package console

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

func TestAFormsErrorIsInPlainWords(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 1)
	b.press("Create topic")
	b.fill("name", "orders")
	b.fill("replicas", "40000")
	b.press("Create")
	b.sees("replicas must be at most 32767, not 40000")
	b.seesNo("unmarshal")
}

func TestASlowFirstPollIsNeitherStuckNorLateNorCaughtUp(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 1)
	b.createTopic("payments", 1)
	b.storePayments(payments(0, 400, 1)...)
	client := rig.Client(t, b.addrs, kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("payments"), kgo.DisableAutoCommit())
	client.PollFetches(t.Context())
	b.visit("groups/billing", "Rebalances")
	b.neverBefore(pageSays("stuck-partition")+" || "+pageSays("late-commits")+" || "+pageSays("caught up"), `/\b[2-5]\d s ago/.test(document.body.innerText)`)
}
