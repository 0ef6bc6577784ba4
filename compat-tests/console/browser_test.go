package console

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

var screenshots = flag.String("screenshots", "", "save a picture of each page in this `directory`")

const (
	patience      = 90 * time.Second
	width, height = 1280, 860
)

// tab is a browser tab on the console of a fresh cluster.
type tab struct {
	t   *testing.T
	ctx context.Context
	// url is the console's, and addrs are the Kafka listeners'.
	url   string
	addrs []string
}

func openConsole(t *testing.T, nodes int) *tab {
	t.Helper()
	path, err := exec.LookPath("chromium")
	require.NoError(t, err, "install Chromium")
	address := rig.FreeAddress(t)
	cluster := rig.StartKlamm(t, rig.Options{Nodes: nodes, Prepare: func(node *rig.Node) {
		if command := node.Command; node.ID == 1 {
			node.Command = func(properties string) *exec.Cmd {
				cmd := command(properties)
				cmd.Args = append(cmd.Args, "--http", address)
				return cmd
			}
		}
	}})

	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(width, height),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stopBrowser := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
	})
	b := &tab{t: t, ctx: ctx, url: "http://" + address + "/", addrs: []string{cluster.Nodes[0].Addr}}
	require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(width, height), chromedp.Navigate(b.url)))
	// An exception, or anything that the policy has had to block, is a bug in the console.
	b.evaluate(`window.faults = [];
		for (const type of ['error', 'unhandledrejection', 'securitypolicyviolation']) {
			addEventListener(type, (e) => faults.push(type + ': ' + (e.message ?? e.reason ?? e.violatedDirective)));
		}
		''`)
	t.Cleanup(func() { require.Empty(t, b.evaluate(`(window.faults ?? []).join('\n')`)) })
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	require.NoError(b.t, chromedp.Do(ctx, steps...))
}

func (b *tab) evaluate(expression string) string {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
	require.NoError(b.t, err)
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

// shoot checks that the page fits its window, and pictures it in both themes.
func (b *tab) shoot(name string) {
	b.t.Helper()
	b.until(`document.documentElement.scrollWidth <= innerWidth`)
	if *screenshots == "" {
		return
	}
	require.NoError(b.t, os.MkdirAll(*screenshots, 0o755))
	chosen := b.evaluate(`document.getElementById('notice').replaceChildren(), document.documentElement.dataset.theme`)
	for _, theme := range []string{"light", "dark"} {
		b.evaluate(fmt.Sprintf(`document.documentElement.dataset.theme = %q`, theme))
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		require.NoError(b.t, err)
		require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+theme+".png"), picture, 0o644))
	}
	b.evaluate(fmt.Sprintf(`document.documentElement.dataset.theme = %q`, chosen))
}

// shootIn is shoot for a window of another size.
func (b *tab) shootIn(name string, otherWidth, otherHeight int64) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(otherWidth, otherHeight))
	b.shoot(name)
	b.do(chromedp.EmulateViewport(width, height))
}
