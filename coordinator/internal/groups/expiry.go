package groups

import (
	"time"

	"github.com/klamm/klamm/coordinator/offsets"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

func (s *State) scheduleExpiry() {
	s.expiry.Reset(setting.OffsetsRetentionCheckIntervalMs.Get(s.broker.Settings()))
}

// expire deletes the offsets whose retention has run out, and then the groups
// that have neither members nor offsets. A shard with no groups has no timer.
func (s *State) expire() {
	s.DropOffsetsOfDeletedTopics(nil)
	err := s.expireOffsets()
	if err == nil {
		err = s.expireGroups()
	}
	if err != nil {
		s.shard.Logger().Warn().Err(err).Int32("partition", s.shard.Partition()).Msg("cannot expire offsets; trying again at the next check")
	}
	if len(s.groups) > 0 {
		s.scheduleExpiry()
	}
}

func (s *State) expireOffsets() error {
	nowMs, retentionMs := time.Now().UnixMilli(), setting.OffsetsRetentionMinutes.Get(s.broker.Settings()).Milliseconds()
	if err := s.renewFollowed(nowMs, retentionMs); err != nil {
		return err
	}
	for id, g := range s.groups {
		err := s.offsets.DeleteIf(id, func(at protocol.TopicPartition, entry offsets.Entry) bool {
			sinceMs, expires := g.RetainedSince(entry.CommitMs)
			switch {
			case !expires, g.IsSubscribedTo(at.Topic), s.offsets.IsPending(id, at), s.isFollowed(at, entry):
				return false
			case entry.Mirrored:
				return nowMs-max(sinceMs, entry.CommitMs) >= retentionMs
			case entry.ExpireMs != -1:
				return nowMs >= entry.ExpireMs
			default:
				return nowMs-sinceMs >= retentionMs
			}
		})
		if err != nil {
			return err
		}
	}
	return s.shard.Flush()
}

func (s *State) expireGroups() error {
	for id, g := range s.groups {
		if _, expires := g.RetainedSince(0); expires && g.IsEmpty() && !s.offsets.Holds(id) {
			g.AddTombstones()
			if err := s.shard.Spill(); err != nil {
				return err
			}
		}
	}
	return s.shard.Flush()
}

// DropOffsetsOfDeletedTopics deletes the offsets of topics that have just been deleted, but
// for those that bear the id of a new topic of the same name. Given none, it looks at all
// offsets, and deletes those whose topic id no longer exists.
func (s *State) DropOffsetsOfDeletedTopics(deleted []view.Topic) {
	if err := s.dropOffsetsOfDeletedTopics(deleted); err != nil {
		s.shard.Logger().Warn().Err(err).Int32("partition", s.shard.Partition()).Msg("cannot delete the offsets of deleted topics")
	}
}

func (s *State) dropOffsetsOfDeletedTopics(deleted []view.Topic) error {
	var names []string
	for _, topic := range deleted {
		names = append(names, topic.Name)
	}
	if deleted == nil {
		names = s.offsets.Topics()
	}
	metadata := s.broker.Metadata()
	for _, name := range names {
		err := s.offsets.DeleteOfTopicIf(name, func(entry offsets.Entry) bool {
			return outlivedTopic(metadata, name, entry) || entry.TopicID.IsZero() && deleted != nil
		})
		if err != nil {
			return err
		}
	}
	return s.shard.Flush()
}

// outlivedTopic reports whether an offset's topic has been deleted. The topic
// cannot merely be too new for this broker: whoever took the commit knew the
// topic before it knew of the change of leader that brought the shard here.
func outlivedTopic(metadata view.Metadata, name string, entry offsets.Entry) bool {
	if entry.TopicID.IsZero() {
		return false
	}
	topic, _ := metadata.Topic(name)
	return topic.ID != entry.TopicID
}
