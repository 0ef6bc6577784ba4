package console

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const markup = `<img src=x onerror="console.error('ran')"><b>bold</b>`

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
	b.shoot("form-create")
	b.fill("settings", "retention.ms=123456789")
	b.fill("name", "orders\t3\r")
	b.sees("Created orders", "no records here yet")
	b.shoot("empty-topic-records")
	b.press("Settings")
	b.sees("123456789", "this topic")
	b.shoot("empty-topic-settings")
	b.press("Partitions")
	b.counts("tbody tr", 3)
	b.shoot("empty-topic-partitions")
	client := rig.Client(t, b.addrs)
	var start kadm.Offsets
	start.AddOffset("orders", 0, 0, -1)
	require.NoError(t, kadm.NewClient(client).CommitAllOffsets(t.Context(), "billing", start))
	b.visit("groups/billing", "no members", "caught up")
	b.shoot("empty-group")
	b.visit("nowhere", "no such page")
	b.shoot("empty-not-found")
	b.visit("topics/orders", "no records here yet")

	b.press("Produce")
	b.fill("key", markup)
	b.fill("value", `{"id":9007199254740993,"items":[{"sku":"a,b"}],"none":{}}`)
	b.fill("headers", "trace="+markup)
	b.shoot("form-produce")
	b.press("Produce")
	b.sees("at offset 0")
	b.counts("dialog", 0)
	b.press("Live tail")
	b.sees("New records appear at the top")
	require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Value: []byte("\x00\x01\xffbinary")}).FirstErr())
	b.counts("#records details", 2)
	b.evaluate(`document.querySelectorAll('summary').forEach((s) => s.click()), ''`)
	b.sees("00 01 ff 62 69", "{\n  \"id\": 9007199254740993,\n  \"items\": [\n    {\n      \"sku\": \"a,b\"", "Header trace", markup)
	b.counts("main img, main b", 0)
	b.shoot("busy-tail")
	b.press("Live tail")
	b.search("BINARY\r")
	b.sees("1 record of 2 searched")

	b.press("Delete")
	b.keys("order\r")
	b.sees("not the topic’s name")
	b.shoot("form-delete")
	b.fill("confirmation", "orders\r")
	b.sees("Deleted orders", "1 topic, 50 partitions")
}

func TestAGroupThatFallsBehindIsExplainedEvictedAndReset(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 3)
	b.createTopic("orders", 3)
	stopProducer := b.startProducer("orders", 300)
	_, stopConsumer := b.startConsumer("billing", "orders", 180, kgo.HeartbeatInterval(10*time.Minute), kgo.SessionTimeout(20*time.Minute))
	b.moveLeader("orders", 0)

	b.visit("groups", "falling-behind")
	b.shoot("busy-groups")
	b.press("billing")
	b.sees("falling-behind", "never", "orders: 0, 1, 2", "join")
	b.until(`document.querySelector('.chart polyline').points.length > 10`)
	b.shoot("busy-group")
	b.visit("doctor", "falling-behind")
	b.shoot("busy-doctor")
	b.visit("brokers", "3 of 3")
	b.shoot("busy-brokers")
	stopProducer()
	stopConsumer()

	b.visit("groups/billing", "orders: 0, 1, 2")
	b.press("Reset offsets")
	b.fill("to", "The o")
	b.sees("replays", "The group has 1 member.")
	b.shoot("form-reset-refused")
	b.press("Reset")
	b.sees("has members")
	b.press("Cancel")
	b.counts("dialog", 0)
	b.press("Evict")
	b.shoot("form-evict")
	b.press("Evict")
	b.sees("The group has no members.")
	b.counts("dialog", 0)
	b.press("Reset offsets")
	b.fill("to", "An")
	b.fill("offset", "7")
	const movesToSeven = `[...document.querySelectorAll('dialog td:nth-child(3)')].map((td) => td.textContent).join() === '7,7,7'`
	b.until(movesToSeven)
	b.shoot("form-reset-preview")
	committed, err := b.admin.FetchOffsets(t.Context(), "billing")
	require.NoError(t, err)
	require.NotEqualValues(t, 7, committed["orders"][0].At, "a preview moves nothing")
	b.press("Reset")
	b.sees("Reset 3 partitions of orders", "replays")
	b.until(movesToSeven)
	b.shoot("form-reset-done")
	b.press("Done")
	b.counts("dialog", 0)
	committed, err = b.admin.FetchOffsets(t.Context(), "billing")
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
	ctx, cancel := context.WithTimeout(b.ctx, *patience)
	defer cancel()
	_, err = chromedp.RunResponse(ctx, chromedp.Click(chromedp.CSS("a")))
	require.NoError(t, err)
	b.sees("no topics yet")
}
