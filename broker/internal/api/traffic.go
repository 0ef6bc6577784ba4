package api

import (
	"iter"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Traffic counts what a handler has served.
type Traffic struct {
	requests [kmsg.MaxKey + 1]atomic.Int64
	// ProducedBytes counts whole Produce requests; the others count the records in Fetch replies.
	ProducedBytes, ConsumedBytes, ReplicatedBytes atomic.Int64
}

// count leaves out Klamm's own APIs, whose keys lie beyond the table.
func (t *Traffic) count(key kmsg.Key) {
	if int(key) < len(t.requests) {
		t.requests[key].Add(1)
	}
}

func (t *Traffic) countFetched(bytes int, byFollower bool) {
	if byFollower {
		t.ReplicatedBytes.Add(int64(bytes))
	} else {
		t.ConsumedBytes.Add(int64(bytes))
	}
}

// Requests yields the name of every API in the table, and how often it was called.
func (t *Traffic) Requests() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for _, r := range table {
			if r != nil && !yield(r.name(), t.requests[r.key].Load()) {
				return
			}
		}
	}
}
