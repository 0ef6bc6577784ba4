package groups

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/offsets"
	"github.com/klamm/klamm/protocol"
)

// mirroredPerBatch keeps offsets with the longest metadata within one batch.
const mirroredPerBatch = 100

// CommitMirrored stores a source's offsets, and deletes those that are negative.
func (s *State) CommitMirrored(id string, partitions []offsets.Partition) (err error) {
	if g := s.groups[id]; g != nil && !g.IsEmpty() {
		return protocol.Errorf(kerr.NonEmptyGroup, "it has members here")
	}
	if s.offsets.HasOwn(id) {
		return protocol.Errorf(kerr.NonEmptyGroup, "it has committed here by itself")
	}
	var kept []offsets.Partition
	for _, p := range partitions {
		if p.Offset >= 0 {
			// The source's leader epochs mean nothing here.
			p.LeaderEpoch = -1
			kept = append(kept, p)
			continue
		}
		s.offsets.AddTombstone(id, p.TopicPartition)
		if err := s.shard.Spill(); err != nil {
			return err
		}
	}
	if err := s.shard.Flush(); err != nil {
		return err
	}
	for batch := range slices.Chunk(kept, mirroredPerBatch) {
		if err := s.Commit(&offsets.Commit{Group: id, Generation: -1, Mirrored: true, Partitions: batch}); err != nil {
			return err
		}
	}
	for _, p := range kept {
		err = cmp.Or(err, p.Err)
	}
	return err
}

// VisitMirrored passes on the offsets that CommitMirrored has stored.
func (s *State) VisitMirrored(visit func(group string, at protocol.TopicPartition, entry offsets.Entry)) {
	s.offsets.VisitMirrored(visit)
}

// isFollowed reports whether a mirror still keeps an offset in line with its source.
func (s *State) isFollowed(at protocol.TopicPartition, entry offsets.Entry) bool {
	if !entry.Mirrored {
		return false
	}
	topic, _ := s.broker.Metadata().Topic(at.Topic)
	return topic.ReadOnly
}

// renewFollowed dates followed offsets anew, several times in each retention period. They cannot
// expire while they are followed, and so have nearly a whole period left after the promotion.
func (s *State) renewFollowed(nowMs, retentionMs int64) (err error) {
	s.offsets.VisitMirrored(func(group string, at protocol.TopicPartition, entry offsets.Entry) {
		if err == nil && nowMs-entry.CommitMs >= retentionMs/8 && s.isFollowed(at, entry) && !s.offsets.IsPending(group, at) {
			entry.CommitMs = nowMs
			s.offsets.Add(group, at, &entry)
			err = s.shard.Spill()
		}
	})
	return err
}
