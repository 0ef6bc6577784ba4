package coordinators

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/coordinator/txn"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// reconcile asks about each doubt and acts on the verdict, and returns those that
// remain. It asks twice before it ends one: a coordinator also knows nothing of a
// transaction that has just ended in the usual way.
func (r *Reconciler) reconcile(ctx context.Context, doubts []doubt) (left []doubt) {
	var orphans []doubt
	for i, verdict := range r.ask(ctx, doubts, false) {
		d := doubts[i]
		r.ifOpen(d, func(l *leadership, _ storage.OpenTransaction) {
			switch verdict.Outcome {
			case txn.Live:
				l.live[d.firstOffset] = true
			case txn.Orphaned, txn.Unknown:
				orphans = append(orphans, d)
			default:
				left = append(left, d)
			}
		})
	}
	var dated []doubt
	for _, d := range orphans {
		var err error
		if d.AfterMs, err = d.date(ctx); err != nil {
			left = append(left, d)
		} else {
			dated = append(dated, d)
		}
	}
	for i, verdict := range r.ask(ctx, dated, true) {
		d := dated[i]
		r.ifOpen(d, func(l *leadership, open storage.OpenTransaction) {
			if !r.end(ctx, l, open, verdict) {
				left = append(left, d)
			}
		})
	}
	return left
}

// ifOpen runs f under the leadership's lock, unless the transaction or the leader epoch has ended.
func (r *Reconciler) ifOpen(d doubt, f func(*leadership, storage.OpenTransaction)) {
	l, err := r.leaderships.lock(d.partition)
	if err != nil {
		return
	}
	defer l.mu.Unlock()
	if open, ok := l.log.OpenTransaction(d.Producer.ID); ok && open.FirstOffset == d.firstOffset && l.leaderEpoch == d.LeaderEpoch {
		f(l, open)
	}
}

// end appends the marker that a verdict calls for, and reports whether it has. There
// is no need to wait: should the marker be lost, the next leader asks again.
func (r *Reconciler) end(ctx context.Context, l *leadership, open storage.OpenTransaction, verdict txn.Verdict) bool {
	marker := protocol.Marker{ProducerID: open.ProducerID, ProducerEpoch: max(verdict.MarkerEpoch, open.ProducerEpoch), CoordinatorEpoch: max(open.CoordinatorEpoch, 0)}
	kind, reason := events.TransactionAborted, "its coordinator has no commit of it"
	switch verdict.Outcome {
	case txn.Commit:
		marker.Commit, kind, reason = true, events.TransactionCommitted, "this log had lost its marker"
	case txn.Abort, txn.Unknown:
	default:
		return false
	}
	if _, err := r.appendMarker(ctx, l, txn.Markers{Marker: marker}, marker.Batch(time.Now().UnixMilli())); err != nil {
		return false
	}
	name := l.partition.ID().TopicPartition
	r.options.Events.Record(events.Event{Kind: kind, Resource: "topic:" + name.Topic, Details: events.Details{
		"partition": fmt.Sprint(name.Partition), "producer": fmt.Sprint(open.ProducerID), "offset": fmt.Sprint(open.FirstOffset), "reason": reason,
	}})
	return true
}

// maxMarkerSearchBytes bounds the search for a producer's last marker.
const maxMarkerSearchBytes = 64 << 20

// date returns the timestamp of the producer's last marker before the transaction,
// or of the transaction's first batch if the log has none. If the search would take
// too long it returns a time after every commit.
func (d doubt) date(ctx context.Context) (int64, error) {
	log := partitionLog{d.partition, d.LeaderEpoch}
	bounds, err := log.Bounds()
	if err != nil {
		return 0, err
	}
	var buffer []byte
	firstMs, markerMs, budget := int64(math.MaxInt64), int64(-1), maxMarkerSearchBytes
	// A log is read forwards, so this goes back through stretches of doubling length.
	for end, length := d.firstOffset+1, int64(1); end > bounds.Start; end, length = end-length, 2*length {
		for offset := max(end-length, bounds.Start); offset < end; {
			if buffer, err = log.Read(ctx, buffer[:0], offset); err != nil {
				return 0, err
			}
			if budget -= len(buffer); budget < 0 || len(buffer) == 0 {
				return math.MaxInt64, nil
			}
			for rest := buffer; len(rest) > 0 && offset < end; {
				var batch protocol.Batch
				if batch, rest, err = protocol.NextBatch(rest); err != nil {
					return 0, err
				}
				if offset = batch.LastOffset() + 1; batch.BaseOffset() == d.firstOffset {
					firstMs = batch.MaxTimestamp()
				} else if offset <= end && batch.IsControl() && batch.ProducerID() == d.Producer.ID {
					markerMs = batch.MaxTimestamp()
				}
			}
		}
		if markerMs >= 0 {
			return markerMs, nil
		}
		if !d.hadMarker {
			break
		}
	}
	return firstMs, nil
}
