package logstate

import (
	"math"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/epochs"
	"github.com/klamm/klamm/storage/internal/producers"
	"github.com/klamm/klamm/storage/internal/segment"
)

// State is what a log knows from its batches, apart from where they are.
type State struct {
	Epochs    epochs.History
	Producers producers.State
}

// New starts from a snapshot of the producers.
func New(snapshot producers.Table, highWatermark int64) State {
	return State{Producers: producers.Restore(snapshot, highWatermark)}
}

// Scratch serves to index batches that were replicated long ago.
func Scratch(snapshot producers.Table) State { return New(snapshot, math.MaxInt64) }

// Track accounts for a batch that has been written at the end of a segment, no
// later than writtenMs. It judges nothing: by now the batch is in the log.
func (g *State) Track(s *segment.Segment, batch protocol.Batch, indexIntervalBytes int, writtenMs int64) {
	s.Extend(batch, indexIntervalBytes)
	g.Epochs.Begin(batch.LeaderEpoch(), batch.BaseOffset())
	if batch.LeaderEpoch() >= protocol.PromotedEpoch {
		g.Producers.Promote()
	}
	if batch.ProducerID() < 0 {
		return
	}
	if firstOffset, aborted := g.Producers.Track(batch, writtenMs); aborted {
		s.IndexAbort(segment.Abort{
			ProducerID: batch.ProducerID(), FirstOffset: firstOffset, LastOffset: batch.LastOffset(),
			LastStableOffset: min(g.Producers.Transactions.FirstOpen(), batch.LastOffset()+1),
		})
	}
}
