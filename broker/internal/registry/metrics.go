package registry

import (
	"sync/atomic"
	"time"

	"github.com/klamm/klamm/broker/internal/metrics"
)

// Requests counts the HTTP requests that a broker's registry has answered.
type Requests struct {
	// ByClass is indexed by the first digit of the status.
	ByClass [10]atomic.Int64
	Latency metrics.Histogram
}

// Observe counts one request.
func (r *Requests) Observe(status int, took time.Duration) {
	r.ByClass[status/100].Add(1)
	r.Latency.Observe(took, 1)
}

// Requests returns the registry's counters.
func (r *Registry) Requests() *Requests { return &r.requests }

// Loaded reports whether the broker has been asked for a schema, and so follows the registry's log.
func (r *Registry) Loaded() bool { return r.latest.Load() != nil }
