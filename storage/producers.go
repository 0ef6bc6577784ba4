package storage

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/klamm/klamm/protocol"
)

// rememberedBatches is how many batches a producer may have in flight, and so
// how many it may send again.
const rememberedBatches = 5

// producer is what a log remembers of one producer id.
type producer struct {
	epoch            int16
	coordinatorEpoch int32
	// lastTimestamp is that of its latest records, which the producer chose.
	lastTimestamp int64
	// lastWriteMs is when this broker stored its latest batch or, where that is not
	// known, the latest time at which it can have. It decides expiry.
	lastWriteMs int64
	// transactionStart is the first offset of the open transaction, or -1.
	transactionStart int64
	// batches holds the latest ones of this epoch, oldest first.
	batches []writtenBatch
}

type writtenBatch struct {
	lastSequence, offsetDelta int32
	lastOffset, timestamp     int64
}

func (b writtenBatch) firstSequence() int32 { return (b.lastSequence - b.offsetDelta) & math.MaxInt32 }

func (p *producer) inTransaction() bool { return p.transactionStart >= 0 }

func (p *producer) lastSequence() int32 {
	if len(p.batches) == 0 {
		return -1
	}
	return p.batches[len(p.batches)-1].lastSequence
}

func (p *producer) enterEpoch(epoch int16) {
	if epoch != p.epoch {
		p.epoch, p.batches = epoch, p.batches[:0]
	}
}

func (p *producer) remember(batch writtenBatch) {
	if len(p.batches) == rememberedBatches {
		p.batches = slices.Delete(p.batches, 0, 1)
	}
	p.batches = append(p.batches, batch)
}

func (p *producer) wrote(batch protocol.Batch) {
	p.enterEpoch(batch.ProducerEpoch())
	p.lastTimestamp = batch.MaxTimestamp()
	p.remember(writtenBatch{
		lastSequence: batch.LastSequence(), offsetDelta: int32(batch.LastOffset() - batch.BaseOffset()),
		lastOffset: batch.LastOffset(), timestamp: batch.MaxTimestamp(),
	})
}

func (p *producer) ended(marker protocol.Marker, timestamp int64) {
	p.enterEpoch(marker.ProducerEpoch)
	p.coordinatorEpoch, p.lastTimestamp, p.transactionStart = marker.CoordinatorEpoch, timestamp, -1
}

// producers holds a log's producers by id.
type producers map[int64]*producer

func (ps *producers) obtain(id int64) *producer {
	p := (*ps)[id]
	if p == nil {
		if *ps == nil {
			*ps = producers{}
		}
		p = &producer{epoch: -1, coordinatorEpoch: -1, lastTimestamp: -1, transactionStart: -1}
		(*ps)[id] = p
	}
	return p
}

// expire forgets the producers that have not written since a time. One with an
// open transaction stays, or nothing could ever end it.
func (ps producers) expire(since time.Time) {
	maps.DeleteFunc(ps, func(_ int64, p *producer) bool {
		return !p.inTransaction() && p.lastWriteMs <= since.UnixMilli()
	})
}

// assumedWriteMs stands in for a time of writing that was not stored. It is the
// time on the file, or the broker's if a file server's clock is ahead. It is never
// before the records' timestamp, by which whoever wrote the file may have counted.
func assumedWriteMs(modified time.Time, timestamp int64) int64 {
	return max(min(modified.UnixMilli(), time.Now().UnixMilli()), timestamp)
}

func (l *Log) expireProducers(since time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.producers.expire(since)
	maps.DeleteFunc(l.verifications, func(_ int64, v *verification) bool { return !v.begun.After(since) })
}

// ProducerState is what a log remembers of one producer. LastSequence,
// CoordinatorEpoch and TransactionStartOffset are -1 where there is none.
type ProducerState struct {
	ID                                    int64
	Epoch                                 int16
	LastSequence, CoordinatorEpoch        int32
	LastTimestamp, TransactionStartOffset int64
}

// Producers returns the producers that the log remembers, in order of id.
func (l *Log) Producers() []ProducerState {
	l.mu.Lock()
	states := make([]ProducerState, 0, len(l.producers))
	for id, p := range l.producers {
		states = append(states, ProducerState{
			ID: id, Epoch: p.epoch, LastSequence: p.lastSequence(), CoordinatorEpoch: p.coordinatorEpoch,
			LastTimestamp: p.lastTimestamp, TransactionStartOffset: p.transactionStart,
		})
	}
	l.mu.Unlock()
	slices.SortFunc(states, func(a, b ProducerState) int { return cmp.Compare(a.ID, b.ID) })
	return states
}
