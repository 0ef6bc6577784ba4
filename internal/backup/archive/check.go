package archive

import (
	"errors"
	"fmt"
	"math"

	"github.com/klamm/klamm/protocol"
)

// These bounds are beyond any cluster, and leave a restore room to add to the numbers.
const (
	maxOffset      = 1 << 62
	maxProducerID  = 1<<62 + 1<<61
	maxLeaderEpoch = math.MaxInt32 - 1<<20
	maxFileBytes   = 1 << 32
)

// check refuses a manifest that no backup could have written. A checksum shows only that it has not changed by accident.
func (m *Manifest) check() error {
	if m.ClusterID == "" || m.NextProducerID < 0 || m.NextProducerID > maxProducerID {
		return errors.New("its cluster id or next producer id is not valid")
	}
	names, byID, files := map[string]bool{}, map[protocol.UUID]*Topic{}, map[uint64]bool{}
	for i, topic := range m.Topics {
		if err := protocol.CheckTopicName(topic.Name); err != nil {
			return err
		}
		if names[topic.Name] || byID[topic.ID] != nil || topic.ID.IsZero() || len(topic.Partitions) == 0 {
			return fmt.Errorf("topic %s is listed twice, or lacks an id or partitions", topic.Name)
		}
		names[topic.Name], byID[topic.ID] = true, &m.Topics[i]
	}
	for name, p := range m.Partitions() {
		if !p.isValid(files) || protocol.IsInternalTopic(name.Topic) && p.EndOffset > 0 {
			return fmt.Errorf("the offsets, epochs or files of partition %s are not valid", name)
		}
	}
	groups := map[string]bool{}
	for _, group := range m.Groups {
		homeless := !names[protocol.ConsumerOffsetsTopic] || group.Share && len(group.Offsets) > 0 && !names[protocol.ShareGroupStateTopic]
		if homeless || len(group.ID) > math.MaxInt16 || groups[string(group.ID)] {
			return fmt.Errorf("group %.100q is listed twice, has too long an id, or lacks its coordinator's topic", group.ID)
		}
		groups[string(group.ID)] = true
		for _, at := range group.Offsets {
			topic := byID[at.TopicID]
			if topic == nil || at.Partition < 0 || int(at.Partition) >= len(topic.Partitions) ||
				at.Offset > topic.Partitions[at.Partition].EndOffset || len(at.Metadata) > math.MaxInt16 {
				return fmt.Errorf("group %.100q has an offset that is in no partition of the backup", group.ID)
			}
		}
	}
	return nil
}

// isValid adds the partition's files to those that are taken.
func (p *Partition) isValid(taken map[uint64]bool) bool {
	if p.StartOffset < 0 || p.EndOffset < p.StartOffset || p.EndOffset > maxOffset || p.LeaderEpoch < 0 || p.LeaderEpoch > maxLeaderEpoch {
		return false
	}
	end := p.StartOffset
	for _, file := range p.Files {
		if taken[file.Number] || file.Bytes <= 0 || file.Bytes > maxFileBytes || file.EndOffset <= end || file.EndOffset > p.EndOffset {
			return false
		}
		taken[file.Number], end = true, file.EndOffset
	}
	return true
}
