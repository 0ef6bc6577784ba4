package storage

import (
	"math"

	"github.com/klamm/klamm/protocol"
)

// ledger is what a log has learnt from its batches, apart from where they are.
type ledger struct {
	epochs       epochs
	producers    producers
	transactions transactions
}

// track accounts for a batch that has been written at the end of a segment. It
// is the only way in which indexes, epochs, producers and transactions advance,
// so a leader, its followers and a recovery cannot come to differ. It judges
// nothing: by now the batch is in the log. It was written no later than writtenMs.
func (g *ledger) track(s *segment, batch protocol.Batch, indexIntervalBytes int, writtenMs int64) {
	s.extend(batch, indexIntervalBytes)
	g.epochs.begin(batch.LeaderEpoch(), batch.BaseOffset())
	if batch.ProducerID() < 0 {
		return
	}
	if !batch.IsControl() {
		p := g.producers.obtain(batch.ProducerID())
		p.wrote(batch)
		p.lastWriteMs = writtenMs
		if batch.IsTransactional() && !p.inTransaction() {
			p.transactionStart = batch.BaseOffset()
			g.transactions.begin(p.transactionStart)
		}
		return
	}
	marker, ok, _ := batch.Marker() // what does not decode as a marker ends nothing
	if !ok {
		return
	}
	p := g.producers.obtain(batch.ProducerID())
	if p.inTransaction() {
		g.transactions.end(p.transactionStart, batch.LastOffset())
		if !marker.Commit {
			s.indexAbort(abortEntry{
				AbortedTransaction{ProducerID: batch.ProducerID(), FirstOffset: p.transactionStart, LastOffset: batch.LastOffset()},
				min(g.transactions.firstOpen(), batch.LastOffset()+1),
			})
		}
	}
	p.ended(marker, batch.MaxTimestamp())
	p.lastWriteMs = writtenMs
}

// newLedger starts from a snapshot of the producers.
func newLedger(snapshot producers, highWatermark int64) ledger {
	g := ledger{producers: snapshot, transactions: transactions{highWatermark: highWatermark}}
	for _, p := range snapshot {
		if p.inTransaction() {
			g.transactions.begin(p.transactionStart)
		}
	}
	return g
}

// scratchLedger serves to index batches that were replicated long ago.
func scratchLedger(snapshot producers) ledger { return newLedger(snapshot, math.MaxInt64) }
