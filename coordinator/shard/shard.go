package shard

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/protocol"
)

// NoProducer is the producer id of a record that is part of no transaction.
const NoProducer int64 = -1

// spillBytes is the size at which [Shard.Spill] ends a batch, and above which
// a shard lets go of its buffer.
const spillBytes = 64 << 10

// maxBatchBytes bounds a batch while it is built, before the log can refuse it.
// Each key repeats the group id, so a small request can ask for gigabytes.
const maxBatchBytes = 64 << 20

// State is what a coordinator folds from one partition.
type State interface {
	// Apply takes in a record, whose bytes are valid only during the call. It
	// must not write. An error means that the log cannot be understood.
	Apply(record *protocol.Record, producerID int64) error
	// EndTransaction takes in a marker.
	EndTransaction(protocol.Marker)
	// Loaded is called once the whole log has been applied, before any
	// operation. It is the place to arm timers and resume unfinished work.
	Loaded()
	// Dropped is called last, whether or not Loaded was.
	Dropped()
}

// Shard is a state's handle on its partition.
type Shard struct {
	partition, leaderEpoch int32
	log                    Log
	codec                  protocol.Codec
	options                *Options
	goroutines             *sync.WaitGroup
	// idleWorkers hands work to a goroutine that waits for some.
	idleWorkers chan func(context.Context)
	// reload replaces this shard with one that is read afresh from the log.
	reload func()

	// life ends when the shard is dropped.
	life context.Context
	drop context.CancelFunc
	// ready is closed when loading has ended.
	ready chan struct{}
	// committed is an offset below which everything is known to have committed.
	committed atomic.Int64

	mu        sync.Mutex
	state     State
	batch     protocol.Builder
	added     int
	lastWrite Appended
	timers    map[*Timer]struct{}
}

// Partition returns the index of the shard's partition.
func (s *Shard) Partition() int32 { return s.partition }

// LeaderEpoch returns the epoch in which this broker leads the partition,
// which is what Kafka calls the coordinator epoch.
func (s *Shard) LeaderEpoch() int32 { return s.leaderEpoch }

// Logger returns the coordinator's logger.
func (s *Shard) Logger() *zerolog.Logger { return &s.options.Logger }

// Rebalances returns the coordinator's count of them, which may be nil.
func (s *Shard) Rebalances() *rebalance.Counts { return s.options.Rebalances }

// Add copies a record into the batch being built. A nil value is a tombstone.
// Records that the operation does not flush are discarded.
func (s *Shard) Add(key, value []byte) {
	if s.batch.Size() <= maxBatchBytes { // or else the flush is going to fail
		s.batch.Add(protocol.Record{Timestamp: time.Now().UnixMilli(), Key: key, Value: value})
	}
	s.added++
}

// Flush appends the added records atomically and applies them. After an error
// the records are gone and the state is as it was.
func (s *Shard) Flush() error { return s.flush(Append{}, true) }

// Spill flushes if the batch has grown large. A long run of records that need
// not be atomic calls it as it goes.
func (s *Shard) Spill() error {
	if s.batch.Size() < spillBytes {
		return nil
	}
	return s.Flush()
}

// FlushSnapshot is Flush for records that describe what the state already
// holds, and so are not applied to it.
func (s *Shard) FlushSnapshot() error { return s.flush(Append{}, false) }

// FlushIn is Flush for records that count only if a transaction commits.
func (s *Shard) FlushIn(transaction Transaction) error {
	s.batch.Producer = &protocol.Producer{ID: transaction.ProducerID, Epoch: transaction.ProducerEpoch, Transactional: true}
	defer func() { s.batch.Producer = nil }()
	return s.flush(Append{TransactionV2: transaction.V2, Guard: transaction.Guard}, true)
}

// WriteMarker appends the marker that ends a transaction, and applies it.
func (s *Shard) WriteMarker(marker protocol.Marker, transactionV2 bool) error {
	if _, err := s.append(Append{Batch: marker.Batch(time.Now().UnixMilli()), TransactionV2: transactionV2}); err != nil {
		return err
	}
	s.state.EndTransaction(marker)
	return nil
}

func (s *Shard) flush(write Append, apply bool) error {
	if s.added == 0 {
		return nil
	}
	if s.batch.Size() > maxBatchBytes {
		s.batch, s.added = protocol.Builder{}, 0
		return protocol.Errorf(kerr.UnknownServerError, "the change takes more than %d bytes of %s; make it in smaller steps", maxBatchBytes, s.name())
	}
	s.batch.Codec = s.codec
	large := s.batch.Size() > spillBytes
	write.Batch, s.added = s.batch.Finish(), 0
	if large {
		s.batch = protocol.Builder{}
	}

	appended, err := s.append(write)
	if err != nil || !apply {
		return err
	}
	write.Batch.Place(appended.BaseOffset, s.leaderEpoch)
	if err := s.apply(write.Batch); err != nil {
		s.reload()
		return protocol.Errorf(kerr.NotCoordinator, "applying a write to %s: %s", s.name(), err.Error())
	}
	return nil
}

func (s *Shard) append(write Append) (Appended, error) {
	if s.life.Err() != nil {
		return Appended{}, s.errDropped()
	}
	appended, err := s.log.Append(write)
	if err != nil {
		// Unless the log is seen to be as it was, the state may no longer be its fold.
		if bounds, boundsErr := s.log.Bounds(); boundsErr != nil || bounds.End != s.lastWrite.EndOffset {
			s.reload()
		}
		return Appended{}, forClient(err)
	}
	// Waiting for this write stands for waiting for all before it.
	if s.lastWrite.MustSync && s.committed.Load() < s.lastWrite.EndOffset {
		appended.MustSync, appended.Committed = true, false
	}
	s.lastWrite = appended
	if appended.Committed {
		s.noteCommitted(appended.EndOffset)
	}
	return appended, nil
}

// apply folds one batch into the state, for writing and loading alike.
func (s *Shard) apply(batch protocol.Batch) error {
	if batch.IsControl() {
		marker, ok, err := batch.Marker()
		if ok {
			s.state.EndTransaction(marker)
		}
		return err
	}
	producerID := NoProducer
	if batch.IsTransactional() {
		producerID = batch.ProducerID()
	}
	records := batch.Records()
	for record := records.Next(); record != nil; record = records.Next() {
		if err := s.state.Apply(record, producerID); err != nil {
			_ = records.Close() // the state's error says more
			return err
		}
	}
	return records.Close()
}

// Locked runs an operation for spawned work, which must not hold the lock. It
// fails with NOT_COORDINATOR once the shard has been dropped.
func (s *Shard) Locked(operation func() error) (Commit, error) {
	s.mu.Lock()
	defer s.unlock()
	if s.life.Err() != nil {
		return Commit{}, s.errDropped()
	}
	err := operation()
	return s.Written(), err
}

func (s *Shard) unlock() {
	if s.added > 0 {
		s.batch, s.added = protocol.Builder{}, 0
	}
	s.mu.Unlock()
}

// retire frees what a dropped shard holds.
func (s *Shard) retire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for timer := range s.timers {
		timer.Stop()
	}
	s.state.Dropped()
}

func (s *Shard) name() protocol.TopicPartition {
	return protocol.TopicPartition{Topic: s.options.Topic, Partition: s.partition}
}

func (s *Shard) errDropped() error {
	return protocol.Errorf(kerr.NotCoordinator, "this broker no longer coordinates %s", s.name())
}
