package console

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

var patience = flag.Duration("patience", 90*time.Second, "fail a test that waits this long for one thing")

// tab is a browser of its own, on the console of one broker.
type tab struct {
	*cluster
	ctx context.Context
	url string
}

// openConsole opens the first broker's console in a fresh cluster.
func openConsole(t *testing.T, nodes int) *tab {
	t.Helper()
	return startCluster(t, nodes).open(1, "")
}

// open shows a broker's console. Under [secured] it logs in as a user; otherwise user is empty.
func (c *cluster) open(broker int32, user string) *tab {
	c.t.Helper()
	path, err := exec.LookPath("chromium")
	require.NoError(c.t, err, "install Chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(width, height),
		chromedp.WSURLReadTimeout(*patience), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stopBrowser := chromedp.NewExecAllocator(context.WithoutCancel(c.t.Context()), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	c.t.Cleanup(func() {
		closeTab()
		stopBrowser()
	})
	b := &tab{cluster: c, ctx: ctx, url: c.urls[broker-1]}
	b.forbidErrors()
	b.resize(width)
	if user != "" {
		// The browser keeps the password, as it does one typed at its prompt.
		b.do(chromedp.Navigate(strings.Replace(b.url, "//", "//"+user+":"+user+"@", 1)))
	}
	b.load(b.url)
	return b
}

// forbidErrors fails the test for any error in the browser's console: an exception, something that the
// security policy blocked, or a missing file. A failed call of the API is none, since pages must expect those.
func (b *tab) forbidErrors() {
	messages, found := chromedp.Console(b.ctx), make(chan []string)
	const last = "the test has ended"
	go func() {
		var errs []string
		for message, err := range messages {
			if err != nil || message.Text == last {
				break
			}
			failedCall := message.Source == "network" && !strings.Contains(message.URL, "/console/")
			// A test may visit another site, whose errors are not the console's.
			failedCall = failedCall || strings.HasPrefix(message.URL, "http://localhost:")
			if (message.Type == chromedp.ConsoleError || message.IsException()) && !failedCall {
				errs = append(errs, fmt.Sprintf("%s:%d: %s", message.URL, message.Line+1, message.Text))
			}
		}
		found <- errs
	}()
	b.t.Cleanup(func() {
		b.evaluate(fmt.Sprintf(`console.log(%q), ''`, last))
		require.Empty(b.t, <-found, "errors in the browser's console")
	})
}

// load opens an address afresh, as when it is pasted into a new tab.
func (b *tab) load(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
}

// reload is the browser's Reload button.
func (b *tab) reload() {
	b.t.Helper()
	b.do(chromedp.Reload())
}

// back is the browser's Back button, between two of the console's pages.
func (b *tab) back() {
	b.t.Helper()
	b.evaluate(`new Promise((done) => { addEventListener('popstate', () => setTimeout(done, 0, ''), {once: true}); history.back(); })`)
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, *patience)
	defer cancel()
	require.NoError(b.t, chromedp.Do(ctx, steps...))
}

func (b *tab) evaluate(expression string) string {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, 2**patience)
	defer cancel()
	result, err := chromedp.Run(ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
	require.NoError(b.t, err, expression)
	return result
}

// until waits for a condition in the page, and shows the page if it never holds.
func (b *tab) until(condition string) {
	b.t.Helper()
	page := b.evaluate(fmt.Sprintf(`(async () => {
		for (const end = Date.now() + %d; Date.now() < end; await new Promise((r) => setTimeout(r, 50))) if (%s) return '';
		return 'the page says: ' + document.body.innerText;
	})()`, patience.Milliseconds(), condition))
	require.Empty(b.t, page, condition)
}

func (b *tab) sees(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(fmt.Sprintf(`document.body.innerText.includes(%s)`, strconv.Quote(text)))
	}
}

// seesNo waits until the page is without some texts.
func (b *tab) seesNo(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(fmt.Sprintf(`!document.body.innerText.includes(%s)`, strconv.Quote(text)))
	}
}

func (b *tab) counts(selector string, want int) {
	b.t.Helper()
	b.until(fmt.Sprintf(`document.querySelectorAll(%q).length === %d`, selector, want))
}

func (b *tab) visit(page string, texts ...string) {
	b.t.Helper()
	b.evaluate(fmt.Sprintf(`new Promise((done) => {
		if (location.hash === %[1]q) return done('');
		addEventListener('hashchange', () => done(''), {once: true});
		location.hash = %[1]q;
	})`, "#/"+page))
	b.sees(texts...)
}

// press works the button or link with that text or label by the keyboard.
func (b *tab) press(label string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`[...(document.querySelector('dialog') ?? document).querySelectorAll('button, a')]
		.some((e) => [e.textContent, e.ariaLabel].includes(%q) && (e.focus(), document.activeElement === e))`, label))
	b.keys("\r")
}

func (b *tab) keys(text string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(text))
}

// search reaches the page's filter by its key. chromedp types a key's character
// even where the page has prevented that, so the text is typed over it.
func (b *tab) search(text string) {
	b.t.Helper()
	b.keys("/")
	b.until(`document.activeElement.type === 'search' && (document.activeElement.select(), true)`)
	b.keys(text)
}

// fill types over a field of the open dialog, or else of the page.
func (b *tab) fill(name, text string) {
	b.t.Helper()
	b.evaluate(fmt.Sprintf(`{ const e = (document.querySelector('dialog') ?? document).querySelector('[name=%s]'); e.focus(); e.select?.(); '' }`, name))
	b.keys(text)
}
