package advertise

import (
	"sync"
	"time"
)

const (
	// A stuck client asks again every few seconds at most, an idle one every few
	// minutes, and a healthy one that is starting several times within a moment.
	stuckAsks    = 5
	stuckAtLeast = 3 * time.Second
	stuckWithin  = 2 * time.Minute

	maxOrigins = 1024
)

// Origin is where clients come from. All the clients of one origin are told the
// same address, and can or cannot reach it alike.
type Origin struct {
	Listener, Host string
}

// Watch notices origins whose clients keep asking for the broker's address and
// never use it. Its zero value is ready.
type Watch struct {
	mutex   sync.Mutex
	origins map[Origin]*history
}

type history struct {
	// settled origins have used the address, or have been reported.
	settled bool
	asks    int
	since   time.Time
}

// Asked records that a client was told an address. It returns true, once for
// an origin, when that origin seems unable to reach it.
func (w *Watch) Asked(origin Origin) (stuck bool) {
	w.update(origin, func(h *history) {
		if h.settled {
			return
		}
		if h.asks == 0 || time.Since(h.since) > stuckWithin {
			h.asks, h.since = 0, time.Now()
		}
		h.asks++
		stuck = h.asks >= stuckAsks && time.Since(h.since) >= stuckAtLeast
		h.settled = stuck
	})
	return stuck
}

// Browsed records that a client listed every topic, which for a health check
// is all that it came for.
func (w *Watch) Browsed(origin Origin) { w.update(origin, func(h *history) { h.asks = 0 }) }

// Arrived records that a client did what it would do only at the address given.
func (w *Watch) Arrived(origin Origin) { w.update(origin, func(h *history) { h.settled = true }) }

func (w *Watch) update(origin Origin, change func(*history)) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	h := w.origins[origin]
	if h == nil {
		// A broker that this many hosts have found needs no advice on its address.
		if len(w.origins) == maxOrigins {
			return
		}
		if w.origins == nil {
			w.origins = map[Origin]*history{}
		}
		h = &history{}
		w.origins[origin] = h
	}
	change(h)
}
