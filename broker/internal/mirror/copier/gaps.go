package copier

import (
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// restPerAudit is how many times as long as an audit took the copying goes on before the next, however short delete.retention.ms is.
const restPerAudit = 4

// gapWatch looks out for a gap in the source that once held something which the copy needs: the
// tombstone of a key that it holds, or the marker of a transaction that is open in it.
//
// The source's cleaner keeps both for delete.retention.ms after it has removed what they end.
// So a gap is harmless unless the copy has been behind for longer, and then an audit comes first.
type gapWatch struct {
	// suspect says that the next gap needs an audit, whose outcome goes to audited.
	suspect *atomic.Bool
	audited chan []protocol.Batch
	// auditBegan is zero once batches have arrived after the audit.
	auditBegan time.Time
	// markers abort, in gaps that are yet to come, transactions whose own markers may be gone.
	markers []protocol.Batch

	// lastStable is the source's last stable offset. Every transaction that began below
	// decided has its marker below decidedBy, which is 0 once that has been checked.
	lastStable, decided, decidedBy int64
}

// noteArrival is told that the source has sent batches to append.
func (c *cursor) noteArrival() {
	g := &c.gaps
	compacted, deleteRetentionMs := c.replica.Compaction()
	// Nothing is at stake if all that the log holds is hidden, or is about to be.
	atStake := max(c.start, c.local.Start) < c.next
	var behind time.Duration
	c.ledger.update(func() {
		if !g.auditBegan.IsZero() {
			c.ledger.checkedAt, g.auditBegan = time.Now().Add(restPerAudit*time.Since(g.auditBegan)), time.Time{}
		} else if !atStake {
			c.ledger.checkedAt = time.Now()
		}
		behind = min(time.Since(c.ledger.checkedAt), time.Since(c.ledger.caughtUpAt))
	})
	g.suspect.Store(atStake && (g.suspect.Load() || compacted && behind.Milliseconds() > deleteRetentionMs))
}

// stopsAt reports whether something must be done before a batch can follow a log's end.
func (g *gapWatch) stopsAt(batch protocol.Batch, end int64) bool {
	return g.suspect.Load() && (batch.BaseOffset() > end || lacksRecords(batch)) || len(g.markers) > 0 && g.markers[0].BaseOffset() < batch.BaseOffset()
}

func (g *gapWatch) takeMarkersBelow(offset int64) (markers []byte) {
	for len(g.markers) > 0 && g.markers[0].BaseOffset() < offset {
		markers, g.markers = append(markers, g.markers[0]...), g.markers[1:]
	}
	return markers
}

// abortInDeleted ends the open transactions in offsets below limit that the source has deleted,
// perhaps with their markers. All their records so far are about to be hidden. If one goes
// on in the source, its later records begin another here, which its marker then ends.
func (c *cursor) abortInDeleted(limit int64) {
	c.gaps.markers = nil
	for i, open := range c.log.SourceTransactions() {
		if offset := c.next + int64(i); offset < limit {
			c.gaps.markers = append(c.gaps.markers, open.AbortMarker(offset))
		}
	}
}

// checkOpenTransactions stops a topic in which a transaction would otherwise stay open for
// good, and hide all later records from read_committed consumers.
func (c *cursor) checkOpenTransactions(part *kmsg.FetchResponseTopicPartition) error {
	g := &c.gaps
	// A broker reads its last stable offset after its high watermark, so only the next one is sure to cover it.
	if g.decidedBy == 0 && g.lastStable > max(g.decided, c.start) {
		g.decided, g.decidedBy = g.lastStable, max(c.highWatermark, g.lastStable)
	}
	if part != nil {
		g.lastStable = part.LastStableOffset
	}
	if g.decidedBy == 0 || c.next < g.decidedBy {
		return nil
	}
	g.decidedBy = 0
	if open := c.log.SourceTransactions(); len(open) > 0 && open[0].FirstOffset < g.decided {
		return c.stopf("has ended the transaction that producer %d began at offset %d, and removed its marker before that was copied", open[0].ProducerID, open[0].FirstOffset)
	}
	return nil
}
