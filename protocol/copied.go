package protocol

import (
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
)

// maxCopiedOffset leaves a log more offsets than it can ever use.
const maxCopiedOffset = 1 << 62

// CheckCopied checks a batch from another cluster's log, whose CRC holds, for all that
// readers of a log rely on. It applies no topic's settings, and takes what compaction leaves.
func (b Batch) CheckCopied() error {
	base, last, count := b.BaseOffset(), b.LastOffset(), b.RecordCount()
	switch {
	case base < 0 || last < base || last >= maxCopiedOffset:
		return Errorf(kerr.InvalidRecord, "record batch has the offsets %d to %d", base, last)
	case count < 0 || int64(count) > last-base+1:
		return Errorf(kerr.InvalidRecord, "record batch counts %d records and spans %d offsets", count, last-base+1)
	case b.IsTransactional() && b.ProducerID() < 0:
		return Errorf(kerr.InvalidRecord, "a transaction's batch names no producer")
	case b.IsControl() && b.Codec() != Uncompressed:
		// A log decodes markers under its lock.
		return Errorf(kerr.InvalidRecord, "a control batch is compressed")
	}
	if _, _, err := b.Marker(); err != nil {
		return err
	}
	if b.Codec() != Uncompressed {
		slots := *codecSlots.Load()
		slots <- struct{}{}
		defer func() { <-slots }()
	}
	records := b.Skim()
	for {
		records.skipWholesome(wholesome{span: math.MaxUint64})
		record := records.Next()
		if record == nil {
			return records.Close()
		}
		if record.Offset < base || record.Offset > last {
			records.window.malformed("a record lies outside its batch's offsets")
		}
	}
}

// Filler returns a batch with no records that takes up one offset. It lets a log end
// where another does whose last records have been deleted or compacted away.
func Filler(offset int64) Batch {
	batch := new(Builder).Finish()
	batch.putInt32(atLastOffsetDelta, 0)
	batch.Place(offset, -1)
	return batch.seal()
}

// IsFiller reports whether [Filler] made the batch.
func (b Batch) IsFiller() bool {
	return b.RecordCount() == 0 && b.ProducerID() < 0 && b.MaxTimestamp() == noTimestamp
}
