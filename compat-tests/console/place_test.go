package console

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"
)

// createTopics makes topics of one partition and one replica, called PREFIX0 and so on.
func (c *cluster) createTopics(prefix string, count int) {
	c.t.Helper()
	var names []string
	for i := range count {
		if names = append(names, fmt.Sprint(prefix, i)); len(names) == 500 || i == count-1 {
			created, err := c.admin.CreateTopics(c.t.Context(), 1, 1, nil, names...)
			require.NoError(c.t, err)
			require.NoError(c.t, created.Error())
			names = nil
		}
	}
}

func TestReloadBackAndACopiedAddressKeepTheView(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 1)
	b.createTopics("orders-", 250)
	b.createTopics("users-", 20)
	b.sees("1 to 100 of 270")
	b.search("orders")
	b.press("Topic")
	b.press("Topic")
	b.press("Next")
	showsTheView := func(b *tab) {
		t.Helper()
		b.sees("101 to 200 of 250")
		b.until(`document.querySelector('tbody a').textContent === 'orders-149'`)
		require.Equal(t, "orders", b.evaluate(`document.querySelector('input[type=search]').value`))
	}
	showsTheView(b)
	b.evaluate(`new Promise((done) => { addEventListener('scrollend', () => setTimeout(done, 0, ''), {once: true}); scrollTo(0, 1500); })`)

	b.reload()
	showsTheView(b)
	b.until(`scrollY === 1500`)

	b.press("orders-105")
	b.sees("A topic with the id")
	require.Equal(t, "0", b.evaluate(`String(scrollY)`))
	b.back()
	showsTheView(b)
	b.until(`scrollY === 1500`)

	// A section's key is no click, and its page begins afresh.
	b.keys("b")
	b.sees("1 of 1")
	b.back()
	showsTheView(b)
	b.until(`scrollY === 1500`)

	colleague := b.open(1, "")
	colleague.load(b.evaluate(`location.href`))
	showsTheView(colleague)
}

func TestARefreshKeepsScrollFocusAndSelectionWhileFiguresChange(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 3)
	for _, name := range []string{"audit", "orders", "users"} {
		b.createTopic(name, 3)
	}
	b.startProducer("orders", 50)
	b.resize(phoneWidth)
	b.sees("users")
	// Sorted by records, the busy topic and its neighbours change places below.
	b.press("Records")
	b.until(`document.querySelector('tbody a').textContent === 'orders'`)
	b.evaluate(`{
		const link = (name) => [...document.querySelectorAll('tbody a')].find((a) => a.textContent === name);
		link('users').focus({preventScroll: true});
		getSelection().selectAllChildren(link('orders'));
		link('users').focus({preventScroll: true});
		document.querySelector('main .card').scrollLeft = 120;
		window.place = () => [document.querySelector('main .card').scrollLeft, document.activeElement.textContent, getSelection()].join();
		window.recordsOf = (name) => link(name).closest('tr').cells[3].textContent;
		'' }`)
	const kept = "120,users,orders"
	require.Equal(t, kept, b.evaluate(`place()`))
	for range 2 {
		b.until(fmt.Sprintf(`recordsOf('orders') !== %q`, b.evaluate(`recordsOf('orders')`)))
		require.Equal(t, kept, b.evaluate(`place()`))
	}

	b.moveLeader("orders", 0)
	b.startProducer("users", 1000)
	b.until(`document.querySelector('tbody a').textContent === 'users'`)
	require.Equal(t, kept, b.evaluate(`place()`), "after the focused row has overtaken the selected one")
	b.startProducer("audit", 5000)
	b.until(`document.querySelector('tbody a').textContent === 'audit'`)
	require.Equal(t, kept, b.evaluate(`place()`), "after another row has overtaken both")
}

func TestCancelAndEscapeDoNotHideAnActionThatGoesOn(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 1)
	b.visit("access/users", "no SCRAM users")
	b.press("Create user")
	b.fill("user", "nobody")
	b.keys(kb.Escape)
	b.counts("dialog", 0)

	b.press("Create user")
	b.fill("user", "alice")
	b.fill("password", "secret\tsecret")
	resume := b.hangBroker(1)
	b.press("Create")
	b.sees("Working…")
	// A browser lets a page refuse only one Escape in a row.
	for range 3 {
		b.keys(kb.Escape)
	}
	b.evaluate(`[...document.querySelectorAll('dialog button')].forEach((button) => button.click()), ''`)
	b.sees("The broker does not answer.")
	b.counts("dialog[open]", 1)
	b.shoot("form-working")
	resume()
	b.sees("Created alice")
	b.counts("dialog", 0)
	b.counts("tbody tr", 1)

	// Back leaves the page, and a failure still comes up.
	b.press("Create user")
	b.fill("user", "alice")
	b.fill("password", "secret\tsecret")
	resume = b.hangBroker(1)
	b.press("Create")
	b.sees("Working…")
	b.back()
	resume()
	b.until(`document.querySelector('dialog[open]')?.innerText.includes('exists already')`)
	b.keys(kb.Escape)
	b.counts("dialog", 0)
}
