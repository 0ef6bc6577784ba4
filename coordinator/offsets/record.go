package offsets

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/protocol"
)

// The versions of OffsetCommitValue that matter.
const (
	versionWithExpiry      = 1
	versionWithLeaderEpoch = 3
	latestVersion          = 4
)

// Add adds the record that commits an offset to the shard's batch.
func (s *Store) Add(groupID string, at protocol.TopicPartition, entry *Entry) {
	value := kmsg.OffsetCommitValue{
		Version: latestVersion, Offset: entry.Offset, LeaderEpoch: entry.LeaderEpoch, Metadata: entry.Metadata,
		CommitTimestamp: entry.CommitMs, ExpireTimestamp: entry.ExpireMs, TopicID: entry.TopicID,
	}
	if entry.ExpireMs != -1 {
		value.Version = versionWithExpiry
	}
	if entry.Mirrored {
		value.UnknownTags.Set(mirroredTag, nil)
	}
	s.value = value.AppendTo(s.value[:0])
	s.shard.Add(s.encodeKey(groupID, at), s.value)
}

// AddTombstone adds the record that deletes an offset to the shard's batch.
func (s *Store) AddTombstone(groupID string, at protocol.TopicPartition) {
	s.shard.Add(s.encodeKey(groupID, at), nil)
}

func (s *Store) encodeKey(groupID string, at protocol.TopicPartition) []byte {
	key := kmsg.OffsetCommitKey{Version: int16(record.OffsetCommit), Group: groupID, Topic: at.Topic, Partition: at.Partition}
	s.key = key.AppendTo(s.key[:0])
	return s.key
}

// Apply takes in an offset commit or its tombstone. For a commit to a
// partition that has been seen before, with no metadata, it allocates nothing.
func (s *Store) Apply(r *protocol.Record, producerID int64) error {
	var key kmsg.OffsetCommitKey
	if err := key.UnsafeReadFrom(r.Key); err != nil {
		return fmt.Errorf("decoding the key of an offset commit: %w", err)
	}
	if r.Value == nil {
		s.remove(key.Group, key.Topic, key.Partition)
		return nil
	}
	entry, known, err := DecodeEntry(r.Value)
	if known {
		entry.position = r.Offset
		s.put(key.Group, key.Topic, key.Partition, entry, producerID)
	}
	return err
}

// DecodeEntry reads the value of an offset commit. A version from a later Kafka is not known, and no error.
func DecodeEntry(encoded []byte) (entry Entry, known bool, err error) {
	if record.Version(encoded) > latestVersion {
		return Entry{}, false, nil
	}
	var value kmsg.OffsetCommitValue
	if err := value.UnsafeReadFrom(encoded); err != nil {
		return Entry{}, false, fmt.Errorf("decoding an offset commit: %w", err)
	}
	entry = Entry{
		Offset: value.Offset, LeaderEpoch: -1, Metadata: strings.Clone(value.Metadata), TopicID: value.TopicID,
		CommitMs: value.CommitTimestamp, ExpireMs: -1,
	}
	value.UnknownTags.Each(func(tag uint32, _ []byte) { entry.Mirrored = entry.Mirrored || tag == mirroredTag })
	if value.Version >= versionWithLeaderEpoch {
		entry.LeaderEpoch = value.LeaderEpoch
	}
	if value.Version == versionWithExpiry {
		entry.ExpireMs = value.ExpireTimestamp
	}
	return entry, true, nil
}
