package coordinators

import (
	"maps"
	"sync"
	"time"

	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/storage"
)

// leadership is what a partition's leader has learnt about transactions in its
// present epoch. A partition has none until it meets a transaction.
type leadership struct {
	partition *replica.Partition

	// mu is held to append any marker. So a transaction that is seen to be open stays
	// so while it is held.
	mu          sync.Mutex
	log         *storage.Log
	leaderEpoch int32
	// since is no earlier than the start of the epoch.
	since time.Time
	// live holds the first offsets of inherited transactions that their coordinators are going to end.
	live map[int64]bool
	// markers holds each producer's latest, in the flow whose epochs do not show a marker to be late.
	markers map[int64]appendedMarker
	// pruneAt is the size at which markers is next rid of expired producers.
	pruneAt int
}

type appendedMarker struct {
	coordinatorEpoch  int32
	serial, endOffset int64
}

// leaderships holds them by partition.
type leaderships struct{ byPartition sync.Map }

// obtain does not block.
func (ls *leaderships) obtain(partition *replica.Partition) *leadership {
	found, ok := ls.byPartition.Load(partition)
	if !ok {
		leaderEpoch, err := partition.LeaderEpoch()
		if err != nil {
			leaderEpoch = replica.AnyEpoch
		}
		found, _ = ls.byPartition.LoadOrStore(partition, &leadership{partition: partition, leaderEpoch: leaderEpoch, since: time.Now()})
	}
	return found.(*leadership)
}

// lock returns a partition's leadership with its mu held, or the error for a client of a broker that does not lead it.
func (ls *leaderships) lock(partition *replica.Partition) (*leadership, error) {
	l := ls.obtain(partition)
	l.mu.Lock()
	leaderEpoch, err := partition.LeaderEpoch()
	if err == nil && (l.log == nil || l.leaderEpoch != leaderEpoch) {
		if l.leaderEpoch != leaderEpoch {
			l.leaderEpoch, l.since = leaderEpoch, time.Now()
		}
		l.live, l.markers = map[int64]bool{}, map[int64]appendedMarker{}
		l.log, err = partition.Log()
	}
	if err != nil {
		ls.byPartition.CompareAndDelete(partition, l)
		l.mu.Unlock()
		return nil, err
	}
	return l, nil
}

func (ls *leaderships) resign(partition *replica.Partition) { ls.byPartition.Delete(partition) }

// noteMarker needs mu.
func (l *leadership) noteMarker(producerID int64, marker appendedMarker) {
	const fewProducers = 64
	if len(l.markers) > max(l.pruneAt, fewProducers) {
		remembered := map[int64]bool{}
		for _, producer := range l.log.Producers() {
			remembered[producer.ID] = true
		}
		maps.DeleteFunc(l.markers, func(id int64, _ appendedMarker) bool { return !remembered[id] })
		l.pruneAt = len(l.markers) + len(remembered)
	}
	l.markers[producerID] = marker
}
