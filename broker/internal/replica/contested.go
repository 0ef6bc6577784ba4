package replica

import (
	"maps"
	"slices"

	"github.com/klamm/klamm/broker/internal/metadata"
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

func (r *role) contests(self int32) bool {
	return (r.err == nil || r.postponed) && r.state != nil && r.state.Contested() && slices.Contains(r.state.LastKnownELR, self)
}

// LogEnds returns where the logs end that this broker could lead with, if they
// prove the longest. complete is false while one of them is yet to be opened.
func (s *Set) LogEnds() (ends []metadata.LogEnd, complete bool) {
	s.mu.RLock()
	partitions := slices.Collect(maps.Values(s.contested))
	s.mu.RUnlock()

	complete = true
	for _, partition := range partitions {
		switch role := partition.role.Load(); {
		case !role.contests(s.options.NodeID):
		case role.postponed:
			complete = false
		default:
			ends = append(ends, metadata.LogEnd{
				TopicID: partition.id.TopicID, Partition: partition.id.Partition,
				LeaderEpoch: role.state.LeaderEpoch, Offset: role.log.Offsets().End,
			})
		}
	}
	return ends, complete
}
