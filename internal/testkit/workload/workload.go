// Package workload runs every kind of client against a cluster, and records what
// they see as a [history.History].
//
// The caller starts it, makes faults, heals them, and calls [Workload.Finish].
// Clients come and go meanwhile, and some crash. One goroutine drives a Workload.
package workload

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Options shape a workload.
type Options struct {
	Seed uint64
	// Replicas and MinISR hold for every topic, the internal ones too. Three and
	// two are left to the brokers' defaults.
	Replicas, MinISR int
	// Pace is a client's mean pause between operations.
	Pace time.Duration
	// Timeout, at least a second, is that of sessions, transactions, record locks and requests.
	Timeout time.Duration
	// Lifetime is how long a client lives on average, if nothing goes wrong.
	Lifetime time.Duration
	// Retention is that of the topic that expires. A broker may forget a producer
	// whose records are all deleted, so it must outlast any retry.
	Retention time.Duration
	// DeleteRetention is how long the compacted topic keeps a tombstone, or 0 for a day. It must
	// outlast any outage, since a replica that misses a tombstone keeps its key.
	DeleteRetention time.Duration
	// ClockSkew is how far a broker's wall clock may be off. Both retentions are set so much longer.
	ClockSkew time.Duration
	// Registries has the URL of each broker's schema registry. With none, the registry is left alone.
	Registries []string
	// Dial opens the clients' connections; nil means TCP.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Settings returns what the brokers must be started with.
func (o Options) Settings() map[string]string {
	settings := map[string]string{
		"group.initial.rebalance.delay.ms":     "0",
		"group.min.session.timeout.ms":         milliseconds(o.Timeout),
		"group.share.record.lock.duration.ms":  milliseconds(o.Timeout),
		"group.share.max.delivery.count.limit": deliveryCountLimit,
		"log.initial.task.delay.ms":            "0",
		"log.retention.check.interval.ms":      milliseconds(o.Retention / 10),
		"log.cleaner.backoff.ms":               milliseconds(o.Retention / 10),
		"log.segment.delete.delay.ms":          milliseconds(o.Retention / 10),
	}
	settings["group.share.min.record.lock.duration.ms"] = milliseconds(o.Timeout)
	for _, prefix := range []string{"group.consumer.", "group.share."} {
		settings[prefix+"assignment.interval.ms"] = "0"
		for _, bound := range []string{"", "min."} {
			settings[prefix+bound+"session.timeout.ms"] = milliseconds(o.Timeout)
			settings[prefix+bound+"heartbeat.interval.ms"] = milliseconds(o.heartbeat())
		}
	}
	for _, prefix := range []string{"offsets.topic.", "transaction.state.log.", "share.coordinator.state.topic."} {
		settings[prefix+"num.partitions"] = "3"
	}
	if o.Replicas != 3 {
		for _, prefix := range []string{"default.", "offsets.topic.", "transaction.state.log.", "share.coordinator.state.topic."} {
			settings[prefix+"replication.factor"] = strconv.Itoa(o.Replicas)
		}
	}
	if o.Replicas != 3 || o.MinISR != 2 {
		for _, key := range []string{"min.insync.replicas", "transaction.state.log.min.isr", "share.coordinator.state.topic.min.isr"} {
			settings[key] = strconv.Itoa(o.MinISR)
		}
	}
	return settings
}

func (o Options) heartbeat() time.Duration { return o.Timeout / 8 }

func (o Options) backoff() time.Duration { return min(2*o.Pace, o.Timeout/10) }

func milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

// Workload is a running set of clients.
type Workload struct {
	Options
	*recorder
	addrs []string
	// prefix keeps the names of its clients apart from others in the same history.
	prefix  string
	client  *kgo.Client
	admin   *kadm.Client
	web     *http.Client
	workers []*worker
	stop    context.CancelFunc
	stopped sync.WaitGroup
}

// worker plays one role, with one client after another.
type worker struct {
	*Workload
	role string
	// number is unique among the workers.
	number int
	luck   *rand.Rand
	// name is that of the current client, which started at born.
	name string
	born time.Duration
	// successes counts the operations that went well.
	successes atomic.Int64
}

// Connect returns a workload with no topics and no clients at work, once the cluster is whole. The caller must call Close.
func Connect(ctx context.Context, addrs []string, options Options) (*Workload, error) {
	if options.Dial == nil {
		options.Dial = new(net.Dialer).DialContext
	}
	w := &Workload{Options: options, recorder: newRecorder(), addrs: addrs, stop: func() {}}
	w.web = &http.Client{Transport: &http.Transport{DialContext: w.dial}, Timeout: options.Timeout}
	client, err := kgo.NewClient(w.clientOptions("admin")...)
	if err != nil {
		return nil, err
	}
	w.client, w.admin = client, kadm.NewClient(client)
	if err := w.AwaitInSync(ctx); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Start creates the topics, and returns once the clients are at work. The caller must call Close.
func Start(ctx context.Context, addrs []string, options Options) (*Workload, error) {
	w, err := Connect(ctx, addrs, options)
	if err != nil {
		return nil, err
	}
	if err = w.createTopics(ctx); err == nil {
		err = w.startClients(ctx)
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// role is a kind of client, and how many there are of it.
type role struct {
	name  string
	count int
	live  func(*worker, context.Context)
}

var assignedReaders = []role{{"committed", 1, (*worker).readCommitted}, {"uncommitted", 1, (*worker).readUncommitted}}

func (w *Workload) startClients(ctx context.Context) error {
	if err := w.configureShareGroup(ctx); err != nil {
		return err
	}
	err := w.launch(ctx, append([]role{
		{"idempotent", 2, (*worker).produce},
		{"transactional", 6, (*worker).transact},
		{"copier", 2, (*worker).copy},
		{"classic", 2, (*worker).consumeClassic},
		{"consumer", 2, (*worker).consume848},
		{"share", 2, (*worker).share},
		{"committer", len(committers), (*worker).commit},
		{"registry", min(len(w.Registries), 3), (*worker).register},
	}, assignedReaders...))
	if err == nil {
		err = w.shrinkSegments(ctx, w.internalTopics())
	}
	if err == nil {
		err = w.checkMinISR(ctx)
	}
	return err
}

// launch returns once the clients of some roles are at work.
func (w *Workload) launch(ctx context.Context, roles []role) error {
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	w.stop = stop
	for _, role := range roles {
		for i := range role.count {
			worker := w.newWorker(fmt.Sprintf("%s-%d", role.name, i+1))
			w.stopped.Go(func() { worker.run(running, role.live) })
		}
	}
	return w.AwaitProgress(ctx)
}

// StopClients returns once the clients have closed, or crashed.
func (w *Workload) StopClients() {
	w.stop()
	w.stopped.Wait()
	w.workers = nil
}

func (w *Workload) newWorker(role string) *worker {
	made := &worker{Workload: w, role: role, number: len(w.workers), luck: rand.New(rand.NewPCG(w.Seed, uint64(len(w.workers))))}
	w.workers = append(w.workers, made)
	return made
}

func (w *worker) run(ctx context.Context, live func(*worker, context.Context)) {
	for life := 1; ctx.Err() == nil; life++ {
		w.name, w.born = fmt.Sprintf("%s%s.%d", w.prefix, w.role, life), w.Now()
		live(w, ctx)
		w.pause(ctx)
	}
}

// pause reports whether the worker should go on.
func (w *worker) pause(ctx context.Context) bool { return sleep(ctx, w.around(w.Pace)) }

func (w *worker) around(mean time.Duration) time.Duration {
	return mean/2 + time.Duration(w.luck.Int64N(int64(mean)))
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// AwaitProgress returns once every writer, and a reader of each kind, has succeeded again.
func (w *Workload) AwaitProgress(ctx context.Context) error {
	before := w.progress()
	return w.Retry(ctx, func() error {
		for kind, successes := range w.progress() {
			if successes == before[kind] {
				return fmt.Errorf("%s makes no progress", kind)
			}
		}
		return nil
	})
}

func (w *Workload) progress() map[string]int64 {
	progress := map[string]int64{}
	for _, worker := range w.workers {
		kind := worker.role
		// A group may give one member nothing to do.
		for _, group := range []string{copierGroup, classicGroup, consumerGroup, shareGroup} {
			if strings.HasPrefix(kind, group+"-") {
				kind = group
			}
		}
		progress[kind] += worker.successes.Load()
	}
	return progress
}

// Retry returns the last error if ctx ends before attempt succeeds.
func (w *Workload) Retry(ctx context.Context, attempt func() error) error {
	for {
		if err := attempt(); err == nil || !sleep(ctx, w.Pace) {
			return err
		}
	}
}

// Close stops every client.
func (w *Workload) Close() {
	w.StopClients()
	w.admin.Close()
	w.web.CloseIdleConnections()
}
