package storage

import (
	"cmp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

// maxSourceTransactions bounds the memory that another cluster's producers take in one log.
const maxSourceTransactions = 100_000

// Copy is a leader's write of whole batches from another cluster's log, which have passed
// [protocol.Batch.CheckCopied]. They keep their offsets, and are given leaderEpoch in place.
// No setting refuses them. If it fails, the log may have taken the first of them.
func (l *Log) Copy(batches []byte, leaderEpoch int32) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.usable(); err != nil {
		return err
	}
	if l.state.Producers.Transactions.OpenCount() > maxSourceTransactions {
		return protocol.Errorf(kerr.PolicyViolation, "the source has more than %d transactions open in %s", maxSourceTransactions, l.id.TopicPartition)
	}
	endOffset := l.end()
	for rest := protocol.Batch(batches); len(rest) > 0; rest = rest[rest.Size():] {
		if err := l.checkOffsets(rest, endOffset); err != nil {
			return err
		}
		rest.Place(rest.BaseOffset(), leaderEpoch)
		endOffset = rest.LastOffset() + 1
	}
	return l.ioError(l.write(batches, asFollower))
}

// SourceTransactions returns, oldest first, the open transactions of a mirrored log,
// which [Log.OpenTransactions] leaves out since no coordinator here knows them.
func (l *Log) SourceTransactions() []OpenTransaction {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sourceTransactions()
}

func (l *Log) sourceTransactions() (open []OpenTransaction) {
	if !l.state.Producers.Transactions.AnyOpen() {
		return nil
	}
	for id, p := range l.state.Producers.ByID {
		if p.InTransaction() && !p.Promoted {
			open = append(open, l.openTransaction(id, p))
		}
	}
	slices.SortFunc(open, func(a, b OpenTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	return open
}

// AbortMarker returns a marker that aborts the transaction at an offset.
func (t OpenTransaction) AbortMarker(offset int64) protocol.Batch {
	marker := protocol.Marker{ProducerID: t.ProducerID, ProducerEpoch: t.ProducerEpoch, CoordinatorEpoch: max(t.CoordinatorEpoch, 0)}
	batch := marker.Batch(time.Now().UnixMilli())
	batch.Place(offset, -1)
	return batch
}

// AbortSourceTransactions appends, as the leader, an abort marker for each of them, and counts those.
func (l *Log) AbortSourceTransactions(leaderEpoch int32) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.usable(); err != nil {
		return 0, err
	}
	return l.abortSourceTransactions(leaderEpoch)
}

func (l *Log) abortSourceTransactions(leaderEpoch int32) (int, error) {
	open := l.sourceTransactions()
	if len(open) == 0 {
		return 0, nil
	}
	var markers []byte
	for i, transaction := range open {
		marker := transaction.AbortMarker(0)
		marker.Place(l.end()+int64(i), leaderEpoch)
		markers = append(markers, marker...)
	}
	return len(open), l.ioError(l.write(markers, asLeader))
}

// promote readies a promoted log for a leader's first write. Its source's transactions have
// been aborted by then, unless this replica lacks those markers, as after an unclean election.
func (l *Log) promote(leaderEpoch int32) error {
	l.state.Producers.Promote()
	l.countProducers(len(l.state.Producers.ByID))
	_, err := l.abortSourceTransactions(leaderEpoch)
	return err
}

// LastWrite returns the time on the latest file that holds a batch, or the zero time.
func (l *Log) LastWrite() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range slices.Backward(l.segments.All) {
		if s.Size > 0 {
			return time.UnixMilli(s.ModifiedMs())
		}
	}
	return time.Time{}
}
