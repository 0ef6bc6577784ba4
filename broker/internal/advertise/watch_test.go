package advertise

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyAnOriginThatKeepsAskingInVainIsReportedAndOnlyOnce(t *testing.T) {
	origin, other := Origin{"PLAINTEXT", "10.0.0.1"}, Origin{"PLAINTEXT", "10.0.0.2"}
	for name, c := range map[string]struct {
		pause   time.Duration
		between func(*Watch)
		reports int
	}{
		"stuck":                 {time.Second, func(*Watch) {}, 1},
		"stuck while others go": {time.Second, func(w *Watch) { w.Arrived(other) }, 1},
		"starting":              {time.Millisecond, func(*Watch) {}, 0},
		"idle":                  {5 * time.Minute, func(*Watch) {}, 0},
		"working":               {time.Second, func(w *Watch) { w.Arrived(origin) }, 0},
		"health check":          {time.Second, func(w *Watch) { w.Browsed(origin) }, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			var watch Watch
			reports := 0
			for range 200 {
				if watch.Asked(origin) {
					reports++
				}
				c.between(&watch)
				time.Sleep(c.pause)
			}
			require.Equal(t, c.reports, reports, name)
		})
	}
}
