package producers

import (
	"maps"

	"github.com/klamm/klamm/protocol"
)

// A mirrored log holds the batches of another cluster's producers, whose ids this cluster
// gives out too. They all lie below [protocol.PromotedEpoch], and this cluster's at or above it.
// Each producer records on which side it wrote, and so does a snapshot. The history of
// epochs could not tell: retention trims it, and a replay may begin on either side.

func isPromoted(batch protocol.Batch) bool { return batch.LeaderEpoch() >= protocol.PromotedEpoch }

// Promote forgets the producers from before the promotion. One with an open transaction stays
// until its marker comes, or that transaction's records would pass for committed.
func (s *State) Promote() {
	if !s.promoted {
		s.promoted = true
		maps.DeleteFunc(s.ByID, func(_ int64, p *Producer) bool { return !p.Promoted && !p.InTransaction() })
	}
}

// ForgetUnlessOpen forgets a producer that has no transaction open.
func (s *State) ForgetUnlessOpen(producerID int64) {
	if p := s.ByID[producerID]; p != nil && !p.InTransaction() {
		delete(s.ByID, producerID)
	}
}
