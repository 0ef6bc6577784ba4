package sharefetch

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/sharefetch/delivery"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// A member asks for a number of records and the log is read by bytes, so reads
// start small and grow.
const firstReadBytes, maxReadBytes = 32 << 10, 1 << 20

// reading is what one fetch may take from one partition.
type reading struct {
	delivery.Ask
	limits   delivery.Limits
	bound    storage.Bound
	maxBytes int
	// minOneBatch lets the first batch exceed maxBytes.
	minOneBatch bool
}

// haul is what it took.
type haul struct {
	// batches are those of which a record was acquired.
	batches []byte
	grants  []delivery.Grant
	records int64
}

// read locates the batches from an offset on. If those have been deleted, it
// returns nothing but the offsets.
func (t *term) read(ctx context.Context, read storage.Read) (storage.Fetched, error) {
	fetched, err := t.replica.Read(ctx, t.leaderEpoch, read)
	switch {
	case errors.Is(err, kerr.OffsetOutOfRange): // beyond the end, an operator has had the group start in the future
		return fetched, nil
	case errors.Is(err, kerr.FencedLeaderEpoch):
		return fetched, kerr.NotLeaderForPartition
	}
	return fetched, err
}

// hasBytes returns about how many bytes a fetch could take, up to a little beyond enough.
func (p *partition) hasBytes(ctx context.Context, r reading, enough int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.current()
	if t == nil {
		return enough
	}
	offset, ok := t.Next(r.limits)
	if !ok {
		return 0
	}
	fetched, err := t.read(ctx, storage.Read{Offset: offset, Bound: r.bound, MaxBytes: enough, MinOneBatch: true})
	defer fetched.Records.Release()
	switch {
	case err != nil || fetched.More || offset < fetched.Offsets.Start:
		return enough
	case fetched.Records == nil:
		return 0
	}
	return fetched.Records.Len()
}

// acquire takes records for a member. Without a term it takes nothing, and
// whatever ended the term wakes the fetch.
func (p *partition) acquire(ctx context.Context, r reading) (h haul, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.current()
	if t == nil {
		return h, nil
	}
	start := t.Start()
	for {
		claim := t.Claim(r.Ask, r.limits, time.Now())
		var logStart int64
		h.batches, logStart, err = t.fill(ctx, claim, r)
		if h.grants, h.records = claim.Finish(); h.records > 0 {
			p.armExpiry()
			err = nil // the member must learn what it holds, and will meet the error again
		}
		if err != nil || h.records > 0 || logStart <= t.Start() {
			break
		}
		t.SkipTo(logStart)
	}
	p.postDeadLetters()
	if t.Start() > start { // past what no member will acknowledge
		p.wake()
		p.service.spawn(func() { p.takeBack(func(*delivery.Window, delivery.Limits) {}) })
	}
	return h, err
}

// fill offers a claim the log's batches, and returns those that it took from.
func (t *term) fill(ctx context.Context, claim *delivery.Claim, r reading) (batches []byte, logStart int64, err error) {
	for size := firstReadBytes; ; size = min(4*size, maxReadBytes) {
		offset, wanted := claim.Next()
		// Records that no member can read would use up their deliveries, and be given up.
		read := storage.Read{Offset: offset, Bound: r.bound, MaxBytes: min(size, r.maxBytes-len(batches)), MinOneBatch: true, Check: true}
		if !wanted || read.MaxBytes <= 0 {
			if len(batches) > 0 {
				return batches, logStart, nil
			}
			// A full window must still learn that the records which fill it are gone.
			read = storage.Read{Offset: -1}
		}
		fetched, err := t.read(ctx, read)
		if logStart = fetched.Offsets.Start; err != nil || fetched.Records == nil {
			return batches, logStart, err
		}
		kept := len(batches)
		batches, err = fetched.Records.AppendTo(batches)
		fetched.Records.Release()
		for rest := batches[kept:]; err == nil && len(rest) > 0; {
			var batch protocol.Batch
			if batch, rest, err = protocol.NextBatch(rest); err != nil {
				break
			}
			if kept+len(batch) > r.maxBytes && (kept > 0 || !r.minOneBatch) {
				return batches[:kept], logStart, nil
			}
			if claim.Offer(batch.BaseOffset(), batch.LastOffset(), isAborted(batch, fetched.Aborted)) {
				kept += copy(batches[kept:], batch)
			}
		}
		if batches = batches[:kept]; err != nil || !fetched.More {
			return batches, logStart, err
		}
	}
}

// isAborted reports whether a batch holds records of an aborted transaction.
// Its marker is delivered like any other, and members acknowledge it as a gap.
func isAborted(batch protocol.Batch, aborted []storage.AbortedTransaction) bool {
	return batch.IsTransactional() && !batch.IsControl() && slices.ContainsFunc(aborted, func(a storage.AbortedTransaction) bool {
		return a.ProducerID == batch.ProducerID() && a.FirstOffset <= batch.LastOffset() && batch.BaseOffset() <= a.LastOffset
	})
}
