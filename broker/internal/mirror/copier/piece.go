package copier

import (
	"fmt"
	"slices"

	"github.com/klamm/klamm/broker/internal/budget"
	"github.com/klamm/klamm/protocol"
)

// piece is batches that are yet to be checked and written.
type piece struct {
	cursor  *cursor
	batches []byte
	// from is where the log must end, and missed how many offsets after that the source has deleted.
	from, missed int64
}

// cut returns as many of the source's batches as can follow the log's end now, and moves the cursor past them.
func (c *cursor) cut(batches protocol.Batch) (piece, error) {
	next := piece{cursor: c, from: c.next}
	if batches.BaseOffset() < c.next {
		return piece{}, c.stopf("has a batch from offset %d on, where the copy has others up to %d: it was truncated, or created again", batches.BaseOffset(), c.next)
	}
	if c.start > c.next && c.next > 0 {
		if next.missed = c.start - c.next; !batches.IsFiller() {
			next.missed = min(next.missed, batches.BaseOffset()-c.next) // a log can start inside a batch
		}
		c.abortInDeleted(batches.BaseOffset())
	}
	c.noteArrival()
	markers := c.gaps.takeMarkersBelow(batches.BaseOffset())

	rest, end := batches, c.next
	for len(rest) > 0 && rest.BaseOffset() >= end && !c.gaps.stopsAt(rest, end) {
		end, c.lastEpoch = rest.LastOffset()+1, c.epochOf(rest)
		rest = rest[rest.Size():]
	}
	if len(rest) == len(batches) {
		c.beginAudit()
		return piece{}, nil
	}
	if next.batches = batches[:len(batches)-len(rest)]; len(markers) > 0 {
		next.batches = slices.Concat(markers, next.batches)
	}
	c.next, c.window = end, c.window+len(next.batches)
	return next, nil
}

// check is for every batch of the source, before anything reads its records. One that has
// a wrong CRC may come sound from another replica, but one that is malformed never will.
func (c *cursor) check(batch protocol.Batch) error {
	if err := batch.CheckCRC(); err != nil {
		return fmt.Errorf("the source sent a damaged batch for offset %d: %s", batch.BaseOffset(), err.Error())
	}
	if err := batch.CheckCopied(); err != nil {
		return c.stopf("has a batch at offset %d that cannot be read: %v", batch.BaseOffset(), err)
	}
	return nil
}

// write appends the batches up to the first that is unsound. held counts them in the budget.
func (p piece) write(held *budget.Share) (unsound error) {
	c := p.cursor
	rest, sourceEpoch, end, heldBytes := protocol.Batch(p.batches), int32(-1), p.from, held.Bytes()
	for len(rest) > 0 {
		batch := rest[:rest.Size()]
		if extra := batch.HeldBytes(); heldBytes+extra > held.Bytes() {
			held.Set(heldBytes + extra)
		}
		if unsound = c.check(batch); unsound != nil {
			break
		}
		rest, sourceEpoch, end = rest[len(batch):], c.epochOf(batch), batch.LastOffset()+1
	}
	held.Set(heldBytes)
	if len(rest) == len(p.batches) {
		return unsound
	}
	if err := c.replica.Copy(c.leaderEpoch, p.from, p.batches[:len(p.batches)-len(rest)]); err != nil {
		return err
	}
	c.ledger.update(func() {
		c.ledger.sourceEpoch, c.ledger.sourceEpochEnd, c.ledger.trouble = sourceEpoch, end, ""
		c.ledger.missed += p.missed
	})
	if p.missed > 0 {
		c.link.logger.Warn().Stringer("partition", c.TopicPartition).Int64("from_offset", p.from).Int64("to_offset", p.from+p.missed).
			Msg("the source deleted records before they were copied; the copy now starts where the source does")
	}
	return unsound
}
