package api

import (
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/replica"
)

// appendQueue gathers, by partition, the writes of the Produce requests that one
// read brought in. A partition's batches then reach its file in one system call.
type appendQueue struct {
	partitions []queuedPartition
	// places finds a partition in that list.
	places map[*replica.Partition]int
	// clock is zero until now has read it.
	clock time.Time
}

// now reads the clock once for all of the queue's batches, since that costs as much as checking a small one.
func (q *appendQueue) now() time.Time {
	if q.clock.IsZero() {
		q.clock = time.Now()
	}
	return q.clock
}

type queuedPartition struct {
	partition *replica.Partition
	attempts  []replica.Attempt
	// askers has an entry for each attempt.
	askers []asker
}

type asker struct {
	production *production
	reply      *kmsg.ProduceResponseTopicPartition
}

var appendQueues = sync.Pool{New: func() any { return &appendQueue{places: map[*replica.Partition]int{}} }}

func (p *production) joinAppends() {
	if earlier, ok := p.call.Earlier().(*production); ok {
		p.appends = earlier.appends
	} else {
		p.appends, p.ownsAppends = appendQueues.Get().(*appendQueue), true
	}
}

// runAppends does nothing unless p is the first of its queue, which goes first.
func (p *production) runAppends() {
	if p.ownsAppends {
		if p.appends.run() {
			p.call.Replicas.Store().RunSyncs()
		}
		appendQueues.Put(p.appends)
	}
	p.appends, p.ownsAppends = nil, false
}

// drainAppends appends what is queued, for earlier requests too, and begins a new queue.
func (p *production) drainAppends() {
	p.call.CatchUp()
	p.runAppends()
	p.joinAppends()
}

func (q *appendQueue) add(partition *replica.Partition, write replica.Write, p *production, reply *kmsg.ProduceResponseTopicPartition) {
	queued := q.find(partition)
	queued.attempts = append(queued.attempts, replica.Attempt{Write: write})
	queued.askers = append(queued.askers, asker{p, reply})
}

// find adds the partition if need be. The first is left out of the map, since it
// is most often the only one.
func (q *appendQueue) find(partition *replica.Partition) *queuedPartition {
	count := len(q.partitions)
	if count > 0 {
		if first := &q.partitions[0]; first.partition == partition {
			return first
		}
		if at, ok := q.places[partition]; ok {
			return &q.partitions[at]
		}
		q.places[partition] = count
	}
	// An entry from an earlier use has lists with room in them.
	q.partitions = slices.Grow(q.partitions, 1)[:count+1]
	q.partitions[count].partition = partition
	return &q.partitions[count]
}

// run appends everything, and leaves the queue empty. It reports whether any
// write has yet to commit or to be synced.
func (q *appendQueue) run() (pending bool) {
	for i := range q.partitions {
		queued := &q.partitions[i]
		queued.partition.AppendAll(queued.attempts)
		for j, asker := range queued.askers {
			asker.production.record(queued.partition, queued.attempts[j].Written, queued.attempts[j].Err, asker.reply)
			pending = pending || !queued.attempts[j].Written.Committed
		}
		clear(queued.attempts)
		clear(queued.askers)
		*queued = queuedPartition{attempts: queued.attempts[:0], askers: queued.askers[:0]}
	}
	q.partitions, q.clock = q.partitions[:0], time.Time{}
	clear(q.places)
	return pending
}
