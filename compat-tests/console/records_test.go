package console

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// dayAgo is when the first of [payments] was made.
var dayAgo = time.Now().Add(-24 * time.Hour).Truncate(time.Second)

// payments go round the partitions, a second apart. The nth has the key pay-n.
func payments(from, to, partitions int) (records []*kgo.Record) {
	for n := from; n < to; n++ {
		records = append(records, &kgo.Record{
			Partition: int32(n % partitions), Timestamp: dayAgo.Add(time.Duration(n) * time.Second), Key: fmt.Append(nil, "pay-", n),
			Value: fmt.Appendf(nil, `{"id":%d,"customer":{"name":"c%d"},"total":12.5}`, 9007199254740000+n, n%7),
		})
	}
	return records
}

func (c *cluster) paymentsClient(options ...kgo.Opt) *kgo.Client {
	return rig.Client(c.t, c.addrs, append(options, kgo.DefaultProduceTopic("payments"), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
}

func (c *cluster) storePayments(records ...*kgo.Record) {
	c.t.Helper()
	require.NoError(c.t, c.paymentsClient().ProduceSync(c.t.Context(), records...).FirstErr())
}

const listedKeys = `[...document.querySelectorAll('#records summary')].map((line) => line.children[3].textContent).join()`

// listsPayments waits until the list runs from one payment to another, in either order.
func (b *tab) listsPayments(first, last int) {
	b.t.Helper()
	var keys []string
	for n, step := first, max(min(last-first, 1), -1); len(keys) <= max(last-first, first-last); n += step {
		keys = append(keys, fmt.Sprint("pay-", n))
	}
	b.until(listedKeys + " === " + strconv.Quote(strings.Join(keys, ",")))
}

func (b *tab) openRecord(key string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`[...document.querySelectorAll('#records summary')].some((line) => line.children[3].textContent === %q && (line.click(), true))`, key))
	b.sees("Send again")
}

func (b *tab) filterRecords(kind, text string) {
	b.t.Helper()
	b.evaluate(fmt.Sprintf(`document.querySelector('[name=in]').value = %q`, kind))
	b.search(text + "\r")
}

// interceptPages has the page's requests for records pass a function, which gets the address and what sends the request.
func (b *tab) interceptPages(function string) {
	b.t.Helper()
	b.evaluate(`{ window.realFetch ??= fetch; const intercept = ` + function + `;
		window.fetch = (url, options) => url.pathname.endsWith('/records') ? intercept(url, () => realFetch(url, options)) : realFetch(url, options); '' }`)
}

// copied presses a button, and returns what it gives the clipboard.
func (b *tab) copied(label string) string {
	b.t.Helper()
	b.evaluate(`window.copiedText = null, navigator.clipboard.writeText = async (text) => { window.copiedText = text; }, ''`)
	b.press(label)
	b.until(`copiedText !== null`)
	return b.evaluate(`copiedText`)
}

// downloaded returns what is behind a download link.
func (b *tab) downloaded(label string) string {
	b.t.Helper()
	return b.evaluate(fmt.Sprintf(`fetch([...document.querySelectorAll('a[download]')].find((a) => [a.textContent, a.ariaLabel].includes(%q)).href).then((r) => r.text())`, label))
}

func TestATailMissesNothingAndSaysWhatHappensToItsTopic(t *testing.T) {
	b := openConsole(t, 3)
	b.createTopic("payments", 3)
	b.storePayments(payments(0, 3, 3)...)
	b.visit("topics/payments", "pay-2")
	b.press("Live tail")
	b.sees("New records appear at the top")
	b.until(`document.querySelector('#records-status').getBoundingClientRect().bottom <= document.querySelector('#records').getBoundingClientRect().top`)

	b.press("Live tail")
	b.sees("Paused")
	b.storePayments(payments(3, 123, 3)...)
	b.listsPayments(2, 0)
	b.press("Live tail")
	b.listsPayments(122, 0)

	b.moveLeader("payments", 1)
	b.storePayments(payments(123, 130, 3)...)
	b.listsPayments(129, 0)
	_, err := b.admin.UpdatePartitions(t.Context(), 5, "payments")
	require.NoError(t, err)
	b.leaderOf("payments", 4)
	b.storePayments(payments(130, 140, 5)...)
	b.listsPayments(139, 0)
	b.shoot("records-tail")

	b.storePayments(payments(140, 1100, 5)...)
	b.listsPayments(1099, 100)
	b.sees("100 records moved to the older pages")
	b.press("Older")
	b.listsPayments(99, 50)
	b.back()
	b.sees("New records appear at the top")

	_, err = b.admin.DeleteTopic(t.Context(), "payments")
	require.NoError(t, err)
	b.sees("There is no such topic", "Not live", "The topic has been deleted")
	b.createTopic("payments", 2)
	b.storePayments(payments(5000, 5004, 2)...)
	b.listsPayments(5003, 5000)
	b.sees("started afresh", "New records appear at the top")
}

func TestATailUnderTrafficHasEveryRecordOnceAcrossLeaderMoves(t *testing.T) {
	b := openConsole(t, 3)
	b.createTopic("orders", 3)
	b.visit("topics/orders/records?live=1", "New records appear at the top")
	stop := b.startProducer("orders", 10)
	for partition := range int32(3) {
		before := b.evaluate(`String(document.querySelectorAll('#records details').length)`)
		b.moveLeader("orders", partition)
		b.until(`document.querySelectorAll('#records details').length > 5 + ` + before)
	}
	stored := int(stop())
	b.counts("#records details", stored)
	require.Equal(t, strconv.Itoa(stored), b.evaluate(`String(new Set(`+listedKeys+`.split(',')).size)`))
}

func TestATailLeavesALeaderThatHangs(t *testing.T) {
	b := openConsole(t, 3)
	b.createTopic("payments", 1)
	if b.leaderOf("payments", 0) == 1 {
		b.moveLeader("payments", 0)
	}
	hung := b.leaderOf("payments", 0)
	b.visit("topics/payments/records?live=1", "New records appear at the top")
	b.hangBroker(hung)
	b.until(fmt.Sprintf(`await fetch('api/v1/topics/payments').then((r) => r.json()).then((topic) => ![%d, -1].includes(topic.partitions[0].leader))`, hung))
	b.evaluate(`fetch('api/v1/topics/payments/records', {method: 'POST', body: '{"key":"pay-0","value":"v"}'}).then((r) => r.text())`)
	b.listsPayments(0, 0)
}

func TestRecordsArePagedAndSearchedAndTheViewSurvives(t *testing.T) {
	b := openConsole(t, 3)
	b.createTopic("payments", 3)
	records := payments(0, 16_000, 3)
	records[30].Timestamp = time.Now().Add(30 * time.Minute)
	records[900].Headers = []kgo.RecordHeader{{Key: "error", Value: []byte("timeout")}}
	b.storePayments(records...)

	b.visit("topics/payments")
	b.listsPayments(15_999, 15_950)
	b.interceptPages(`() => Promise.reject(new Error('down'))`)
	b.press("Older")
	b.sees("The broker does not answer")
	b.listsPayments(15_999, 15_950)
	b.interceptPages(`(url, send) => send()`)
	b.press("Try again")
	b.listsPayments(15_949, 15_900)
	b.openRecord("pay-15940")
	b.reload()
	b.listsPayments(15_949, 15_900)
	b.sees(`"id": 9007199254755940`)
	b.shoot("records-page")
	b.press("Newer")
	b.listsPayments(15_999, 15_950)
	b.back()
	b.sees(`"id": 9007199254755940`)

	b.visit(fmt.Sprint("topics/payments/records?from=time&time=", records[8000].Timestamp.UnixMilli()))
	b.until(listedKeys + `.startsWith('pay-30,pay-8000,pay-8001,pay-8002,')`)
	b.press("Show") // the form holds the same time
	b.until(listedKeys + `.startsWith('pay-30,pay-8000,')`)
	b.press("Older")
	b.listsPayments(7950, 7999)

	// The second request of the search waits, so that there is something to stop.
	b.visit("topics/payments", "pay-15999")
	b.interceptPages(`(url, send) => url.searchParams.has('cursor') ? new Promise(() => {}) : (url.searchParams.set('scan', 3000), send())`)
	b.filterRecords("field", "id=9007199254740993")
	b.sees("Searching: 0 records of")
	b.counts("progress", 1)
	b.seesNo("No record matches")
	b.shoot("records-searching")
	b.press("Stop")
	b.sees("Stopped")
	b.interceptPages(`(url, send) => send()`)
	b.press("Search on")
	b.sees("1 record of 16,000 searched")
	b.listsPayments(993, 993)

	b.openRecord("pay-993")
	link := b.copied("Copy link")
	b.press("Records around it")
	b.until(listedKeys + `.includes('pay-990,pay-993,pay-996')`)
	b.back()
	b.listsPayments(993, 993)
	require.Equal(t, "field id=9007199254740993", b.evaluate(`['in', 'filter'].map((name) => document.querySelector('[name=' + name + ']').value).join(' ')`))
	b.filterRecords("key", "pay-99")
	b.listsPayments(99, 99)
	b.filterRecords("header", "error=timeout")
	b.listsPayments(900, 900)
	b.filterRecords("field", "id: 3")
	b.sees("needs one of =")

	b.load(link)
	b.sees(`"id": 9007199254740993`)
	b.counts("#records details[open]", 1)
	b.visit("topics/payments/records?open=0:331", "not in the list below", `"id": 9007199254740993`)
	b.resize(phoneWidth)
	b.until(`[...document.querySelectorAll('#records summary > *')].every((e) => e.clientWidth > 0 && e.getBoundingClientRect().right <= innerWidth)`)
	b.shoot("records-apart")

	_, err := b.admin.DeleteTopic(t.Context(), "payments")
	require.NoError(t, err)
	b.createTopic("payments", 3)
	b.storePayments(payments(0, 1000, 3)...)
	b.until(`document.querySelector('#records').checkVisibility() && !document.querySelector('main').textContent.includes('pay-15999')`)
	b.load(link)
	b.sees("deleted and created again")
	b.counts("details", 0)
}

func TestAbortedAndOpenRecordsAreHiddenAndMarked(t *testing.T) {
	b := openConsole(t, 3)
	b.createTopic("payments", 1)
	client := b.paymentsClient(kgo.TransactionalID("till"), kgo.TransactionTimeout(10*time.Minute))
	begin := func(from, to int) {
		require.NoError(t, client.BeginTransaction())
		require.NoError(t, client.ProduceSync(t.Context(), payments(from, to, 1)...).FirstErr())
	}
	begin(0, 2)
	require.NoError(t, client.EndTransaction(t.Context(), kgo.TryAbort))
	begin(2, 3)
	require.NoError(t, client.EndTransaction(t.Context(), kgo.TryCommit))
	begin(3, 4)

	b.visit("topics/payments", "Hidden: 2 records of aborted transactions and 1 record of open transactions.")
	b.listsPayments(2, 2)
	b.shoot("records-hidden")
	b.press("Show them")
	b.reload()
	b.listsPayments(3, 0)
	b.counts("#records .badge.critical", 2)
	b.counts("#records .badge.warning", 1)
	b.shoot("records-aborted")

	b.press("Hide aborted and open")
	b.press("Live tail")
	b.sees("New records appear", "1 record of open transactions")
	require.NoError(t, client.EndTransaction(t.Context(), kgo.TryCommit))
	b.listsPayments(3, 2)
	begin(4, 5)
	b.sees("1 record of open transactions")
	require.NoError(t, client.EndTransaction(t.Context(), kgo.TryAbort))
	b.sees("Hidden: 3 records of aborted transactions.")
	b.listsPayments(3, 2)
}

func TestWholeValuesAreCopiedAndSentAgainUnderTheVisitorsRights(t *testing.T) {
	c := startCluster(t, 3, secured)
	c.createTopic("payments", 1)
	records := payments(0, 60, 1)
	value := "<b>start</b>\r\n" + strings.Repeat("é ", 100_000) + "the very end"
	records[59].Value = []byte(value)
	c.storePayments(records...)
	c.allow(kmsg.ACLResourceTypeTopic, "payments", kmsg.ACLOperationDescribe)
	b := c.open(2, "visitor")
	b.visit("topics/payments", "READ on topic")
	for _, route := range []string{"export", "export?records=0:0", "partitions/0/records/0", "partitions/0/records/0/key", "partitions/0/records/0/value"} {
		require.Equal(t, "403", b.evaluate(fmt.Sprintf(`fetch('api/v1/topics/payments/%s').then((r) => String(r.status))`, route)), route)
	}
	c.allow(kmsg.ACLResourceTypeTopic, "payments", kmsg.ACLOperationRead, kmsg.ACLOperationWrite)
	b.press("Try again")

	b.openRecord("pay-59")
	b.sees("only the start is shown")
	require.Equal(t, value, b.copied("Copy the value"))
	require.Equal(t, value, b.downloaded("Download the value"))
	b.press("Show all of it")
	b.sees("the very end")
	b.counts("main b", 0)
	require.Equal(t, 50, strings.Count(b.copied("Copy these"), "\n"))
	require.Equal(t, b.copied("Copy these"), b.downloaded("Download these"))
	require.Equal(t, 60, strings.Count(b.downloaded("Download all pages"), "\n"))

	// Away from localhost and HTTPS, a page copies through an event.
	b.evaluate(`Object.defineProperty(window, 'isSecureContext', {value: false}),
		addEventListener('copy', (event) => (window.copiedText = event.clipboardData.getData('text/plain'))), ''`)
	require.Equal(t, "pay-59", b.copied("Copy the key"))

	b.press("Send again")
	b.until(`document.querySelector('dialog [name=key]')?.value === 'pay-59'`)
	b.press("Send")
	b.until(listedKeys + `.startsWith('pay-59,pay-59,pay-58,')`)
}
