// Package txn coordinates transactions, in the older flow and in KIP-890's.
// A [State] is one partition of __transaction_state, and is used only under its
// shard's lock.
//
// A transaction is decided by one record, PrepareCommit or PrepareAbort. Once
// that has committed, a marker goes to each partition that the transaction
// wrote to, and a Complete record follows. Whoever loads a Prepare record with
// no Complete after it sends the markers again, so a decision outlives its
// coordinator.
//
// A partition's log and this one can disagree after either has lost its tail. The
// partition's leader then asks what became of its open transactions; see
// [State.Resolve], and [Disks] for the syncs that the answer relies on.
package txn

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/memory"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/protocol"
)

// Cluster is what transactions need beyond their own log.
type Cluster interface {
	// TransactionVersion returns the level of the feature transaction.version. It does not block.
	TransactionVersion() int16
	// NextProducerID returns an id that the cluster has never given out.
	NextProducerID(context.Context) (int64, error)
	// WriteMarkers returns nil once the marker has committed in each partition
	// that still exists. It gives up only when its context ends, or on finding
	// that a later coordinator has taken over.
	WriteMarkers(context.Context, Markers) error
}

// Markers end one transaction.
type Markers struct {
	protocol.Marker
	// V2 says that the marker's epoch is one above the transaction's, as in KIP-890.
	V2         bool
	Partitions []protocol.TopicPartition
	// Serial rises with each decision that a coordinator carries out, and so tells
	// a late copy of a marker from the next. It is 0 in an operator's marker.
	Serial int64
	// Sync asks for the marker to be on disk as well as committed.
	Sync bool
}

// State is the transactional ids of one partition.
type State struct {
	// OnAbort, if set, is told of each transaction that the coordinator aborts unasked. It must not block.
	OnAbort func(transactionalID string, producerID int64, reason string)

	// Memory is what the ids hold.
	Memory memory.Account

	shard   *shard.Shard
	broker  view.Broker
	cluster Cluster
	disks   Disks
	ids     map[string]*transaction
	// producers finds an id by its present producer id, or the one before.
	producers map[int64]*transaction
	// sweep forgets the ids that have gone unused.
	sweep *shard.Timer
	// held is closed when the latest hold on commits has ended. It is nil if there was none.
	held <-chan struct{}
}

// transaction is one transactional id and its latest transaction.
type transaction struct {
	id string
	snapshot
	// lastEpoch is the epoch from which the producer was moved to its present
	// one, so that it may ask again if it missed the answer; or noEpoch.
	lastEpoch int16
	timeout   *shard.Timer
	// completed is made when the markers set out, and closed when they have all arrived.
	completed chan struct{}

	history history
	// former holds the histories of its earlier producer ids, oldest first.
	former []history
	// loaded is when the id was read from the log. It is zero once this coordinator
	// has given the id to an instance.
	loaded time.Time
	// began is when the unfinished transaction began, and zero if that was under another coordinator.
	began time.Time
	// firstOfEpoch says that it is known to be the first since InitProducerId.
	firstOfEpoch bool
	// connections are the latest to have spoken for the transaction.
	connections []uint64
	// endedOn is the connection of the last EndTxn of the older flow. movedAt is when one
	// last came on a connection that had no part in its transaction, as a retry does.
	endedOn uint64
	movedAt time.Time
	// endedByProducer says that this coordinator has the decision from an EndTxn.
	endedByProducer bool
	// interrupted is the transaction that a reset has aborted, until its producer goes on.
	interrupted *Partitions
}

// weightOf returns about what a transactional id holds in memory.
func weightOf(id string) int { return 1<<10 + len(id) }

// New returns the state of an empty log.
func New(s *shard.Shard, broker view.Broker, cluster Cluster, disks Disks) *State {
	state := &State{shard: s, broker: broker, cluster: cluster, disks: disks}
	state.sweep = s.NewTimer(state.forgetUnused)
	return state
}

// Apply implements shard.State.
func (s *State) Apply(record *protocol.Record, _ int64) error {
	id, known, err := decodeKey(record.Key)
	if err != nil || !known {
		return err
	}
	if record.Value == nil {
		if t := s.ids[id]; t != nil {
			delete(s.producers, t.history.producerID)
			for _, former := range t.former {
				delete(s.producers, former.producerID)
			}
			delete(s.ids, id)
			s.Memory.Add(-weightOf(id))
		}
		return nil
	}
	next, known, err := decodeSnapshot(record.Value)
	if err != nil || !known {
		return err
	}
	t := s.ids[id]
	if t == nil {
		if s.ids == nil {
			s.ids, s.producers = make(map[string]*transaction), make(map[int64]*transaction)
		}
		t = &transaction{id: id, lastEpoch: noEpoch, history: newHistory(next.ID)}
		s.ids[id] = t
		s.Memory.Add(weightOf(id))
	}
	if next.Producer != t.Producer {
		// Whoever had the epoch before last must not pass for the present producer after a load.
		t.lastEpoch = noEpoch
	}
	s.remember(t, &next)
	t.snapshot = next
	if next.clientVersion >= epochBumpVersion && (next.preparing() || next.complete()) {
		// The record has no field for it, but in KIP-890's flow every end raises the epoch by one.
		t.lastEpoch = next.Epoch - 1
		if next.Epoch == 0 {
			t.lastEpoch = exhaustedEpoch
		}
	}
	return nil
}

// EndTransaction implements shard.State. No transaction writes to this log.
func (s *State) EndTransaction(protocol.Marker) {}

// Loaded implements shard.State: it takes up what the last coordinator left unfinished.
func (s *State) Loaded() {
	now := time.Now()
	for _, t := range s.ids {
		t.loaded, t.history.unlistedFrom = now, min(t.history.unlistedFrom, t.Epoch)
		s.pursue(t)
	}
}

// Dropped implements shard.State.
func (s *State) Dropped() {
	s.Memory.MoveTo(nil)
	for _, t := range s.ids {
		t.releaseWaiters()
	}
}

// write makes next the state of an id, and sets off whatever that state calls for.
func (s *State) write(id string, next snapshot) (*transaction, error) {
	next.updatedMs, next.previousID = time.Now().UnixMilli(), next.ID
	if t := s.ids[id]; t != nil {
		next.previousID = t.ID
		next.unlisted = next.status == kmsg.TransactionStatePrepareCommit && next.clientVersion >= epochBumpVersion && !t.loaded.IsZero() && s.disks.Volatile()
	}
	s.shard.Add(encodeKey(id), next.encode(s.cluster.TransactionVersion()))
	if err := s.shard.Flush(); err != nil {
		return nil, err
	}
	t := s.ids[id]
	s.pursue(t)
	return t, nil
}

func (s *State) pursue(t *transaction) {
	if !s.sweep.Armed() {
		s.armSweep()
	}
	if t.status == kmsg.TransactionStateOngoing {
		s.armTimeout(t)
		return
	}
	if t.timeout != nil {
		t.timeout.Stop()
	}
	if t.preparing() {
		s.sendMarkers(t)
	} else {
		t.began, t.connections = time.Time{}, nil
		t.releaseWaiters()
	}
}

func (t *transaction) releaseWaiters() {
	if t.completed != nil {
		close(t.completed)
		t.completed = nil
	}
}
