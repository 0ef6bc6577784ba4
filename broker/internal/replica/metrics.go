package replica

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/klamm/klamm/broker/internal/diskhealth"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/metrics"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// Traffic is what a broker has appended to a topic as a leader, and has sent to its consumers.
type Traffic struct{ BytesIn, RecordsIn, BytesOut int64 }

// partitionTraffic fills a cache line, so that no two partitions write to the same.
type partitionTraffic struct {
	bytesIn, recordsIn, bytesOut atomic.Int64
	_                            [40]byte
}

// topicTraffic keeps a partition's counters for as long as its topic exists, also once the
// replica has moved away. A topic's sum would otherwise fall, which Prometheus takes for a restart.
type topicTraffic struct {
	mutex  sync.Mutex
	topics map[protocol.UUID]map[int32]*partitionTraffic
}

func (t *topicTraffic) of(id storage.ID) *partitionTraffic {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.topics == nil {
		t.topics = make(map[protocol.UUID]map[int32]*partitionTraffic)
	}
	if t.topics[id.TopicID] == nil {
		t.topics[id.TopicID] = make(map[int32]*partitionTraffic)
	}
	partitions := t.topics[id.TopicID]
	if partitions[id.Partition] == nil {
		partitions[id.Partition] = new(partitionTraffic)
	}
	return partitions[id.Partition]
}

func (t *topicTraffic) dropDeleted(change metadata.Change) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, id := range change.Topics {
		if change.New.TopicByID(id) == nil {
			delete(t.topics, id)
		}
	}
}

// Traffic returns the totals since the start of each topic of which the broker has had a replica.
func (s *Set) Traffic() map[protocol.UUID]Traffic {
	s.traffic.mutex.Lock()
	defer s.traffic.mutex.Unlock()
	totals := make(map[protocol.UUID]Traffic, len(s.traffic.topics))
	for id, partitions := range s.traffic.topics {
		var total Traffic
		for _, p := range partitions {
			total.BytesIn += p.bytesIn.Load()
			total.RecordsIn += p.recordsIn.Load()
			total.BytesOut += p.bytesOut.Load()
		}
		totals[id] = total
	}
	return totals
}

// ReplicationTime returns how long appends have taken to commit, in partitions with a follower in sync.
func (s *Set) ReplicationTime() metrics.Distribution { return s.replicationTime.Sum() }

// DiskHealth describes the node's directories without touching them.
func (s *Set) DiskHealth() []diskhealth.Health { return s.options.Disks.Health() }

// CountConsumed counts bytes of records that go to a consumer.
func (p *Partition) CountConsumed(bytes int) { p.traffic.bytesOut.Add(int64(bytes)) }

// timedAppend is the one append of a partition whose commit is being timed, or zero.
type timedAppend struct {
	endOffset int64
	at        time.Time
}

// countAppends takes the outcomes of one write to the log. The caller holds mu.
func (p *Partition) countAppends(role *role, writes []storage.Attempt, now time.Time) {
	var bytes, records, endOffset int64
	for i := range writes {
		if write := &writes[i]; write.Err == nil && !write.Appended.Duplicate && (!write.FromCoordinator || !write.Batch.IsControl()) {
			endOffset = write.Appended.EndOffset
			bytes, records = bytes+int64(len(write.Batch)), records+endOffset-write.Appended.BaseOffset
		}
	}
	p.traffic.bytesIn.Add(bytes)
	p.traffic.recordsIn.Add(records)
	if p.timed.endOffset == 0 && len(role.state.ISR) > 1 {
		p.timed = timedAppend{endOffset, now}
	}
}

// timeCommit follows a move of the high watermark. The caller holds mu.
func (p *Partition) timeCommit() {
	if p.timed.endOffset != 0 && p.timed.endOffset <= p.highWatermark {
		p.set.replicationTime.Observe(p.stripe, time.Since(p.timed.at), 1)
		p.timed = timedAppend{}
	}
}
