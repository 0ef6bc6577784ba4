package copier

import (
	"bytes"
	"fmt"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// checkContinuity takes an answer in the phases comparing and probing. Once it is sure that
// the source continues the copy, it moves on to copying, and returns the batches that are new.
func (c *cursor) checkContinuity(batches protocol.Batch, onlyGapLeft bool) (protocol.Batch, error) {
	switch {
	case c.phase == probing:
		c.phase, c.passedOver = comparing, 0
		return nil, nil
	case len(batches) == 0 && !onlyGapLeft:
		if c.highWatermark < c.next {
			c.phase = probing
			c.ledger.noteTrouble(fmt.Errorf("the source's high watermark, %d, is still below the end of the copy, %d", c.highWatermark, c.next))
		}
		return nil, nil
	case len(batches) > 0 && batches.BaseOffset() < c.next: // or else compaction has removed the batch there
		theirs := batches[:batches.Size()]
		if err := c.compare(theirs); err != nil {
			return nil, err
		}
		c.lastEpoch, batches = c.epochOf(theirs), batches[len(theirs):]
	}
	c.phase = copying
	return batches, nil
}

// takeStart goes on after OFFSET_OUT_OF_RANGE, with the start of the source's log.
func (c *cursor) takeStart(start int64) error {
	switch {
	case start > c.refused:
		// The last batch is gone with the rest, so there is none to compare.
		c.start, c.phase = start, copying
		return nil
	case c.next == 0:
		return fmt.Errorf("the source has no offset %d", c.refused)
	}
	return c.stopf("no longer reaches offset %d, up to which it had been copied: it was truncated, or created again", c.next)
}

// compare checks the source's batch at the copy's last offset against the one here.
func (c *cursor) compare(theirs protocol.Batch) error {
	if err := c.check(theirs); err != nil {
		return err
	}
	ours, err := c.readLocal(c.next-1, 0)
	if err != nil {
		return err
	}
	if theirs.LastOffset() != c.next-1 || len(ours) > 0 && !ours.IsFiller() && !sameBatch(ours, theirs) {
		return c.stopf("holds other records at offset %d than were copied from there: it was truncated, or created again", c.next-1)
	}
	return nil
}

// readLocal returns at least one batch from an offset on, if the log here has any.
func (c *cursor) readLocal(offset int64, maxBytes int) (protocol.Batch, error) {
	read, err := c.log.Read(c.ctx, storage.Read{Offset: offset, Bound: storage.ToEnd, MaxBytes: maxBytes, MinOneBatch: true, Check: true})
	if err != nil || read.Records == nil {
		return nil, err
	}
	defer read.Records.Release()
	return read.Records.AppendTo(nil)
}

// sameBatch reports whether two batches began as one. Compaction keeps a batch's offsets and its
// producer, but on each side may have dropped other records, or added a time for their deletion.
func sameBatch(a, b protocol.Batch) bool {
	switch {
	case a.BaseOffset() != b.BaseOffset() || a.LastOffset() != b.LastOffset():
		return false
	case a.CRC() == b.CRC():
		return true
	case !showsCompaction(a) && !showsCompaction(b):
		return false
	case a.ProducerID() != b.ProducerID() || a.ProducerEpoch() != b.ProducerEpoch() || a.BaseSequence() != b.BaseSequence() || a.IsControl() != b.IsControl():
		return false
	}
	left, right := a.Keys(), b.Keys()
	defer left.Close()
	defer right.Close()
	for x, y := left.Next(), right.Next(); x != nil && y != nil; {
		switch {
		case x.Offset < y.Offset:
			x = left.Next()
		case x.Offset > y.Offset:
			y = right.Next()
		case x.Timestamp != y.Timestamp || !bytes.Equal(x.Key, y.Key) || (x.Value == nil) != (y.Value == nil):
			return false
		default:
			x, y = left.Next(), right.Next()
		}
	}
	return true
}

func showsCompaction(batch protocol.Batch) bool {
	_, stamped := batch.DeleteHorizon()
	return stamped || lacksRecords(batch)
}

func lacksRecords(batch protocol.Batch) bool {
	return int64(batch.RecordCount()) <= batch.LastOffset()-batch.BaseOffset()
}
