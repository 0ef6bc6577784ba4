package terminal

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/klamm/klamm/internal/bytesize"
)

const (
	barWidth = 30
	// A terminal's bar is redrawn in place. A log gets a line each time, so it gets fewer.
	redrawInterval, lineInterval = 100 * time.Millisecond, 5 * time.Second
)

// ProgressBar shows how many bytes of a job are done. It belongs to one goroutine at a time.
type ProgressBar struct {
	out         io.Writer
	label       string
	inPlace     bool
	done, total int64
	drawn       time.Time
}

// NewProgressBar returns a bar that appears at its first update.
func NewProgressBar(out io.Writer, label string) *ProgressBar {
	return &ProgressBar{out: out, label: label, inPlace: Is(out)}
}

// Update may be called however often.
func (b *ProgressBar) Update(doneBytes, totalBytes int64) {
	b.done, b.total = doneBytes, max(totalBytes, doneBytes)
	if since := time.Since(b.drawn); since >= lineInterval || b.inPlace && since >= redrawInterval {
		b.draw()
	}
}

// Close ends the bar's line. The total may have been an estimate, so a job that succeeded is shown as whole.
func (b *ProgressBar) Close(succeeded bool) {
	if b.drawn.IsZero() {
		return
	}
	if succeeded {
		b.total = b.done
		b.draw()
	}
	if b.inPlace {
		fmt.Fprintln(b.out)
	}
}

func (b *ProgressBar) draw() {
	b.drawn = time.Now()
	share := 1.0
	if b.total > 0 {
		share = float64(b.done) / float64(b.total)
	}
	line := fmt.Sprintf("%s [%-*s] %3d%% %s of %s", b.label, barWidth, strings.Repeat("#", int(share*barWidth)), int(share*100), bytesize.Format(b.done), bytesize.Format(b.total))
	if b.inPlace {
		fmt.Fprintf(b.out, "\r%-70s", line)
	} else {
		fmt.Fprintln(b.out, line)
	}
}
