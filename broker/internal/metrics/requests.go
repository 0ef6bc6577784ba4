package metrics

import (
	"iter"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// API is the key of one of Kafka's APIs, or [FetchFollower].
type API int16

// FetchFollower sets the fetches of replication apart from those of consumers.
const FetchFollower API = kmsg.MaxKey + 1

func (a API) String() string {
	if a == FetchFollower {
		return "FetchFollower"
	}
	return kmsg.NameForKey(int16(a))
}

// stripes is how many histograms an API has, so that busy connections seldom write to the same one.
const stripes = 16

// Requests holds the latencies and errors of one node's requests.
type Requests struct {
	// A histogram exists from its first observation.
	latencies [stripes][FetchFollower + 1]atomic.Pointer[stripe]
	Errors    Counts[Error]
}

// stripe fills whole cache lines.
type stripe struct {
	Histogram
	_ [40]byte
}

// Observe counts so many requests of a connection that each took the same time.
func (r *Requests) Observe(connection uint64, api API, took time.Duration, count int) {
	slot := &r.latencies[connection%stripes][api]
	if slot.Load() == nil {
		slot.CompareAndSwap(nil, new(stripe))
	}
	slot.Load().Observe(took, count)
}

// Latencies yields the APIs that have been answered at least once.
func (r *Requests) Latencies() iter.Seq2[API, Distribution] {
	return func(yield func(API, Distribution) bool) {
		for api := range FetchFollower + 1 {
			var used []*Histogram
			for i := range r.latencies {
				if s := r.latencies[i][api].Load(); s != nil {
					used = append(used, &s.Histogram)
				}
			}
			if len(used) > 0 && !yield(api, Sum(used...)) {
				return
			}
		}
	}
}
