package txn

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// writeRetry is the wait before a record that the log refused, as it does with
// too few replicas in sync, is written again.
const writeRetry = 250 * time.Millisecond

// lastSerial is the latest [Markers.Serial]. It outlives a shard, which can be
// loaded again under the same coordinator epoch.
var lastSerial atomic.Int64

// End is an EndTxn.
type End struct {
	TransactionalID string
	Producer        Producer
	Commit          bool
	// V2 gives the next transaction its own epoch, as in KIP-890.
	V2   bool
	From Connection
}

// Ended is the outcome of an [End].
type Ended struct {
	// Next is who the producer is from now on.
	Next Producer
	// Completed, unless nil, is closed once the markers have arrived.
	Completed <-chan struct{}
}

// End decides a transaction. newID is NoID until ErrNeedsID asks for one.
func (s *State) End(request End, newID int64) (Ended, error) {
	t, err := s.settled(request.TransactionalID)
	if err != nil {
		return Ended{}, err
	}
	repeated := request.V2 && t.justEnded(request.Producer)
	if !repeated {
		if _, err := s.owned(t.id, request.Producer); err != nil {
			return Ended{}, err
		}
		// In the older flow the epoch stays, so only the state tells a repeat.
		repeated = !request.V2 && t.complete()
	}
	switch {
	case repeated && request.Commit == (t.status == kmsg.TransactionStateCompleteCommit):
		return Ended{Next: t.Producer}, s.confirmRepeat(request.V2)
	case repeated:
		return Ended{}, protocol.Errorf(kerr.InvalidTxnState, "the transaction of %q has ended the other way: it is %s", t.id, t.status)
	case t.status != kmsg.TransactionStateOngoing && (request.Commit || !request.V2):
		// A KIP-890 producer may abort all the same: it cannot know whether its first write got through.
		return Ended{}, protocol.Errorf(kerr.InvalidTxnState, "%q has no open transaction: it is %s", t.id, t.status)
	case request.Commit && s.Holds(s.held):
		return Ended{}, &Busy{s.held}
	case !request.V2:
		if err := t.checkConnection(request.From); err != nil {
			return Ended{}, err
		}
	}
	return s.decide(t, request, newID)
}

// confirmRepeat comes before the success of a request that changes nothing. In the
// older flow it may belong to a later transaction, which only this coordinator's
// successor knows of.
func (s *State) confirmRepeat(v2 bool) error {
	if v2 {
		return nil
	}
	return s.ProveLeadership()
}

// justEnded reports whether the last transaction ran under this very epoch.
func (t *transaction) justEnded(producer Producer) bool {
	bumped := producer.ID == t.ID && producer.Epoch == t.Epoch-1 && t.Epoch <= exhaustedEpoch
	rotated := producer.ID == t.previousID && producer.Epoch == exhaustedEpoch && t.Epoch == 0
	return t.complete() && (bumped || rotated)
}

func (s *State) decide(t *transaction, request End, newID int64) (Ended, error) {
	next := t.snapshot
	next.status, next.clientVersion = kmsg.TransactionStatePrepareAbort, flowVersion(request.V2)
	if request.Commit {
		next.status = kmsg.TransactionStatePrepareCommit
	}
	if t.status != kmsg.TransactionStateOngoing {
		next.startedMs = nowMs()
	}
	if request.V2 {
		if next.Epoch++; next.Epoch > exhaustedEpoch {
			if next.nextID = newID; newID == NoID {
				return Ended{}, ErrNeedsID
			}
		}
	}
	t.endedByProducer = true
	if _, err := s.write(t.id, next); err != nil {
		return Ended{}, err
	}
	return Ended{Next: t.successor(), Completed: t.completed}, nil
}

// successor returns who the producer is once its prepared transaction is complete.
func (t *transaction) successor() Producer {
	if t.nextID != NoID {
		return Producer{ID: t.nextID}
	}
	return t.Producer
}

// sendMarkers carries out a decision, as soon as it can no longer be lost.
func (s *State) sendMarkers(t *transaction) {
	t.completed = make(chan struct{})
	markers := Markers{
		Marker: protocol.Marker{
			ProducerID: t.ID, ProducerEpoch: t.Epoch, CoordinatorEpoch: s.shard.LeaderEpoch(),
			Commit: t.status == kmsg.TransactionStatePrepareCommit,
		},
		V2:         t.clientVersion >= epochBumpVersion,
		Partitions: t.partitions,
		Serial:     lastSerial.Add(1),
		Sync:       s.mustSync(t),
	}
	s.shard.AfterCommit(func(ctx context.Context) {
		if markers.Sync && !persist(ctx, func() error { return s.disks.Sync(s.shard.Partition()) }) {
			return
		}
		if err := s.cluster.WriteMarkers(ctx, markers); err != nil {
			if ctx.Err() == nil {
				s.shard.Logger().Warn().Err(err).Str("transactional_id", t.id).Msg("leaving a transaction for its new coordinator to complete")
			}
			return
		}
		s.recordCompletion(ctx, t)
	})
}

func (s *State) recordCompletion(ctx context.Context, t *transaction) {
	complete := func() error {
		next := t.snapshot
		next.Producer, next.nextID, next.partitions = t.successor(), NoID, nil
		if next.status = kmsg.TransactionStateCompleteAbort; t.status == kmsg.TransactionStatePrepareCommit {
			next.status = kmsg.TransactionStateCompleteCommit
		}
		_, err := s.write(t.id, next)
		return err
	}
	persist(ctx, func() error {
		_, err := s.shard.Locked(complete)
		return err
	})
}

// persist repeats a step until it succeeds, and reports false if ctx ends first.
func persist(ctx context.Context, step func() error) bool {
	for step() != nil {
		select {
		case <-time.After(writeRetry):
		case <-ctx.Done():
			return false
		}
	}
	return true
}
