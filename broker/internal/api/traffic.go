package api

import (
	"iter"
	"sync/atomic"
)

// Traffic counts what a handler has served.
type Traffic struct {
	requests [tableSize]atomic.Int64
	// ProducedBytes counts whole Produce requests; the others count the records in Fetch replies.
	ProducedBytes, ConsumedBytes, ReplicatedBytes atomic.Int64
}

func (t *Traffic) count(r *row) { t.requests[place(r.key)].Add(1) }

func (t *Traffic) countFetched(bytes int, byFollower bool) {
	if byFollower {
		t.ReplicatedBytes.Add(int64(bytes))
	} else {
		t.ConsumedBytes.Add(int64(bytes))
	}
}

// Requests yields the name of every public API, and how often it was called.
func (t *Traffic) Requests() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for r := range publicRows {
			if !yield(r.name(), t.requests[place(r.key)].Load()) {
				return
			}
		}
	}
}
