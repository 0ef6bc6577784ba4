package producers

import (
	"math"
	"slices"
	"time"

	"github.com/klamm/klamm/protocol"
)

// rememberedBatches is how many batches a producer may have in flight, and so
// how many it may send again.
const rememberedBatches = 5

// Producer is what a log remembers of one producer id.
type Producer struct {
	Epoch            int16
	CoordinatorEpoch int32
	// LastTimestamp is that of its latest records, which the producer chose.
	LastTimestamp int64
	// lastWriteMs is when this broker stored its latest batch or, where that is not
	// known, the latest time at which it can have. It decides expiry.
	lastWriteMs int64
	// TransactionStart is the first offset of the open transaction, or -1.
	TransactionStart int64
	// Promoted says that it wrote at or above [protocol.PromotedEpoch].
	Promoted bool
	// Batches holds the latest ones of this epoch, oldest first.
	Batches []BatchMetadata
}

// BatchMetadata is what it takes to recognise a batch that is sent again, and to answer it.
type BatchMetadata struct {
	LastSequence, OffsetDelta int32
	LastOffset, Timestamp     int64
}

// FirstSequence returns the sequence number of the batch's first record.
func (b BatchMetadata) FirstSequence() int32 { return (b.LastSequence - b.OffsetDelta) & math.MaxInt32 }

// InTransaction reports whether the producer has a transaction open in this log.
func (p *Producer) InTransaction() bool { return p.TransactionStart >= 0 }

// LastSequence returns the sequence number of its last record in this epoch, or -1.
func (p *Producer) LastSequence() int32 {
	if len(p.Batches) == 0 {
		return -1
	}
	return p.Batches[len(p.Batches)-1].LastSequence
}

func (p *Producer) enterEpoch(epoch int16) {
	if epoch != p.Epoch {
		p.Epoch, p.Batches = epoch, p.Batches[:0]
	}
}

func (p *Producer) remember(batch BatchMetadata) {
	if len(p.Batches) == rememberedBatches {
		p.Batches = slices.Delete(p.Batches, 0, 1)
	}
	p.Batches = append(p.Batches, batch)
}

func (p *Producer) wrote(batch protocol.Batch) {
	p.enterEpoch(batch.ProducerEpoch())
	p.LastTimestamp = batch.MaxTimestamp()
	p.remember(BatchMetadata{
		LastSequence: batch.LastSequence(), OffsetDelta: int32(batch.LastOffset() - batch.BaseOffset()),
		LastOffset: batch.LastOffset(), Timestamp: batch.MaxTimestamp(),
	})
}

func (p *Producer) ended(marker protocol.Marker, timestamp int64) {
	p.enterEpoch(marker.ProducerEpoch)
	p.CoordinatorEpoch, p.LastTimestamp, p.TransactionStart = marker.CoordinatorEpoch, timestamp, -1
}

// Table holds a log's producers by id.
type Table map[int64]*Producer

func (ps *Table) obtain(id int64) *Producer {
	p := (*ps)[id]
	if p == nil {
		if *ps == nil {
			*ps = Table{}
		}
		p = &Producer{Epoch: -1, CoordinatorEpoch: -1, LastTimestamp: -1, TransactionStart: -1}
		(*ps)[id] = p
	}
	return p
}

// AssumedWriteMs stands in for a time of writing that was not stored. It is the
// time on the file, or the broker's if a file server's clock is ahead. It is never
// before the records' timestamp, by which whoever wrote the file may have counted.
func AssumedWriteMs(modified time.Time, timestamp int64) int64 {
	return max(min(modified.UnixMilli(), time.Now().UnixMilli()), timestamp)
}
