package assign

import (
	"encoding/binary"
	"hash/fnv"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/view"
)

// AppendTo appends the set as the records of modern groups hold it.
func (s Set) AppendTo(dst []byte) []byte {
	dst = kbin.AppendCompactArrayLen(dst, s.CountTopics())
	for topic, indexes := range s.Topics() {
		dst = record.AppendTags(record.AppendInt32s(kbin.AppendUuid(dst, topic), indexes))
	}
	return dst
}

// ReadSet reverses [Set.AppendTo].
func ReadSet(r *record.Reader) Set {
	var partitions []Partition
	r.Each(func() {
		partitions = Append(partitions, r.Uuid(), r.Int32s())
		r.Tags()
	})
	return NewSet(partitions)
}

// Fingerprint returns a number that changes when any of the named topics is
// created, grown or deleted, and so calls for a new assignment. It is zero if
// none exists. Kafka computes the same field another way, so a group that comes
// from Kafka has one needless epoch, in which nothing moves.
func Fingerprint(metadata view.Metadata, names map[string]int) (sum int64) {
	hash := fnv.New64a()
	for name := range names {
		if topic, ok := metadata.Topic(name); ok {
			hash.Reset()
			_, _ = hash.Write(append(binary.BigEndian.AppendUint32(nil, uint32(topic.Partitions)), topic.ID[:]...)) // never fails
			sum += int64(hash.Sum64())
		}
	}
	return sum
}
