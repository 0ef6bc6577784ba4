package doctor

import (
	"context"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

var groupCases = map[string]func(*testing.T){
	"no-consumers": func(t *testing.T) {
		w := newWard(t, 1)
		w.fill(100)
		w.visit()
		w.expect(about("no-consumers", "backlog of 99 records"))
	},
	"idle-consumers": func(t *testing.T) {
		w := newWard(t, 2)
		w.trickle()
		for range 4 {
			w.consume(w.member(), quickly)
		}
		w.expect(about("idle-consumers", "4 members share 2 partitions"))
	},

	"rebalance-storm of restarts":               func(t *testing.T) { restartLoop(t) },
	"rebalance-storm of restarts under KIP-848": func(t *testing.T) { restartLoop(t, kgo.ServerSideBalancer()) },
	// franz-go gives no reason: a slow member just fails to join again in time.
	"rebalance-storm of slow polls": func(t *testing.T) {
		w := newWard(t, 4)
		w.trickle()
		for range 2 {
			client := w.member(kgo.BlockRebalanceOnPoll(), kgo.RebalanceTimeout(time.Second), kgo.HeartbeatInterval(300*time.Millisecond), kgo.Balancers(kgo.RangeBalancer()))
			w.repeat(func(ctx context.Context) {
				client.PollRecords(ctx, 10)
				w.pause(6 * time.Second)
				client.AllowRebalance()
			})
			w.pause(3 * time.Second) // so that each comes back while the other is busy
		}
		w.expect(about("rebalance-storm", "poll interval of kgo-"), "falling-behind")
	},
	"rebalance-storm that is forced": func(t *testing.T) {
		w := newWard(t, 2)
		w.trickle()
		client := w.member()
		w.consume(client, quickly)
		w.repeat(func(context.Context) { w.pause(2 * time.Second); client.ForceRebalance() })
		w.expect(about("rebalance-storm", "rejoin of kgo-"))
	},
}

func restartLoop(t *testing.T, options ...kgo.Opt) {
	w := newWard(t, 4)
	w.trickle()
	w.consume(w.member(options...), quickly)
	w.repeat(func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		client := w.member(append(options, kgo.ClientID("flaky"))...)
		defer client.Close()
		for ctx.Err() == nil {
			client.PollFetches(ctx)
		}
	})
	w.expect(about("rebalance-storm", `leave of \S+`), "falling-behind")
}
