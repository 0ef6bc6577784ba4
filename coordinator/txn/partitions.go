package txn

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// Partitions are what a producer wants to write to within its transaction.
type Partitions struct {
	TransactionalID string
	Producer        Producer
	Partitions      []protocol.TopicPartition
	// V2 says that the producer follows KIP-890.
	V2 bool
	// From is set if the producer itself asks.
	From Connection
}

// Add puts partitions in a producer's transaction, and begins it if need be.
// They are in the log before any is written to, so that whoever ends the
// transaction knows where its markers must go.
func (s *State) Add(request Partitions) error {
	t, err := s.owned(request.TransactionalID, request.Producer)
	if err != nil {
		return err
	}
	t.noteConnection(request.From)
	next := t.snapshot
	next.partitions = sortedSet(slices.Concat(t.partitions, request.Partitions))
	if t.status != kmsg.TransactionStateOngoing {
		next.status, next.startedMs = kmsg.TransactionStateOngoing, nowMs()
		t.began, t.firstOfEpoch = time.Now(), t.status == kmsg.TransactionStateEmpty
	} else if len(next.partitions) == len(t.partitions) {
		return s.confirmRepeat(request.V2)
	}
	next.clientVersion = flowVersion(request.V2)
	_, err = s.write(t.id, next)
	return err
}

// Verify reports, for each partition, whether it is in the producer's open transaction.
func (s *State) Verify(request Partitions) ([]bool, error) {
	t, err := s.owned(request.TransactionalID, request.Producer)
	if err != nil {
		return nil, err
	}
	included := make([]bool, len(request.Partitions))
	for i, partition := range request.Partitions {
		included[i] = t.includes(partition)
	}
	return included, nil
}

func flowVersion(v2 bool) int16 {
	if v2 {
		return epochBumpVersion
	}
	return 0
}
