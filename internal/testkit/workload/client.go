package workload

import (
	"context"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func (w *Workload) clientOptions(name string) []kgo.Opt {
	return []kgo.Opt{
		kgo.SeedBrokers(w.addrs...), kgo.ClientID(name), kgo.DisableClientMetrics(), kgo.AlwaysRetryEOF(),
		kgo.Dialer(w.dial), kgo.RequestTimeoutOverhead(w.Timeout / 2), kgo.ProduceRequestTimeout(w.Timeout / 2),
		kgo.MetadataMinAge(w.backoff()), kgo.MetadataMaxAge(w.Timeout),
		kgo.RetryBackoffFn(func(int) time.Duration { return w.backoff() }),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.UnknownTopicRetries(-1),
		kgo.StopProducerOnDataLossDetected(), kgo.FetchMaxWait(w.Timeout / 4),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
	}
}

// dial backs off after a failure. The client does not if it is adding partitions to a transaction, and would spin.
func (w *Workload) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, w.Timeout/2)
	defer cancel()
	conn, err := w.Dial(ctx, network, address)
	if err != nil {
		sleep(ctx, w.backoff()/2)
	}
	return conn, err
}

// withoutRetries is for a request that has no sequence number. Its first copy
// could arrive after later requests, and undo them on a correct broker too.
func (w *Workload) withoutRetries(key kmsg.Key) kgo.Opt {
	return kgo.RetryTimeoutFn(func(asked int16) time.Duration {
		if asked == key.Int16() {
			return time.Nanosecond
		}
		return w.Timeout
	})
}

// life is the time of one client.
type life struct {
	// Context ends when the client should finish what it is doing and close.
	context.Context
	options []kgo.Opt
	// work ends a little later, or at a crash, and the client with it.
	work  context.Context
	crash context.CancelFunc
}

// begin starts a life that lasts about Lifetime. The caller must call end.
func (w *worker) begin(ctx context.Context, options ...kgo.Opt) (l life, end func()) {
	ctx, cancel := context.WithTimeout(ctx, w.around(w.Lifetime))
	l.Context = ctx
	l.work, l.crash = context.WithCancel(context.WithoutCancel(ctx))
	l.options = append(append(w.clientOptions(w.name), kgo.WithContext(l.work)), options...)
	grace := w.Timeout
	if w.luck.IntN(4) == 0 {
		grace = 0
	}
	context.AfterFunc(ctx, func() {
		sleep(l.work, grace)
		l.crash()
	})
	return l, cancel
}

// withClient lives one life.
func (w *worker) withClient(ctx context.Context, options []kgo.Opt, use func(life, *kgo.Client)) {
	l, end := w.begin(ctx, options...)
	defer l.crash()
	client, err := kgo.NewClient(l.options...)
	if err != nil {
		panic(err) // the options are wrong
	}
	use(l, client)
	end()
	client.Close()
}
