package workload

import (
	"context"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/history"
)

func (w *worker) readCommitted(ctx context.Context)   { w.read(ctx, kgo.ReadCommitted()) }
func (w *worker) readUncommitted(ctx context.Context) { w.read(ctx, kgo.ReadUncommitted()) }

// read follows every partition from its start, with one client for the whole run.
func (w *worker) read(ctx context.Context, isolation kgo.IsolationLevel) {
	client, err := kgo.NewClient(append(w.clientOptions(w.name), kgo.WithContext(ctx), kgo.ConsumeTopics(allTopics...), kgo.FetchIsolationLevel(isolation))...)
	if err != nil {
		panic(err) // the options are wrong
	}
	defer client.Close()
	for w.pause(ctx) {
		poll := history.Poll{Mode: history.Assigned, ReadUncommitted: isolation == kgo.ReadUncommitted()}
		if len(w.polled(poll, client.PollFetches(ctx))) > 0 {
			w.successes.Add(1)
		}
	}
}

func (w *worker) groupOptions(group string) []kgo.Opt {
	return []kgo.Opt{
		kgo.ConsumerGroup(group), kgo.ConsumeTopics(keptTopic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.DisableAutoCommit(),
		kgo.SessionTimeout(w.Timeout), kgo.RebalanceTimeout(w.Timeout), kgo.HeartbeatInterval(w.heartbeat()),
	}
}

func (w *worker) consumeClassic(ctx context.Context) {
	w.consume(ctx, classicGroup, kgo.Balancers(kgo.RangeBalancer()))
}

func (w *worker) consume848(ctx context.Context) {
	w.consume(ctx, consumerGroup, kgo.ServerSideBalancer())
}

// consume is a member of a group that commits what it has read.
func (w *worker) consume(ctx context.Context, group string, protocol kgo.Opt) {
	options := append(w.groupOptions(group), protocol, w.withoutRetries(kmsg.OffsetCommit))
	w.withClient(ctx, options, func(l life, client *kgo.Client) {
		for sleep(l, w.around(2*w.Pace)) {
			fetches := client.PollFetches(l)
			offsets := map[history.Partition]int64{}
			for _, record := range w.polled(history.Poll{Mode: history.Subscribed, Group: group}, fetches) {
				offsets[record.Partition] = record.Offset + 1
			}
			for partition, offset := range offsets {
				w.recordCommit(group, partition, offset, func() error {
					return commitAsMember(l.work, client, partition, offset)
				})
			}
		}
	})
}

// share is a member of a share group that accepts most records and releases some.
func (w *worker) share(ctx context.Context) {
	var refusals atomic.Int64
	options := []kgo.Opt{
		kgo.ShareGroup(shareGroup), kgo.ConsumeTopics(keptTopic),
		kgo.ShareAckCallback(func(_ *kgo.Client, results kgo.ShareAckResults) {
			if !results.Ok() {
				refusals.Add(1)
			}
		}),
	}
	w.withClient(ctx, options, func(l life, client *kgo.Client) {
		for w.pause(l) {
			fetches := client.PollFetches(l)
			w.polled(history.Poll{Mode: history.Shared, Group: shareGroup}, fetches)
			accept, refusedBefore := history.Accept{Group: shareGroup}, refusals.Load()
			for record := range fetches.RecordsAll() {
				if record.DeliveryCount() == 1 && w.luck.IntN(20) == 0 {
					record.Ack(kgo.AckRelease)
				} else {
					record.Ack(kgo.AckAccept)
					accept.Values = append(accept.Values, decode(record).Value)
				}
			}
			if len(accept.Values) > 0 && client.FlushAcks(l.work) == nil && refusals.Load() == refusedBefore && l.work.Err() == nil {
				accept.At = w.Now()
				w.edit(func(h *history.History) { h.Accepts = append(h.Accepts, accept) })
				w.successes.Add(1)
			}
		}
	})
}
