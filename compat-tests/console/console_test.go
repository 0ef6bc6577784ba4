package console

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const markup = `<img src=x onerror="faults.push('ran')"><b>bold</b>`

func TestATopicsWholeLifeByKeyboard(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 1)
	for _, page := range [][3]string{{"g", "groups", "no groups yet"}, {"b", "brokers", "1 of 1"}, {"d", "doctor", "Nothing is wrong"}, {"t", "topics", "no topics yet"}} {
		b.keys(page[0])
		b.sees(page[2])
		b.shoot("empty-" + page[1])
	}

	b.press("Create topic")
	b.fill("name", "not a name\r")
	b.until(`document.querySelector('dialog [role=alert]').textContent.includes('not a name')`)
	b.shoot("create")
	b.fill("settings", "retention.ms=123456789")
	b.fill("name", "orders\t3\r")
	b.sees("Created orders", "no records here yet")
	b.shoot("empty-topic")

	b.press("Produce")
	b.fill("key", markup)
	b.fill("value", `{"id":9007199254740993,"items":[{"sku":"a,b"}],"none":{}}`)
	b.fill("headers", "trace="+markup)
	b.press("Produce")
	b.sees("at offset 0")
	b.counts("dialog", 0)
	b.press("Live tail")
	b.sees("Live:")
	client := rig.Client(t, b.addrs)
	require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Value: []byte("\x00\x01\xffbinary")}).FirstErr())
	b.counts("#records details", 2)
	b.evaluate(`document.querySelectorAll('summary').forEach((s) => s.click()), ''`)
	b.sees("00 01 ff 62 69", "{\n  \"id\": 9007199254740993,\n  \"items\": [\n    {\n      \"sku\": \"a,b\"", "Header trace", markup)
	b.counts("main img, main b", 0)
	b.shoot("records")
	b.press("Live tail")
	b.search("BINARY\r")
	b.sees("1 record of 2 searched")

	b.press("Settings")
	b.sees("123456789", "this topic")
	b.shoot("settings")
	b.press("Partitions")
	b.counts("tbody tr", 3)
	b.shoot("partitions")
	b.press("Delete")
	b.keys("order\r")
	b.sees("not the topic’s name")
	b.fill("confirmation", "orders\r")
	b.sees("Deleted orders", "no topics yet")
}

func TestAThousandTopicsArePagedSortedAndFiltered(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 1)
	admin := kadm.NewClient(rig.Client(t, b.addrs))
	var names []string
	var offsets kadm.Offsets
	for i := range 1000 {
		names = append(names, fmt.Sprintf("%s.events-%d", []string{"billing", "search", "shipping", "users"}[i%4], i))
		offsets.Add(kadm.Offset{Topic: names[i], LeaderEpoch: -1})
	}
	created, err := admin.CreateTopics(t.Context(), 1, 1, nil, names...)
	require.NoError(t, err)
	require.NoError(t, created.Error())
	b.sees("1 to 100 of 1,000")
	b.counts("tbody tr", 100)
	b.shoot("many-topics")
	b.press("Next")
	b.sees("101 to 200 of 1,000")
	b.press("Topic")
	b.press("Topic")
	b.until(`document.querySelector('tbody a').textContent === 'users.events-999'`)
	b.search("events-77")
	b.counts("tbody tr", 11)

	require.NoError(t, admin.CommitAllOffsets(t.Context(), "archive/"+markup, offsets))
	b.visit("groups")
	b.press("archive/" + markup)
	b.sees("1 to 100 of 1,000", "no members")
	b.counts("main img, main b", 0)
	b.press("Theme: system")
	b.press("Theme: light")
	b.until(`getComputedStyle(document.documentElement).colorScheme === 'dark'`)
	b.shoot("many-group")
	b.visit("topics/__consumer_offsets", `"type":"offset-commit"`)
	b.shoot("many-offsets")
	b.visit("brokers", "1,050")
	b.shoot("many-brokers")
	b.visit("doctor", "Groups examined")
	b.shoot("many-doctor")
}

func TestAGroupThatFallsBehindIsExplainedEvictedAndReset(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 3)
	producer := rig.Client(t, b.addrs, kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	admin := kadm.NewClient(producer)
	_, err := admin.CreateTopic(t.Context(), 3, 3, nil, "orders")
	require.NoError(t, err)
	consumer := rig.Client(t, b.addrs, kgo.ClientID("billing"), kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("orders"),
		kgo.DisableAutoCommit(), kgo.HeartbeatInterval(10*time.Minute), kgo.SessionTimeout(20*time.Minute), kgo.FetchMaxPartitionBytes(1000))

	ctx, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	defer load.Wait()
	defer stop()
	tenTimesASecond := func(work func()) {
		load.Go(func() {
			for ticks := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-ticks {
				work()
			}
		})
	}
	tenTimesASecond(func() {
		for range 30 {
			producer.Produce(ctx, &kgo.Record{Topic: "orders", Value: []byte(`{"total":12}`)}, nil)
		}
	})
	tenTimesASecond(func() { _ = consumer.CommitRecords(ctx, consumer.PollRecords(ctx, 18).Records()...) })

	b.visit("groups", "falling-behind")
	b.shoot("groups")
	b.press("billing")
	b.sees("falling-behind", "never", "orders: 0, 1, 2", "join")
	b.until(`document.querySelector('.chart polyline').points.length > 10`)
	b.shoot("group")
	b.visit("doctor", "falling-behind")
	b.shoot("doctor")
	stop()
	load.Wait()

	b.visit("groups/billing", "orders: 0, 1, 2")
	b.press("Reset offsets")
	b.press("Reset")
	b.sees("has members")
	b.shoot("reset")
	b.press("Cancel")
	b.counts("dialog", 0)
	b.press("Evict")
	b.press("Evict")
	b.sees("The group has no members.")
	b.counts("dialog", 0)
	b.press("Reset offsets")
	b.fill("to", "An")
	b.fill("offset", "7\r")
	b.sees("Reset 3 partitions of orders")
	committed, err := admin.FetchOffsets(t.Context(), "billing")
	require.NoError(t, err)
	require.Len(t, committed["orders"], 3)
	committed.Each(func(o kadm.OffsetResponse) { require.EqualValues(t, 7, o.At) })
}

func TestAnotherSiteCanNeitherReadNorChangeAnything(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 1)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!doctype html><a href="`+b.url+`">console</a>`)
	}))
	defer site.Close()
	other, err := url.Parse(site.URL)
	require.NoError(t, err)
	b.do(chromedp.Navigate("http://localhost:" + other.Port()))

	require.Equal(t, "refused", b.evaluate(fmt.Sprintf(`(async () => {
		await fetch(%[1]q, {method: 'POST', mode: 'no-cors', body: '{"name":"planted"}'}).catch(() => {});
		return fetch(%[1]q).then((response) => response.text(), () => 'refused');
	})()`, b.url+"api/v1/topics")))
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	_, err = chromedp.RunResponse(ctx, chromedp.Click(chromedp.CSS("a")))
	require.NoError(t, err)
	b.sees("no topics yet")
}
