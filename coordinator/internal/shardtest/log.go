// Package shardtest stands in for the broker in the coordinators' tests: a
// partition in memory that can lag, fail and change leader, and settings and
// metadata that a test edits. It is safe under testing/synctest.
package shardtest

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/protocol"
)

// Log implements shard.Log. Writes commit at once unless it is held.
type Log struct {
	mu                        sync.Mutex
	batches                   []protocol.Batch
	start, end, highWatermark int64
	held                      bool
	// changed is closed and replaced when the high watermark moves.
	changed   chan struct{}
	appendErr error
	// lands says that an append which fails is written all the same.
	lands   bool
	readErr error
	// gate, unless nil, holds up reads until it is closed.
	gate chan struct{}
}

// NewLog returns an empty log.
func NewLog() *Log { return &Log{changed: make(chan struct{})} }

// Bounds implements shard.Log.
func (l *Log) Bounds() (shard.Bounds, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return shard.Bounds{Start: l.start, HighWatermark: l.highWatermark, End: l.end}, nil
}

// Read implements shard.Log, a batch at a time.
func (l *Log) Read(_ context.Context, dst []byte, offset int64) ([]byte, error) {
	l.mu.Lock()
	gate := l.gate
	l.mu.Unlock()
	if gate != nil {
		<-gate
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.IndexFunc(l.batches, func(b protocol.Batch) bool { return b.LastOffset() >= offset }); i >= 0 {
		dst = append(dst, l.batches[i]...)
	}
	return dst, l.readErr
}

// Append implements shard.Log.
func (l *Log) Append(write shard.Append) (shard.Appended, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.appendErr != nil && !l.lands {
		return shard.Appended{}, l.appendErr
	}
	batch := protocol.Batch(bytes.Clone(write.Batch))
	batch.Place(l.end, 0)
	l.batches, l.end = append(l.batches, batch), batch.LastOffset()+1
	if !l.held {
		l.highWatermark = l.end
	}
	return shard.Appended{BaseOffset: batch.BaseOffset(), EndOffset: l.end, Committed: !l.held}, l.appendErr
}

// AwaitCommit implements shard.Log.
func (l *Log) AwaitCommit(ctx context.Context, appended shard.Appended) error {
	for {
		l.mu.Lock()
		committed, changed := l.highWatermark >= appended.EndOffset, l.changed
		l.mu.Unlock()
		if committed {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return kerr.RequestTimedOut
		}
	}
}

// DeleteBefore implements shard.Log.
func (l *Log) DeleteBefore(offset int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.start = max(l.start, offset)
	l.batches = slices.DeleteFunc(l.batches, func(b protocol.Batch) bool { return b.LastOffset() < offset })
	return nil
}

// Hold stops the high watermark, as a slow follower would.
func (l *Log) Hold() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held = true
}

// Release lets the high watermark catch up.
func (l *Log) Release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held, l.highWatermark = false, l.end
	close(l.changed)
	l.changed = make(chan struct{})
}

// FailAppends has appends fail with err until it is called with nil. If lands
// is set, they are written all the same.
func (l *Log) FailAppends(err error, lands bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.appendErr, l.lands = err, lands
}

// FailReads has reads fail with err until it is called with nil.
func (l *Log) FailReads(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.readErr = err
}

// StallReads holds up loading until the returned function is called.
func (l *Log) StallReads() (resume func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	gate := make(chan struct{})
	l.gate = gate
	return func() { close(gate) }
}

// Committed returns the log of a follower that has only what is committed.
func (l *Log) Committed() *Log {
	l.mu.Lock()
	defer l.mu.Unlock()
	follower := NewLog()
	follower.batches = slices.DeleteFunc(slices.Clone(l.batches), func(b protocol.Batch) bool { return b.LastOffset() >= l.highWatermark })
	follower.start, follower.end, follower.highWatermark = l.start, l.highWatermark, l.highWatermark
	return follower
}

// Write appends one record, as another broker might have.
func (l *Log) Write(key, value []byte) {
	var builder protocol.Builder
	builder.Add(protocol.Record{Key: key, Value: value})
	_, _ = l.Append(shard.Append{Batch: builder.Finish()}) // fails only on request
}

// Records returns every record but the markers.
func (l *Log) Records() (records []protocol.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, batch := range l.batches {
		reader := batch.Records()
		for r := reader.Next(); r != nil && !batch.IsControl(); r = reader.Next() {
			records = append(records, protocol.Record{Offset: r.Offset, Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value)})
		}
		_ = reader.Close() // the batch came from a Builder
	}
	return records
}

// Compacted returns a log with only the last record of each key, and no
// tombstones. It is for logs that hold no transactions.
func (l *Log) Compacted() *Log {
	records, last := l.Records(), map[string]int64{}
	for _, r := range records {
		last[string(r.Key)] = r.Offset
	}
	compacted := NewLog()
	for _, r := range records {
		if last[string(r.Key)] == r.Offset && r.Value != nil {
			compacted.Write(r.Key, r.Value)
		}
	}
	return compacted
}
