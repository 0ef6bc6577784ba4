package doctor

import (
	"context"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

var healthyCases = map[string]func(*testing.T){
	"healthy and steady": func(t *testing.T) {
		w := newWard(t, 6)
		w.trickle()
		for range 3 {
			w.consume(w.member(), quickly)
		}
		w.expectHealth()
	},
	"healthy without keys under KIP-848": func(t *testing.T) {
		w := newWard(t, 4)
		w.produce(10, 200*time.Millisecond, noise(100))
		for range 2 {
			w.consume(w.member(kgo.ServerSideBalancer()), quickly)
		}
		w.expectHealth()
	},
	"healthy and bursty": func(t *testing.T) {
		w := newWard(t, 3)
		w.produce(2000, 7*time.Second, spread)
		w.consume(w.member(), quickly)
		w.expectHealth()
	},
	"healthy with bursts that take a while to drain": func(t *testing.T) {
		w := newWard(t, 1)
		w.produce(1, 200*time.Millisecond, spread)
		w.produce(700, 14*time.Second, spread)
		client := w.member()
		w.repeat(func(ctx context.Context) { client.PollRecords(ctx, 20); w.pause(200 * time.Millisecond) })
		w.expectHealth()
	},
	"healthy while catching up": func(t *testing.T) {
		w := newWard(t, 1)
		w.fill(5000)
		w.trickle()
		client := w.member()
		w.repeat(func(ctx context.Context) { client.PollRecords(ctx, 20); w.pause(200 * time.Millisecond) })
		w.expectHealth()
	},
	"healthy with transactions": func(t *testing.T) {
		w := newWard(t, 2)
		producer, n := w.client(kgo.TransactionalID("ledger")), 0
		w.repeat(func(ctx context.Context) {
			// Errors come only as the case ends, and without records it would fail.
			_ = producer.BeginTransaction()
			producer.ProduceSync(ctx, spread(n), spread(n+1), spread(n+2))
			_ = producer.EndTransaction(ctx, n%9 != 0)
			n += 3
			w.pause(time.Second)
		})
		w.consume(w.member(kgo.FetchIsolationLevel(kgo.ReadCommitted())), quickly)
		w.expectHealth()
	},
}
