package admin

import (
	"context"
	"time"
)

// Pause keeps a question whose answer is about to change from being asked in a
// tight loop. It reports whether there is still time to ask again.
func Pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
	case <-time.After(100 * time.Millisecond):
	}
	return ctx.Err() == nil
}
