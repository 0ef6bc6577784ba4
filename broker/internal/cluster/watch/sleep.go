package watch

import (
	"context"
	"time"
)

// Sleep waits out a duration, and reports false if ctx ended first.
func Sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}

// Backoff spaces the attempts at something that keeps failing: the first ones
// come quickly, and the later ones a few times a second. Its zero value is ready.
type Backoff struct{ pause time.Duration }

// Next returns the pause before the next attempt.
func (b *Backoff) Next() time.Duration {
	b.pause = min(max(2*b.pause, 2*time.Millisecond), 250*time.Millisecond)
	return b.pause
}
