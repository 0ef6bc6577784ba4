package txn

import (
	"errors"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// Producer is one instance of a transactional producer. A later epoch fences it.
type Producer struct {
	ID    int64
	Epoch int16
}

const (
	// NoID is the producer id of a producer that has none.
	NoID    int64 = -1
	noEpoch int16 = -1
	// exhaustedEpoch is the last that a producer is given. The one above it is
	// kept for the markers that fence that producer.
	exhaustedEpoch int16 = math.MaxInt16 - 1

	// epochBumpVersion is the transaction.version from which each transaction has its own epoch.
	epochBumpVersion int16 = 2
)

// ErrNeedsID asks the caller to try again with a new producer id. Getting one
// can mean a wait for the controller, which the shard's lock must not be held for.
var ErrNeedsID = errors.New("a new producer id is needed")

// Busy is CONCURRENT_TRANSACTIONS: the last transaction's markers are on their way.
type Busy struct {
	// Completed is closed when it is worth trying again.
	Completed <-chan struct{}
}

func (*Busy) Error() string { return "the previous transaction is still being completed" }
func (*Busy) Unwrap() error { return kerr.ConcurrentTransactions }

// Init is an InitProducerId with a transactional id.
type Init struct {
	TransactionalID string
	TimeoutMs       int32
	// Current, unless its ID is -1, is the producer that wants a new epoch for itself.
	Current Producer
}

// Init gives a producer an epoch that fences every earlier one, having aborted
// the transaction that was open. newID is NoID until ErrNeedsID asks for one.
func (s *State) Init(request Init, newID int64) (Producer, error) {
	if limit := setting.TransactionMaxTimeoutMs.Get(s.broker.Settings()); request.TimeoutMs <= 0 || int(request.TimeoutMs) > limit {
		return Producer{}, protocol.Errorf(kerr.InvalidTransactionTimeout,
			"a transaction's timeout must be from 1 to transaction.max.timeout.ms (%d), not %d", limit, request.TimeoutMs)
	}
	next := snapshot{Producer: Producer{ID: newID}, nextID: NoID, timeoutMs: request.TimeoutMs, status: kmsg.TransactionStateEmpty, startedMs: -1}
	lastEpoch := noEpoch
	if t := s.ids[request.TransactionalID]; t != nil {
		repeated, err := s.makeWay(t, request.Current)
		if err != nil {
			return Producer{}, err
		}
		next.clientVersion, lastEpoch = t.clientVersion, request.Current.Epoch
		switch {
		case request.Current.ID == NoID && !t.loaded.IsZero() && s.disks.Volatile():
			// The log may have lost epochs that partitions have seen, so this takes a new producer id.
		case repeated && t.Epoch <= exhaustedEpoch:
			next.Producer = t.Producer
		case !repeated && t.Epoch < exhaustedEpoch:
			next.Producer = Producer{ID: t.ID, Epoch: t.Epoch + 1}
		}
	} else if limit := setting.KlammMaxTransactionalIDBytes.Get(s.broker.Settings()); !s.Memory.Fits(weightOf(request.TransactionalID), limit) {
		return Producer{}, protocol.Errorf(kerr.PolicyViolation, "this broker's transactional ids may hold %d bytes in all; lower %s or raise %s",
			limit, setting.TransactionalIDExpirationMs, setting.KlammMaxTransactionalIDBytes)
	}
	if next.ID == NoID {
		return Producer{}, ErrNeedsID
	}
	t, err := s.write(request.TransactionalID, next)
	if err != nil {
		return Producer{}, err
	}
	t.lastEpoch, t.loaded = lastEpoch, time.Time{}
	return t.Producer, nil
}

// makeWay returns nil once current may be given an epoch. repeated says that it
// has been given one already, and missed the answer.
func (s *State) makeWay(t *transaction, current Producer) (repeated bool, err error) {
	if t.preparing() {
		return false, &Busy{t.completed}
	}
	if current.ID != NoID && current != t.Producer {
		rotated := current.ID == t.previousID && current.Epoch >= exhaustedEpoch
		if repeated = (current.ID == t.ID || rotated) && current.Epoch == t.lastEpoch; !repeated {
			return false, t.errFenced(current)
		}
	}
	if t.status == kmsg.TransactionStateOngoing {
		if err := s.fence(t, t.Epoch); err != nil {
			return false, err
		}
		s.reportAbort(t, "InitProducerId has fenced its producer")
		return false, &Busy{t.completed}
	}
	return repeated, nil
}

// fence aborts any open transaction, under the epoch after the one that its producer has.
func (s *State) fence(t *transaction, epoch int16) error {
	next := t.snapshot
	next.status, next.clientVersion, next.Epoch = kmsg.TransactionStatePrepareAbort, 0, nextEpoch(epoch)
	if t.status != kmsg.TransactionStateOngoing {
		next.startedMs = nowMs()
	}
	if s.cluster.TransactionVersion() >= epochBumpVersion {
		next.clientVersion = epochBumpVersion
	}
	t.endedByProducer = false
	_, err := s.write(t.id, next)
	return err
}

func nextEpoch(epoch int16) int16 { return min(epoch, exhaustedEpoch) + 1 }

// owned returns the transaction that a producer may act on at this moment.
func (s *State) owned(id string, producer Producer) (*transaction, error) {
	t, err := s.settled(id)
	switch {
	case err != nil:
		return nil, err
	case t.ID != producer.ID:
		return nil, errWrongID(id, producer)
	case t.Epoch != producer.Epoch || t.Epoch > exhaustedEpoch:
		return nil, t.errFenced(producer)
	}
	return t, s.resume(t)
}

// settled returns the state of an id that is not in the midst of completing a transaction.
func (s *State) settled(id string) (*transaction, error) {
	t := s.ids[id]
	switch {
	case t == nil:
		return nil, protocol.Errorf(kerr.InvalidProducerIDMapping, "transactional id %q is unknown: it has expired, or InitProducerId was never called", id)
	case t.preparing():
		return nil, &Busy{t.completed}
	}
	return t, nil
}

func errWrongID(id string, producer Producer) error {
	return protocol.Errorf(kerr.InvalidProducerIDMapping, "transactional id %q does not belong to producer %d", id, producer.ID)
}

func (t *transaction) errFenced(producer Producer) error {
	return protocol.Errorf(kerr.ProducerFenced, "transactional id %q has moved on to producer %d at epoch %d, from producer %d at epoch %d: a transaction timed out, or another instance took over",
		t.id, t.ID, t.Epoch, producer.ID, producer.Epoch)
}

func nowMs() int64 { return time.Now().UnixMilli() }
