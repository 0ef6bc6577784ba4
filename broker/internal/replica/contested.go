package replica

import (
	"maps"
	"slices"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/storage"
)

// noteContested keeps the list of partitions that wait to hear from this broker,
// so that LogEnds need not look at all the others.
func (s *Set) noteContested(partition *Partition, role *role) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if role.contests(s.options.NodeID) {
		s.contested[keyOf(partition.id)] = partition
	} else {
		delete(s.contested, keyOf(partition.id))
	}
}

// contests reports whether an election, now or later, depends on where this log ends.
func (r *role) contests(self int32) bool {
	return (r.err == nil || r.unopened || isOffline(r.err)) && r.state != nil && r.state.AwaitsLogEnd(self)
}

// LogEnds returns where the logs end that the controller waits to hear of, to one
// goroutine at a time. complete is false while one of them cannot be read.
func (s *Set) LogEnds() (ends []metadata.LogEnd, complete bool) {
	s.mu.RLock()
	partitions := slices.Collect(maps.Values(s.contested))
	s.mu.RUnlock()

	complete = true
	for _, partition := range partitions {
		role := partition.role.Load()
		if !role.contests(s.options.NodeID) {
			continue
		}
		end, ok := partition.logEnd(role)
		if !ok {
			complete = false
			continue
		}
		end.TopicID, end.Partition, end.Offline = partition.id.TopicID, partition.id.Partition, role.failed()
		end.LeaderEpoch, end.PartitionEpoch, end.Synced = role.state.LeaderEpoch, role.state.PartitionEpoch, s.syncAcks
		ends = append(ends, end)
	}
	return ends, complete
}

func (p *Partition) logEnd(role *role) (end metadata.LogEnd, ok bool) {
	switch {
	case role.log != nil:
		return endOf(role.log), true
	case role.unopened, role.state.Leader != metadata.NoLeader:
		return end, false
	case p.remains == nil:
		offset, epoch, err := p.set.store.Remains(p.set.running, p.id)
		if err != nil {
			return end, false
		}
		p.remains = &metadata.LogEnd{
			Offset: offset, HighWatermark: p.set.store.SavedHighWatermark(p.id), Epochs: []metadata.EpochEnd{{Epoch: epoch, Offset: offset}},
		}
	}
	return *p.remains, true
}

func endOf(log *storage.Log) metadata.LogEnd {
	offsets := log.Offsets()
	end := metadata.LogEnd{Offset: offsets.End, HighWatermark: offsets.HighWatermark}
	for offset := end.Offset; len(end.Epochs) == 0 || offset > end.HighWatermark; {
		epoch := log.EpochAt(offset - 1)
		if epoch < 0 {
			break
		}
		end.Epochs = append(end.Epochs, metadata.EpochEnd{Epoch: epoch, Offset: offset})
		_, start := log.EpochEnd(epoch - 1)
		offset = min(start, offset-1)
	}
	return end
}
