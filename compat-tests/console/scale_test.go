package console

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

// cost is what a page has taken since it was loaded.
type cost struct {
	Nodes, Requests, Bytes int
	// ShownMs is only reported, since it depends on the machine.
	ShownMs float64
}

// costOf loads a page afresh, and counts until it shows a text.
func (b *tab) costOf(page, text string) (c cost) {
	b.t.Helper()
	b.load(b.url + "#/" + page)
	b.sees(text)
	require.NoError(b.t, json.Unmarshal([]byte(b.evaluate(`{
		const calls = performance.getEntriesByType('resource').filter((entry) => entry.initiatorType === 'fetch');
		const first = [...new Map(calls.toReversed().map((entry) => [entry.name, entry.transferSize])).values()];
		JSON.stringify({nodes: document.querySelectorAll('*').length, requests: first.length, bytes: first.reduce((a, b) => a + b, 0), shownMs: performance.now()}) }`)), &c))
	b.t.Logf("%-28s %5d elements, %d requests, %8d bytes, shown after %4.0f ms", page, c.Nodes, c.Requests, c.Bytes, c.ShownMs)
	return c
}

func TestPagesCostLittleWithTenThousandTopics(t *testing.T) {
	t.Parallel()
	const topics, maxNodes, maxRequests = 10_000, 3000, 5
	b := openConsole(t, 1)
	b.createTopics("events-", topics)
	b.startProducer("events-7", 20)
	b.startConsumer("readers", "events-7", 20)
	for _, page := range []struct {
		name, text string
		maxBytes   int
	}{
		{"topics/events-7", "order-", 50_000},
		{"topics/events-7/partitions", "End offset", 20_000},
		{"topics/events-7/groups", "readers", 20_000},
		{"topics/events-7/settings", "retention.ms", 30_000},
		{"groups", "readers", 20_000},
		{"groups/readers", "events-7: 0", 20_000},
		{"transactions", "No open transaction", 1000},
		{"brokers", "1 of 1", 2000},
		{"events", "topic.created", 400_000},
		{"doctor", "Groups examined", 20_000},
		{"topics", "1 to 100 of 10,001", 250 * topics},
	} {
		c := b.costOf(page.name, page.text)
		require.Less(t, c.Nodes, maxNodes, page.name)
		require.LessOrEqual(t, c.Requests, maxRequests, page.name)
		require.Less(t, c.Bytes, page.maxBytes, page.name)
	}
	b.shoot("scale-topics")

	// A refresh in which one topic has changed touches that row alone.
	b.search("events-7")
	b.sees("1 to 100 of 1,111")
	require.Equal(t, "events-7", b.evaluate(`new Promise((done) => new MutationObserver((changes) => {
		done([...new Set(changes.map(({target}) => target.parentElement.closest('tr')?.dataset.key))].join());
	}).observe(document.querySelector('tbody'), {subtree: true, childList: true, characterData: true, attributes: true}))`))
	t.Log("ms to sort, and to filter:", b.evaluate(`{
		const search = document.querySelector('input[type=search]');
		const filter = (text) => { search.value = text; search.dispatchEvent(new Event('input')); };
		const timed = (work) => { const began = performance.now(); work(); document.body.offsetHeight; return Math.round(performance.now() - began); };
		filter('');
		[timed(() => document.querySelector('th button').click()), timed(() => filter('events-12'))].join(', ') }`))

	b.visit("transactions")
	b.press("Find hanging transactions")
	b.sees("No hanging transaction was found")
	b.seesNo("incomplete")
}
