package console

import (
	"bytes"
	"context"
	"fmt"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// put gives a field of the open dialog a value at once, as pasting or choosing does.
func (b *tab) put(name, value string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`document.querySelector('dialog [name=%s]')`, name))
	b.evaluate(fmt.Sprintf(`{
		const e = document.querySelector('dialog [name=%s]');
		e.value = %q;
		for (const type of ['input', 'change']) e.dispatchEvent(new Event(type, {bubbles: true}));
		''
	}`, name, value))
}

// fillAndEnter ends with Enter as a keyboard sends it: in one event, whose effect the page can prevent.
func (b *tab) fillAndEnter(name, text string) {
	b.t.Helper()
	b.fill(name, text)
	b.do(chromedp.KeyEvent("\r", func(event *input.DispatchKeyEventParams) {
		if event.Type == kb.KeyDown {
			event.Text = "\r"
		} else {
			event.Type = kb.KeyUp
		}
	}))
}

// storedIn returns the records of a topic with one partition, which must hold exactly so many.
func (c *cluster) storedIn(topic string, count int) (records []*kgo.Record) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), *patience)
	defer cancel()
	for client := rig.Client(c.t, c.addrs, kgo.ConsumeTopics(topic)); len(records) < count; {
		records = append(records, client.PollFetches(ctx).Records()...)
		require.NoError(c.t, ctx.Err())
	}
	ends, err := c.admin.ListEndOffsets(ctx, topic)
	require.NoError(c.t, err)
	require.EqualValues(c.t, count, ends[topic][0].Offset)
	return records
}

func (b *tab) submitAndSee(verb, notice string) {
	b.t.Helper()
	b.press(verb)
	b.sees(notice)
	b.counts("dialog", 0)
}

func TestEnterProducesNothingAndATombstoneIsAChoice(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 1)
	b.createTopic("orders", 1)
	b.visit("topics/orders")
	b.press("Produce")
	b.fillAndEnter("key", "k")
	b.fillAndEnter("partition", "0")
	b.fill("headers", "a=1")
	b.submitAndSee("Produce", "at offset 0")

	b.press("Produce")
	b.put("keyForm", "empty")
	b.put("valueForm", "none")
	b.submitAndSee("Produce", "at offset 1")

	b.press("Produce")
	b.put("valueForm", "hex")
	b.fill("value", "f")
	b.press("Produce")
	b.sees("the value is not pairs of hex digits")
	b.fill("value", "00 ff")
	b.submitAndSee("Produce", "at offset 2")

	stored := b.storedIn("orders", 3)
	require.Equal(t, []kgo.RecordHeader{{Key: "a", Value: []byte("1")}}, stored[0].Headers)
	for i, want := range [][2][]byte{{[]byte("k"), {}}, {{}, nil}, {nil, {0, 0xff}}} {
		require.Equal(t, want, [2][]byte{stored[i].Key, stored[i].Value})
	}
}

func TestAProduceWhoseAnswerIsLostIsUnknownAndIsStoredOnce(t *testing.T) {
	t.Parallel()
	b := startCluster(t, 3, secured).open(1, "visitor")
	b.createTopic("payments", 1)
	b.createTopic("traffic", 3)
	b.startProducer("traffic", 100)
	b.allow(kmsg.ACLResourceTypeTopic, "payments", kmsg.ACLOperationRead)
	b.visit("topics/payments")
	b.press("Produce")
	b.fill("value", "pay 12")
	b.press("Produce")
	b.sees("User:visitor may not")
	b.seesNo("unknown")

	b.allow(kmsg.ACLResourceTypeTopic, "payments", kmsg.ACLOperationWrite)
	b.evaluate(`{
		const real = fetch;
		window.fetch = async (url, options) => {
			const response = await real(url, options);
			if (!options.headers?.['Idempotency-Key']) return response;
			window.fetch = real;
			throw new TypeError('the connection broke');
		};
		''
	}`)
	b.press("Produce")
	b.sees("It is unknown whether the record was stored")
	b.counts("dialog fieldset:disabled", 1)
	b.shoot("form-produce-unknown")
	b.storedIn("payments", 1)

	b.moveLeader("payments", 0)
	b.killBroker(1)
	b.press("Produce")
	b.sees("It is unknown whether the record was stored")
	b.restartBroker(1)
	b.leaderOf("payments", 0)
	// Until the cluster has settled, an attempt may still end without an outcome.
	b.until(`document.querySelector('dialog [type=submit]')?.click() ?? document.body.innerText.includes('at offset 0')`)
	b.storedIn("payments", 1)
}

func TestADeadLetterIsSentAgainWithItsExactBytes(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 1)
	b.createTopic("dead", 1)
	b.createTopic("orders", 1)
	headers := []kgo.RecordHeader{
		{Key: "__dlq.errors.topic", Value: []byte("orders")}, {Key: "try", Value: []byte("1\r\n")}, {Key: "try"}, {Key: markup, Value: []byte{0xff}},
	}
	letter := &kgo.Record{Topic: "dead", Key: []byte{0, 0xfe}, Value: []byte("a\r\nb\nc\r\n"), Headers: headers}
	require.NoError(t, rig.Client(t, b.addrs).ProduceSync(t.Context(), letter).FirstErr())

	b.sendAgain("dead", 0)
	b.press("Choose the topic that it came from")
	b.counts("dialog img, dialog b", 0)
	b.shoot("form-send-again")
	b.submitAndSee("Send", "of orders at offset 0")

	b.sendAgain("dead", 0)
	b.put("topic", "orders")
	b.put("value", "a\nB\nc\n")
	b.evaluate(`document.querySelector('[name=keep]').click(), ''`)
	b.fill("headers", "try=2")
	b.submitAndSee("Send", "of orders at offset 1")

	stored := b.storedIn("orders", 2)
	require.Equal(t, []any{letter.Key, letter.Value, headers}, []any{stored[0].Key, stored[0].Value, stored[0].Headers})
	require.Equal(t, []any{letter.Key, "a\r\nB\nc\r\n", append(headers[1:], kgo.RecordHeader{Key: "try", Value: []byte("2")})},
		[]any{stored[1].Key, string(stored[1].Value), stored[1].Headers})
}

// sendAgain opens the form for a record of a topic's first partition.
func (b *tab) sendAgain(topic string, offset int) {
	b.t.Helper()
	b.visit("topics")
	b.visit("topics/" + topic)
	b.until(fmt.Sprintf(`[...document.querySelectorAll('#records summary')].some((line) => line.children[1].textContent === '%d' && (line.click(), true))`, offset))
	b.press("Send again")
	b.sees(fmt.Sprintf("Send offset %d of %s-0 again", offset, topic))
}

func TestARecordTooLongToEditIsSentWhole(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 1)
	b.createTopic("blobs", 1)
	blob := &kgo.Record{Topic: "blobs", Value: bytes.Repeat([]byte{0xff, 0}, 300_000)}
	for i := range 300 {
		blob.Headers = append(blob.Headers, kgo.RecordHeader{Key: fmt.Sprint(i), Value: []byte{}})
	}
	require.NoError(t, rig.Client(t, b.addrs).ProduceSync(t.Context(), blob).FirstErr())
	b.sendAgain("blobs", 0)
	b.sees("too long to edit", "100 more headers")
	b.evaluate(`document.querySelector('[name=keep]').click(), ''`)
	b.submitAndSee("Send", "at offset 1")
	sent := b.storedIn("blobs", 2)[1]
	require.Equal(t, blob.Value, sent.Value)
	require.Equal(t, blob.Headers[1:], sent.Headers)
}
