package copier

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// maxAuditedKeys keeps an audit to about 100 MB.
const maxAuditedKeys = 3_000_000

// audit reads both logs once, to find what the source's cleaner has removed and the copy needs.
type audit struct {
	*cursor
	// from and to bound the copy.
	from, to int64
	seed     maphash.Seed
	// keys holds, by hash, the latest committed record of each key that the source has not yet shown.
	keys map[uint64]keyState
	// open holds the open transactions, by producer id, of which the source has not yet shown a batch.
	open map[int64]storage.OpenTransaction
	// free holds offsets after the copy's end that no batch of the source takes up.
	free    []int64
	markers []protocol.Batch
}

// keyState is a record's offset, and in its lowest bit whether it is a tombstone.
type keyState int64

func (s keyState) offset() int64   { return int64(s >> 1) }
func (s keyState) tombstone() bool { return s&1 != 0 }

// beginAudit leaves the cursor out of the fetches until the audit is over.
func (c *cursor) beginAudit() {
	a := &audit{cursor: c, from: max(c.start, c.local.Start), to: c.next, seed: maphash.MakeSeed()}
	audited := make(chan []protocol.Batch, 1)
	c.phase, c.passedOver, c.gaps.audited = auditing, 0, audited
	c.link.tasks.Go(func() {
		select {
		case c.link.auditing <- struct{}{}:
			defer func() { <-c.link.auditing }()
		case <-c.ctx.Done():
			return
		}
		if err := a.run(); err != nil {
			c.fail(err)
		} else {
			audited <- a.markers
		}
	})
}

func (c *cursor) collectAudit() {
	select {
	case c.gaps.markers = <-c.gaps.audited:
		c.phase = copying
		c.gaps.suspect.Store(false)
	default:
	}
}

func (a *audit) run() error {
	a.link.logger.Info().Stringer("partition", a.TopicPartition).
		Msg("the source has compacted records that were not yet copied; checking that no tombstone or marker was among them")
	a.keys, a.open = map[uint64]keyState{}, map[int64]storage.OpenTransaction{}
	for _, open := range a.log.SourceTransactions() {
		a.open[open.ProducerID] = open
	}
	if err := a.readCopy(); err != nil {
		return err
	}
	maps.DeleteFunc(a.keys, func(_ uint64, state keyState) bool { return state.tombstone() })
	start, err := a.readSource()
	if err != nil {
		return err
	}
	for _, state := range a.keys {
		if state.offset() >= start { // or else retention has taken it
			return a.stopf("has deleted the key of the record at offset %d, and removed the tombstone before that was copied: the mirror was away for longer than delete.retention.ms", state.offset())
		}
	}
	for _, open := range slices.SortedFunc(maps.Values(a.open), func(x, y storage.OpenTransaction) int { return cmp.Compare(x.FirstOffset, y.FirstOffset) }) {
		if err := a.abort(open); err != nil {
			return err
		}
	}
	return nil
}

func (a *audit) readCopy() error {
	type write struct {
		key   uint64
		state keyState
	}
	pending, waiting := map[int64][]write{}, 0
	commit := func(w write) { a.keys[w.key] = max(a.keys[w.key], w.state) }
	for offset := a.from; offset < a.to; {
		batches, err := a.readLocal(offset, partitionMaxBytes)
		if err != nil || len(batches) == 0 {
			return err
		}
		for ; len(batches) > 0; batches = batches[batches.Size():] {
			batch, id := batches[:batches.Size()], batches.ProducerID()
			offset = batch.LastOffset() + 1
			if marker, ok, _ := batch.Marker(); ok { // which was checked when it was copied
				for i := 0; marker.Commit && i < len(pending[id]); i++ {
					commit(pending[id][i])
				}
				waiting -= len(pending[id])
				delete(pending, id)
			}
			err := a.eachKey(batch, func(key uint64, state keyState) {
				switch {
				case len(a.keys)+waiting > maxAuditedKeys:
				case batch.IsTransactional():
					pending[id], waiting = append(pending[id], write{key, state}), waiting+1
				default:
					commit(write{key, state})
				}
			})
			if len(a.keys)+waiting > maxAuditedKeys {
				err = a.stopf("may have removed tombstones before they were copied, since the mirror was away for longer than delete.retention.ms; with more than %d keys, that cannot be checked", maxAuditedKeys)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// readSource reads until all is accounted for or the source's log ends, and returns where that starts.
func (a *audit) readSource() (start int64, err error) {
	client, err := a.link.open() // the link's own would have each fetch wait behind a long poll
	if err != nil {
		return 0, err
	}
	defer client.Close()
	for offset, end := a.from, int64(math.MaxInt64); offset < end && len(a.keys)+len(a.open) > 0; {
		part, err := fetchAlone(a.ctx, client.Broker(int(a.route.leader)), a.cursor, position{offset, -1})
		if err == nil && part.ErrorCode != 0 {
			err = fmt.Errorf("the source refuses a fetch: %w", kerr.ErrorForCode(part.ErrorCode))
		}
		if err != nil {
			return 0, err
		}
		start, end = part.LogStartOffset, part.HighWatermark
		batches, err := a.wholeBatches(part.RecordBatches, offset)
		if err != nil || len(batches) == 0 {
			return start, err
		}
		for ; len(batches) > 0; batches = batches[batches.Size():] {
			batch := batches[:batches.Size()]
			if err := a.takeFromSource(batch, offset); err != nil {
				return 0, err
			}
			offset = max(offset, batch.LastOffset()+1)
		}
	}
	return start, nil
}

// takeFromSource takes the next batch, given where the one before it ends.
func (a *audit) takeFromSource(batch protocol.Batch, after int64) error {
	if err := a.check(batch); err != nil {
		return err
	}
	for offset := max(after, a.to); offset < batch.BaseOffset() && len(a.free) < len(a.open); offset++ {
		a.free = append(a.free, offset)
	}
	if open, ok := a.open[batch.ProducerID()]; ok && batch.LastOffset() >= open.FirstOffset {
		// The cleaner keeps a marker for as long as any batch of its transaction. With no gap
		// before this batch nothing is missing, and an abort is right whichever transaction it ends.
		marker, isMarker, _ := batch.Marker()
		if noGap := len(a.free)+len(a.markers) == 0; !noGap && (!isMarker || marker.Commit) {
			if err := a.abort(open); err != nil {
				return err
			}
		}
		delete(a.open, open.ProducerID)
	}
	return a.eachKey(batch, func(key uint64, state keyState) {
		if ours, ok := a.keys[key]; ok && state.offset() >= ours.offset() {
			delete(a.keys, key)
		}
	})
}

// abort plans a marker for a transaction of which the source has removed all that was copied.
// Those records were aborted or have been superseded, so no reader is to see them either way.
func (a *audit) abort(open storage.OpenTransaction) error {
	if len(a.free) == 0 {
		return a.stopf("has compacted away the transaction that producer %d began at offset %d before its marker was copied", open.ProducerID, open.FirstOffset)
	}
	a.markers, a.free = append(a.markers, open.AbortMarker(a.free[0])), a.free[1:]
	return nil
}

func (a *audit) eachKey(batch protocol.Batch, visit func(key uint64, state keyState)) error {
	if batch.IsControl() {
		return nil
	}
	records := batch.Keys()
	for record := records.Next(); record != nil; record = records.Next() {
		state := keyState(record.Offset << 1)
		if record.Value == nil {
			state |= 1
		}
		if record.Key != nil && record.Offset >= a.from {
			visit(maphash.Bytes(a.seed, record.Key), state)
		}
	}
	return records.Close()
}
