package metrics

import (
	"iter"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/stripe"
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

// Requests holds the latencies and errors of one node's requests.
type Requests struct {
	latencies [FetchFollower + 1]atomic.Pointer[StripedHistogram]
	Errors    Counts[Error]
}

// Observe counts so many requests of a connection that each took the same time.
func (r *Requests) Observe(connection uint64, api API, took time.Duration, count int) {
	slot := &r.latencies[api]
	if slot.Load() == nil {
		slot.CompareAndSwap(nil, new(StripedHistogram))
	}
	slot.Load().Observe(stripe.Of(connection), took, count)
}

// Latencies yields the APIs that have been answered at least once.
func (r *Requests) Latencies() iter.Seq2[API, Distribution] {
	return func(yield func(API, Distribution) bool) {
		for api := range FetchFollower + 1 {
			if h := r.latencies[api].Load(); h != nil && !yield(api, h.Sum()) {
				return
			}
		}
	}
}
