package api

import (
	"iter"
	"sync/atomic"

	"github.com/klamm/klamm/broker/internal/server"
	"github.com/klamm/klamm/internal/stripe"
)

// Traffic counts what a handler has served.
type Traffic struct{ stripes [stripe.Count]trafficStripe }

// trafficStripe has the counts of the connections of one stripe.
type trafficStripe struct {
	_                                             [stripe.LineBytes]byte
	producedBytes, consumedBytes, replicatedBytes atomic.Int64
	requests                                      [tableSize]atomic.Int64
}

func (t *Traffic) of(conn *server.Conn) *trafficStripe { return &t.stripes[stripe.Of(conn.ID)] }

func (s *trafficStripe) count(r *row) { s.requests[place(r.key)].Add(1) }

func (s *trafficStripe) countFetched(bytes int, byFollower bool) {
	switch {
	case bytes == 0:
	case byFollower:
		s.replicatedBytes.Add(int64(bytes))
	default:
		s.consumedBytes.Add(int64(bytes))
	}
}

// Bytes returns the size of whole Produce requests, and of the records in Fetch replies to consumers and to followers.
func (t *Traffic) Bytes() (produced, consumed, replicated int64) {
	for i := range t.stripes {
		s := &t.stripes[i]
		produced += s.producedBytes.Load()
		consumed += s.consumedBytes.Load()
		replicated += s.replicatedBytes.Load()
	}
	return produced, consumed, replicated
}

// Requests yields the name of every public API, and how often it was called.
func (t *Traffic) Requests() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for r := range publicRows {
			var count int64
			for i := range t.stripes {
				count += t.stripes[i].requests[place(r.key)].Load()
			}
			if !yield(r.name(), count) {
				return
			}
		}
	}
}
