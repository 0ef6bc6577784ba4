package copier

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// bytesPerKey is what an audit's map takes for a key just after it has grown.
const bytesPerKey = 40

// audit reads both logs, to find what the source's cleaner has removed and the copy needs.
type audit struct {
	*cursor
	// from and to bound the copy.
	from, to int64
	seed     maphash.Seed
	// A pass is for the keys whose hashes lie from firstHash to lastHash, and holds at most maxKeys.
	firstHash, lastHash uint64
	maxKeys             int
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
	c.phase, c.passedOver, c.gaps.audited, c.gaps.auditBegan = auditing, 0, audited, time.Now()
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
	a.open, a.maxKeys = map[int64]storage.OpenTransaction{}, int(a.link.options.AuditBytes()/bytesPerKey)
	for _, open := range a.log.SourceTransactions() {
		a.open[open.ProducerID] = open
	}
	for a.lastHash = math.MaxUint64; ; {
		if err := a.pass(); err != nil || a.lastHash == math.MaxUint64 {
			return err
		}
		next := a.lastHash + 1
		a.firstHash, a.lastHash = next, next+min(a.lastHash-a.firstHash, math.MaxUint64-next)
	}
}

// pass checks the keys of a range of hashes, which it narrows until they fit. The first settles the open transactions too.
func (a *audit) pass() error {
	a.keys = map[uint64]keyState{}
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
			return a.stopf("has deleted the key of the record at offset %d, and removed the tombstone before that was copied: the mirror was behind for longer than delete.retention.ms", state.offset())
		}
	}
	for _, open := range slices.SortedFunc(maps.Values(a.open), func(x, y storage.OpenTransaction) int { return cmp.Compare(x.FirstOffset, y.FirstOffset) }) {
		if err := a.abort(open); err != nil {
			return err
		}
	}
	clear(a.open)
	return nil
}

func (a *audit) readCopy() error {
	// pending holds, by producer id, the keys of open transactions, and waiting counts them.
	pending, waiting := map[int64]map[uint64]keyState{}, 0
	beyond := func(key uint64, _ keyState) bool { return key > a.lastHash }
	halve := func() {
		a.lastHash, waiting = a.firstHash+(a.lastHash-a.firstHash)/2, 0
		maps.DeleteFunc(a.keys, beyond)
		for _, keys := range pending {
			maps.DeleteFunc(keys, beyond)
			waiting += len(keys)
		}
	}
	for offset := a.from; offset < a.to; {
		batches, err := a.readLocal(offset, partitionMaxBytes)
		if err != nil || len(batches) == 0 {
			return err
		}
		for ; len(batches) > 0; batches = batches[batches.Size():] {
			batch, id := batches[:batches.Size()], batches.ProducerID()
			offset = batch.LastOffset() + 1
			if marker, ok, _ := batch.Marker(); ok { // which was checked when it was copied
				for key, state := range pending[id] {
					if marker.Commit {
						a.keys[key] = max(a.keys[key], state)
					}
				}
				waiting -= len(pending[id])
				delete(pending, id)
			}
			err := a.eachKey(batch, func(key uint64, state keyState) {
				if !batch.IsTransactional() {
					a.keys[key] = state
				} else if keys := pending[id]; keys == nil {
					pending[id], waiting = map[uint64]keyState{key: state}, waiting+1
				} else {
					before := len(keys)
					keys[key] = state
					waiting += len(keys) - before
				}
				// Every transaction may have written the same key, which no halving would help.
				if len(a.keys)+waiting > a.maxKeys+len(pending) {
					halve()
				}
			})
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
		if key := maphash.Bytes(a.seed, record.Key); record.Key != nil && record.Offset >= a.from && a.firstHash <= key && key <= a.lastHash {
			visit(key, state)
		}
	}
	return records.Close()
}
