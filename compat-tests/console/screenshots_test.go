package console

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

var screenshots = flag.String("screenshots", "", "save pictures of each page in this `directory`")

const (
	width, phoneWidth = 1280, 390
	height            = 860
	// tallest bounds the picture of a long page.
	tallest = 1600
)

// resize sets the window's width, and waits until the page has been drawn in it.
func (b *tab) resize(to int64) {
	b.t.Helper()
	b.resizeTo(to, height)
}

func (b *tab) resizeTo(toWidth, toHeight int64) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(toWidth, toHeight))
	b.evaluate(`new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => done(''))))`)
}

// fits checks that neither the page nor its dialog scrolls sideways. A table may, inside its own frame.
func (b *tab) fits(name string) {
	b.t.Helper()
	require.Empty(b.t, b.evaluate(`[document.documentElement, ...document.querySelectorAll('dialog[open]')]
		.filter((box) => box.scrollWidth > box.clientWidth)
		.map((box) => {
			const edge = box.getBoundingClientRect().left + box.clientWidth;
			const beyond = [...box.querySelectorAll('*')].filter((e) => e.getBoundingClientRect().right > edge + 1);
			return box.localName + ' is ' + box.scrollWidth + ' px wide in ' + box.clientWidth + ': ' +
				beyond.slice(0, 8).map((e) => e.localName + '.' + e.getAttribute('class')).join(' ');
		}).join('\n')`), "%s overflows", name)
}

// shoot checks that the page fits a wide window and a phone's. With -screenshots it
// saves NAME-light.png, NAME-dark.png, NAME-phone-light.png and NAME-phone-dark.png.
func (b *tab) shoot(name string) {
	b.t.Helper()
	for _, window := range []struct {
		name  string
		width int64
	}{{name + "-phone", phoneWidth}, {name, width}} {
		b.resize(window.width)
		if *screenshots != "" {
			b.savePictures(window.name, window.width)
		}
		b.fits(window.name)
	}
}

func (b *tab) savePictures(name string, windowWidth int64) {
	b.t.Helper()
	require.NoError(b.t, os.MkdirAll(*screenshots, 0o755))
	whole, err := strconv.ParseInt(b.evaluate(`String(document.querySelector('dialog[open]') ? innerHeight : document.documentElement.scrollHeight)`), 10, 64)
	require.NoError(b.t, err)
	b.resizeTo(windowWidth, min(whole, tallest))
	chosen := b.evaluate(`document.documentElement.dataset.theme`)
	for _, theme := range []string{"light", "dark"} {
		b.evaluate(fmt.Sprintf(`document.documentElement.dataset.theme = %q`, theme))
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		require.NoError(b.t, err)
		require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+theme+".png"), picture, 0o644))
	}
	b.evaluate(fmt.Sprintf(`document.documentElement.dataset.theme = %q`, chosen))
	b.resize(windowWidth)
}
