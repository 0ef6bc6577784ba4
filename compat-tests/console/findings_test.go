package console

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// neverBefore waits for a condition in the page, and fails if another holds first.
func (b *tab) neverBefore(wrong, condition string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`(window.wrongPage ||= (%s) && document.body.innerText) || (%s)`, wrong, condition))
	require.Empty(b.t, b.evaluate(`window.wrongPage || ''`), wrong)
}

func pageSays(text string) string { return fmt.Sprintf(`document.body.innerText.includes(%q)`, text) }

func TestAGroupThatTurnsTheCornerIsNoLongerSaidToFallBehind(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 3)
	b.createTopic("orders", 3)
	// The backlog keeps it catching up for a while, at a pace far enough above production for a busy machine.
	backlog := make([]*kgo.Record, 60_000)
	for i := range backlog {
		backlog[i] = &kgo.Record{Topic: "orders"}
	}
	require.NoError(t, rig.Client(t, b.addrs).ProduceSync(t.Context(), backlog...).FirstErr())
	b.startProducer("orders", 50)
	client, stop := b.startConsumer("billing", "orders", 10, kgo.FetchMaxPartitionBytes(1<<20))
	b.visit("groups/billing", "falling-behind", "never")
	b.moveLeader("orders", 0)
	stop()
	b.pace(2000, func(ctx context.Context, count int) {
		_ = client.CommitRecords(ctx, client.PollRecords(ctx, count).Records()...) // the next commit makes up for a failed one
	})
	b.neverBefore(`((found) => found && Number(found[1]) <= Number(found[2]))(/([\d.]+) records a second are produced and ([\d.]+) consumed/.exec(document.body.innerText))`,
		`/Catches up\s+in \d/.test(document.body.innerText) && !document.querySelector('.finding.critical')`)
	b.shoot("group-catching-up")
}

func TestAHotKeyGetsOnePieceOfAdvice(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 3)
	b.createTopic("orders", 3)
	producer := rig.Client(t, b.addrs, kgo.DefaultProduceTopic("orders"))
	b.pace(100, func(ctx context.Context, count int) {
		for range count {
			producer.Produce(ctx, kgo.KeyStringRecord("acme", "paid"), nil)
		}
	})
	b.startConsumer("billing", "orders", 20)
	b.visit("groups/billing")
	b.until(pageSays("falling-behind") + " && " + pageSays(`the key "acme"`))
	require.NotContains(t, b.evaluate(`document.body.innerText`), "Add members")
	b.shoot("group-hot-key")

	b.visit("groups", "falling-behind")
	b.shoot("groups-hot-key")
	b.resize(phoneWidth)
	b.until(`[...document.querySelectorAll('td .badge')].filter((e) => e.checkVisibility() && e.getBoundingClientRect().right <= innerWidth).length >= 2`)
}

// killable returns a client's option, and what cuts the client off as the end of its process would.
func killable() (option kgo.Opt, kill func()) {
	var mu sync.Mutex
	var open []net.Conn
	var killed bool
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		mu.Lock()
		defer mu.Unlock()
		if killed {
			return nil, errors.New("killed")
		}
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil {
			open = append(open, conn)
		}
		return conn, err
	}
	return kgo.Dialer(dial), func() {
		mu.Lock()
		defer mu.Unlock()
		killed = true
		for _, conn := range open {
			_ = conn.Close()
		}
	}
}

func TestAKilledConsumerIsSilentAndThenGone(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 3)
	b.createTopic("orders", 3)
	b.startProducer("orders", 50)
	dialer, kill := killable()
	b.startConsumer("billing", "orders", 100, dialer, kgo.RequestRetries(0))
	b.visit("groups/billing", "orders: 0, 1, 2", "caught up")
	b.until(`document.querySelector('.chart polyline')?.points.length > 3`)
	kill()
	b.neverBefore(pageSays("stuck-partition"), pageSays("silent-member")+" && "+pageSays("silent for"))
	b.shoot("group-silent")
	b.neverBefore(pageSays("stuck-partition"), pageSays("The group has no members."))
}
