package txn

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// Open is a transaction that a partition's log has records of, and no marker.
type Open struct {
	Partition protocol.TopicPartition
	// LeaderEpoch is that of the leader that asks about it.
	LeaderEpoch int32
	Producer    Producer
	// OpenAt is a time, on this broker's clock, at which it was open already.
	OpenAt time.Time `json:"-"`
	// AfterMs is the timestamp of its producer's last marker in that log, or else
	// of its first batch. Only [State.Resolve] needs it.
	AfterMs int64
}

// Outcome is what is to become of an [Open] transaction.
type Outcome int8

// The outcomes. Their numbers pass between brokers.
const (
	// Unknown says that the producer id is not one of the coordinator's.
	Unknown Outcome = iota
	// Undecided says that the question must be asked again.
	Undecided
	// Live says that the coordinator is going to end the transaction.
	Live
	// Orphaned says that the coordinator is not, unless it just has.
	Orphaned
	// Commit and Abort say which marker the partition's leader must write.
	Commit
	Abort
)

// Verdict is a coordinator's answer about an [Open] transaction.
type Verdict struct {
	Outcome Outcome
	// MarkerEpoch goes with Commit and Abort.
	MarkerEpoch int16
}

// Inquire says whether a transaction is Live, Orphaned or Unknown, and changes nothing.
func (s *State) Inquire(open *Open) Verdict {
	switch t := s.producers[open.Producer.ID]; {
	case t == nil:
		return Verdict{Outcome: Unknown}
	case t.willEnd(open):
		return Verdict{Outcome: Live}
	}
	return Verdict{Outcome: Orphaned}
}

// Resolve gives the outcome of a transaction that was still open after Inquire
// had found it Orphaned or Unknown. The verdict holds once [State.ProveLeadership]
// has committed.
func (s *State) Resolve(open *Open) (Verdict, error) {
	if verdict := s.Inquire(open); verdict.Outcome != Orphaned {
		return verdict, nil
	}
	t, epoch := s.producers[open.Producer.ID], open.Producer.Epoch
	current := open.Producer.ID == t.ID
	if markerEpoch, committed := t.historyOf(open.Producer.ID).commitEpoch(open); committed {
		return Verdict{Commit, markerEpoch}, nil
	}
	abort, v2 := Verdict{Abort, nextEpoch(epoch)}, t.clientVersion >= epochBumpVersion
	switch {
	case !current:
		return abort, nil
	case t.status == kmsg.TransactionStatePrepareCommit && v2 && epoch == t.Epoch-1:
		// It is being committed, by a record that has lost track of this partition.
		return Verdict{Outcome: Undecided}, nil
	case epoch < t.Epoch:
		return abort, nil
	case t.preparing() && !v2 && epoch == t.Epoch && t.includes(open.Partition):
		// The present abort cannot complete before this partition has its answer.
		return Verdict{Abort, epoch}, nil
	case t.preparing():
		return Verdict{Outcome: Undecided}, nil
	}
	// The producer may take the transaction for open, and must not go on to commit the rest of it.
	return abort, s.fence(t, epoch)
}

// ProveLeadership writes a record that changes nothing: the tombstone of the empty
// id. A coordinator that has been replaced, and so knows too little, cannot commit it.
func (s *State) ProveLeadership() error {
	s.shard.Add(encodeKey(""), nil)
	return s.shard.Flush()
}

// willEnd reports whether the id's unfinished transaction is the open one.
func (t *transaction) willEnd(open *Open) bool {
	if open.Producer.ID != t.ID || !t.includes(open.Partition) {
		return false
	}
	same, bumped := open.Producer.Epoch == t.Epoch, open.Producer.Epoch == t.Epoch-1
	earlier := open.OpenAt.Before(t.began)
	switch t.status {
	case kmsg.TransactionStateOngoing:
		return same && !earlier
	case kmsg.TransactionStatePrepareAbort:
		return (bumped || same && t.clientVersion < epochBumpVersion) && !earlier
	case kmsg.TransactionStatePrepareCommit:
		return bumped && t.clientVersion >= epochBumpVersion || same && t.clientVersion < epochBumpVersion
	default:
		return false
	}
}
