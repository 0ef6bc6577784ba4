package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker/brokertest"
)

const (
	topic, group = "orders", "billing"

	deadline = 90 * time.Second
	// watchTime is the least that a case is watched for findings of the wrong kind.
	watchTime = 25 * time.Second
)

type finding struct {
	Kind, Severity, Group, Topic string
	Partition                    *int32
	Evidence, Advice             string
}

type report struct {
	Groups []struct {
		Group                    string
		Lag                      int64
		ProduceRate, ConsumeRate float64
		CatchUpSeconds           any
	}
	Findings []finding
	Gaps     []string
}

// ward is one case's cluster, with the clients that run against it.
type ward struct {
	*testing.T
	cluster *brokertest.Cluster
	http    string
	admin   *kadm.Client
	running sync.WaitGroup
}

func newWard(t *testing.T, partitions int32, options ...brokertest.Option) *ward {
	w := &ward{T: t}
	w.cluster = brokertest.Start(t, append(options, brokertest.HTTP(), brokertest.Setting("offsets.topic.num.partitions", "1"))...)
	w.http, w.admin = w.cluster.HTTPAddr(), kadm.NewClient(w.client())
	if partitions > 0 {
		w.createTopic(partitions, 1)
	}
	t.Cleanup(w.running.Wait)
	return w
}

func (w *ward) createTopic(partitions int32, replicas int16, settings ...string) {
	configs := map[string]*string{}
	for pair := range slices.Chunk(settings, 2) {
		configs[pair[0]] = &pair[1]
	}
	_, err := w.admin.CreateTopic(w.Context(), partitions, replicas, configs, topic)
	require.NoError(w, err)
}

func (w *ward) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(w.cluster.Addrs()...), kgo.DefaultProduceTopic(topic))...)
	if err != nil {
		panic(err) // the options are the test's own, and this may not be its goroutine
	}
	w.Cleanup(client.CloseAllowingRebalance)
	return client
}

func (w *ward) member(options ...kgo.Opt) *kgo.Client {
	return w.client(append([]kgo.Opt{kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic)}, options...)...)
}

// pause waits, but not beyond the end of the case.
func (w *ward) pause(duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-w.Context().Done():
	}
}

// repeat runs a step over and over until the case ends.
func (w *ward) repeat(step func(ctx context.Context)) {
	ctx := w.Context()
	w.running.Go(func() {
		for ctx.Err() == nil {
			step(ctx)
		}
	})
}

func spread(n int) *kgo.Record { return kgo.KeyStringRecord(fmt.Sprint("customer-", n), "paid") }

// produce sends so many records at each interval.
func (w *ward) produce(count int, interval time.Duration, record func(n int) *kgo.Record, options ...kgo.Opt) {
	client, n := w.client(options...), 0
	w.repeat(func(ctx context.Context) {
		for range count {
			client.Produce(ctx, record(n), nil)
			n++
		}
		w.pause(interval)
	})
}

// trickle produces 50 records a second.
func (w *ward) trickle() { w.produce(10, 200*time.Millisecond, spread) }

func (w *ward) fill(count int) {
	records := make([]*kgo.Record, count)
	for n := range records {
		records[n] = spread(n)
	}
	require.NoError(w, w.client().ProduceSync(w.Context(), records...).FirstErr())
}

// consume runs the usual poll loop.
func (w *ward) consume(client *kgo.Client, handle func(*kgo.Record)) {
	w.repeat(func(ctx context.Context) { client.PollFetches(ctx).EachRecord(handle) })
}

func quickly(*kgo.Record) {}

// visit has a member read one record, commit it and leave.
func (w *ward) visit() {
	client := w.member(kgo.DisableAutoCommit())
	require.NoError(w, client.CommitRecords(w.Context(), client.PollRecords(w.Context(), 1).Records()...))
	client.Close()
}

func (w *ward) ask() (r report) {
	request, err := http.NewRequestWithContext(w.Context(), http.MethodGet, "http://"+w.http+"/api/v1/doctor", nil)
	require.NoError(w, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(w, err)
	defer response.Body.Close()
	require.Equal(w, http.StatusOK, response.StatusCode)
	require.NoError(w, json.NewDecoder(response.Body).Decode(&r))
	return r
}

// expect waits for a finding with want's kind and subject, whose evidence matches
// want's as a pattern. No other kind may show meanwhile, but for those that follow from it.
func (w *ward) expect(want finding, alongside ...string) (r report) {
	w.Helper()
	var found *finding
	for began := time.Now(); found == nil || time.Since(began) < watchTime; w.pause(time.Second / 2) {
		r = w.ask()
		for _, f := range r.Findings {
			require.Contains(w, append(alongside, want.Kind), f.Kind, "after %v: %+v", time.Since(began), f)
			samePartition := want.Partition == nil || f.Partition != nil && *f.Partition == *want.Partition
			if found == nil && f.Kind == want.Kind && f.Group == want.Group && f.Topic == want.Topic && samePartition {
				found = &f
				w.Logf("%s found after %.1f s: %s", f.Kind, time.Since(began).Seconds(), f.Evidence)
			}
		}
		require.Less(w, time.Since(began), deadline, "not found; the last report was %+v", r)
	}
	require.Regexp(w, want.Evidence, found.Evidence)
	require.NotEmpty(w, found.Advice)
	require.True(w, slices.ContainsFunc(r.Findings, func(f finding) bool { return f.Kind == want.Kind }), "the cause has lasted, and the finding has not: %+v", r)
	return r
}

// expectHealth watches for any finding, and checks that the group was at work.
func (w *ward) expectHealth() {
	w.Helper()
	var r report
	for began := time.Now(); time.Since(began) < watchTime+10*time.Second; w.pause(time.Second / 2) {
		r = w.ask()
		require.Empty(w, r.Findings, "after %v", time.Since(began))
	}
	require.Len(w, r.Groups, 1)
	require.Positive(w, r.Groups[0].ConsumeRate)
	w.Logf("%+v", r.Groups[0])
}

// TestDoctor runs the cases in goroutines of its own, since they mostly wait and
// t.Parallel would let only as many run as there are cores.
func TestDoctor(t *testing.T) {
	var cases sync.WaitGroup
	for _, set := range []map[string]func(*testing.T){progressCases, groupCases, logCases, brokerCases, healthyCases} {
		for name, run := range set {
			cases.Go(func() { t.Run(name, run) })
		}
	}
	cases.Wait()
}
