package assign

import (
	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/klamm/klamm/coordinator/internal/record"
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

// EncodeTarget returns the value of a member's target assignment record.
func EncodeTarget(target Set) []byte { return record.AppendTags(target.AppendTo(record.NewValue())) }

// DecodeTarget reverses [EncodeTarget].
func DecodeTarget(r *record.Reader) Set {
	target := ReadSet(r)
	r.Tags()
	return target
}
