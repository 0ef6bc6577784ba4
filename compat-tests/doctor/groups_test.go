package doctor

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/compat-tests/internal/rig"
)

var groupCases = map[string]func(*testing.T){
	"no-consumers": func(t *testing.T) {
		w := newWard(t, 1)
		w.fill(100)
		w.visit()
		w.expect(about("no-consumers", "backlog of 99 records"))
	},
	"streams-not-ready": func(t *testing.T) {
		w := newWard(t, 0)
		want := about("streams-not-ready", "these source topics do not exist")
		want.Topic = ""
		for member, client := rig.NewStreamsMember(t, want.Group, "thread"), w.client(); !member.Heartbeat(client); {
			w.pause(time.Second / 10)
		}
		w.expect(want)
	},
	"idle-consumers": func(t *testing.T) {
		w := newWard(t, 2)
		w.trickle()
		for range 4 {
			w.consume(w.member(), quickly)
		}
		w.expect(about("idle-consumers", "4 members share 2 partitions"))
	},

	"rebalance-storm of restarts":                    func(t *testing.T) { restartLoop(t) },
	"rebalance-storm of restarts under KIP-848":      func(t *testing.T) { restartLoop(t, kgo.ServerSideBalancer()) },
	"rebalance-storm of dead members":                func(t *testing.T) { dyingLoop(t) },
	"rebalance-storm of dead members under KIP-848":  func(t *testing.T) { dyingLoop(t, kgo.ServerSideBalancer()) },
	"rebalance-storm of subscriptions":               func(t *testing.T) { subscriptionLoop(t) },
	"rebalance-storm of subscriptions under KIP-848": func(t *testing.T) { subscriptionLoop(t, kgo.ServerSideBalancer()) },
	"rebalance-storm of partitions":                  func(t *testing.T) { growthLoop(t) },
	"rebalance-storm of partitions under KIP-848":    func(t *testing.T) { growthLoop(t, kgo.ServerSideBalancer()) },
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

// dyingLoop has a member go without a word, as a static one does, and come back once its session has ended.
func dyingLoop(t *testing.T, options ...kgo.Opt) {
	const session = 3 * time.Second
	w := newWard(t, 1, brokertest.Settings(map[string]string{
		"group.min.session.timeout.ms": "3000", "group.consumer.min.session.timeout.ms": "3000", "group.consumer.session.timeout.ms": "3000",
		"group.consumer.min.heartbeat.interval.ms": "500", "group.consumer.heartbeat.interval.ms": "500",
	}))
	w.trickle()
	w.repeat(func(ctx context.Context) {
		client := w.member(append(options, kgo.InstanceID("flaky"), kgo.SessionTimeout(session), kgo.HeartbeatInterval(session/6))...)
		client.PollFetches(ctx)
		_ = client.CommitUncommittedOffsets(ctx) // if it fails, the next member reads these again
		client.Close()
		w.pause(session + time.Second)
	})
	w.expect(about("rebalance-storm", `session timeout of \S+`), "falling-behind")
}

func subscriptionLoop(t *testing.T, options ...kgo.Opt) {
	w := newWard(t, 2)
	_, err := w.admin.CreateTopic(t.Context(), 1, 1, nil, "refunds")
	require.NoError(t, err)
	w.trickle()
	client := w.member(append(options, kgo.MetadataMinAge(100*time.Millisecond))...)
	w.consume(client, quickly)
	w.repeat(func(context.Context) {
		w.pause(3 * time.Second)
		client.AddConsumeTopics("refunds")
		w.pause(3 * time.Second)
		client.PurgeTopicsFromConsuming("refunds")
	})
	w.expect(about("rebalance-storm", `subscription of \S+`))
}

func growthLoop(t *testing.T, options ...kgo.Opt) {
	w := newWard(t, 4)
	w.trickle()
	w.consume(w.member(append(options, kgo.MetadataMinAge(time.Second/2), kgo.MetadataMaxAge(time.Second))...), quickly)
	w.repeat(func(ctx context.Context) {
		w.pause(3 * time.Second)
		_, _ = w.admin.CreatePartitions(ctx, 1, topic) // without them the case would fail
	})
	w.expect(about("rebalance-storm", "ago, partitions"))
}
