package segment

import (
	"context"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/klamm/klamm/storage/internal/format"
)

// Abort is an entry of a transaction index.
type Abort struct {
	ProducerID, FirstOffset, LastOffset int64
	// LastStableOffset is where the earliest transaction still open at the marker
	// began. No later entry can begin before it, which lets a search stop.
	LastStableOffset int64
}

// DecodeAbort reads one whole entry.
func DecodeAbort(entry []byte) Abort {
	return Abort{format.Int64At(entry, 2), format.Int64At(entry, 10), format.Int64At(entry, 18), format.Int64At(entry, 26)}
}

// IndexAbort adds an entry for the abort marker that the segment ends with.
func (s *Segment) IndexAbort(abort Abort) {
	aborts := &s.indexes[AbortIndex]
	aborts.pending = kbin.AppendInt16(aborts.pending, 0)
	for _, field := range [...]int64{abort.ProducerID, abort.FirstOffset, abort.LastOffset, abort.LastStableOffset} {
		aborts.pending = kbin.AppendInt64(aborts.pending, field)
	}
	s.LastAbortOffset = abort.LastOffset
}

// EachAbort visits the segment's entries whose transactions touch the offsets from
// from up to to. It reports whether no later segment can have one.
func (s *Segment) EachAbort(ctx context.Context, from, to int64, visit func(Abort)) (complete bool, err error) {
	aborts := &s.indexes[AbortIndex]
	first, err := aborts.search(ctx, nil, func(entry []byte) bool { return DecodeAbort(entry).LastOffset < from })
	if err != nil {
		return false, err
	}
	err = aborts.each(ctx, first, func(entry []byte) bool {
		abort := DecodeAbort(entry)
		if abort.FirstOffset < to {
			visit(abort)
		}
		complete = abort.LastStableOffset >= to
		return !complete
	})
	return complete, err
}
