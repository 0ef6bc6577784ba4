package coordinators

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/coordinator/txn"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

const (
	// settlePatience is how long a write or a marker waits for a coordinator's verdict.
	settlePatience = 3 * time.Second

	firstVerdictBackoff, maxVerdictBackoff = 2 * time.Millisecond, 500 * time.Millisecond
)

// Reconciler keeps the transactions that are open in the logs that a broker leads
// in step with their coordinators, and writes their markers.
//
// Either side may have lost its tail before it began to lead. So whenever one of
// them changes, each open transaction is put to its coordinator, and one that the
// coordinator is not going to end gets its marker from here. A write or a marker
// that could join or end such a transaction waits for that.
type Reconciler struct {
	options     Options
	host        *Host
	disks       transactionDisks
	leaderships leaderships

	running context.Context
	stop    context.CancelFunc
	sweeper sync.WaitGroup

	mu sync.Mutex
	// due holds the partitions that the sweeper is yet to look at.
	due      map[*replica.Partition]bool
	sweeping bool
}

func newReconciler(options Options, host *Host) *Reconciler {
	r := &Reconciler{options: options, host: host, disks: transactionDisks{options, host.view}, due: map[*replica.Partition]bool{}}
	r.running, r.stop = context.WithCancel(context.Background())
	return r
}

func (r *Reconciler) close() {
	r.mu.Lock()
	r.stop()
	r.mu.Unlock()
	r.sweeper.Wait()
}

// Doubts reports whether a producer's open transaction must be settled before the
// partition takes a batch or a marker of the transaction that has the given epoch.
func (r *Reconciler) Doubts(partition *replica.Partition, producerID int64, epoch int16) bool {
	log, err := partition.Log()
	if err != nil {
		return false
	}
	open, ok := log.OpenTransaction(producerID)
	if !ok || epoch < open.ProducerEpoch || epoch == open.ProducerEpoch && !open.Inherited {
		return false
	}
	l, err := r.leaderships.lock(partition)
	if err != nil {
		return false // and the append is going to fail
	}
	defer l.mu.Unlock()
	return epoch > open.ProducerEpoch || !l.live[open.FirstOffset]
}

// Settle returns nil once the transaction that a producer has open in a partition
// is known to be live, or has been ended. Its error is one that a client retries.
func (r *Reconciler) Settle(ctx context.Context, partition *replica.Partition, producerID int64) error {
	ctx, cancel := context.WithTimeout(ctx, settlePatience)
	defer cancel()
	doubts := r.openIn(partition, func(log *storage.Log) []storage.OpenTransaction {
		if open, ok := log.OpenTransaction(producerID); ok {
			return []storage.OpenTransaction{open}
		}
		return nil
	})
	for backoff := firstVerdictBackoff; ; backoff = min(2*backoff, maxVerdictBackoff) {
		if doubts = r.reconcile(ctx, doubts); len(doubts) == 0 {
			return nil
		}
		select {
		case <-time.After(backoff):
		case <-ctx.Done():
			return protocol.Errorf(kerr.CoordinatorNotAvailable, "no coordinator has yet said what became of the transaction that producer %d has open in %s",
				producerID, partition.ID().TopicPartition)
		}
	}
}

// apply has every open transaction looked at once any coordinator has changed.
func (r *Reconciler) apply(change metadata.Change) {
	before, after := change.Old.Topic(protocol.TransactionStateTopic), change.New.Topic(protocol.TransactionStateTopic)
	sameEpoch := func(a, b *metadata.Partition) bool { return a.LeaderEpoch == b.LeaderEpoch }
	if before != nil && before != after && (after == nil || !slices.EqualFunc(before.Partitions, after.Partitions, sameEpoch)) {
		for _, partition := range r.options.Replicas.Partitions() {
			r.sweepSoon(partition)
		}
	}
}

// sweepSoon has a partition's open transactions reconciled in the background.
func (r *Reconciler) sweepSoon(partition *replica.Partition) {
	if log, err := partition.Log(); err != nil || len(log.OpenTransactions()) == 0 {
		return
	}
	r.leaderships.obtain(partition) // now, so that its time comes before the producer's next transaction
	r.mu.Lock()
	defer r.mu.Unlock()
	r.due[partition] = true
	if !r.sweeping && r.running.Err() == nil {
		r.sweeping = true
		r.sweeper.Go(r.sweep)
	}
}

// sweep runs for as long as any transaction is in doubt.
func (r *Reconciler) sweep() {
	var doubts []doubt
	for backoff := firstVerdictBackoff; ; backoff = min(2*backoff, maxVerdictBackoff) {
		r.mu.Lock()
		due := maps.Clone(r.due)
		clear(r.due)
		r.sweeping = len(due)+len(doubts) > 0
		r.mu.Unlock()
		if len(due)+len(doubts) == 0 {
			return
		}

		asked := slices.DeleteFunc(doubts, func(d doubt) bool { return due[d.partition] })
		for partition := range due {
			asked, backoff = append(asked, r.openIn(partition, (*storage.Log).OpenTransactions)...), firstVerdictBackoff
		}
		doubts = nil
		for some := range slices.Chunk(asked, peer.MaxOpenTransactions) {
			doubts = append(doubts, r.reconcile(r.running, some)...)
		}
		select {
		case <-time.After(backoff):
		case <-r.running.Done():
			return
		}
	}
}

// doubt is one open transaction.
type doubt struct {
	txn.Open
	partition   *replica.Partition
	firstOffset int64
	// hadMarker says that the log remembers an earlier marker of its producer.
	hadMarker bool
}

// openIn returns the open transactions that list finds in a partition, if this broker leads it.
func (r *Reconciler) openIn(partition *replica.Partition, list func(*storage.Log) []storage.OpenTransaction) (doubts []doubt) {
	l, err := r.leaderships.lock(partition)
	if err != nil {
		return nil
	}
	defer l.mu.Unlock()
	all, now := list(l.log), time.Now()
	// The log begins an epoch a moment before the partition does.
	sameEpoch := l.log.LatestEpoch() == l.leaderEpoch
	for _, open := range all {
		d := doubt{partition: partition, firstOffset: open.FirstOffset, hadMarker: open.CoordinatorEpoch >= 0}
		d.Partition, d.LeaderEpoch, d.OpenAt = partition.ID().TopicPartition, l.leaderEpoch, now
		d.Producer = txn.Producer{ID: open.ProducerID, Epoch: open.ProducerEpoch}
		if open.Inherited && sameEpoch {
			d.OpenAt = l.since
		}
		doubts = append(doubts, d)
	}
	return doubts
}
