// Package assign holds the broker's assignors, and the sets of partitions that
// they deal in. Its functions are pure.
package assign

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/protocol"
)

// Partition names a partition by its topic's id.
type Partition struct {
	Topic protocol.UUID
	Index int32
}

// Compare orders partitions by topic and then by index.
func Compare(a, b Partition) int {
	return cmp.Or(bytes.Compare(a.Topic[:], b.Topic[:]), cmp.Compare(a.Index, b.Index))
}

// Set is partitions in order, each once.
type Set []Partition

// NewSet sorts partitions in place.
func NewSet(partitions []Partition) Set {
	slices.SortFunc(partitions, Compare)
	return slices.Compact(partitions)
}

// Append appends some of a topic's partitions to dst.
func Append(dst []Partition, topic protocol.UUID, indexes []int32) []Partition {
	for _, index := range indexes {
		dst = append(dst, Partition{topic, index})
	}
	return dst
}

// Has reports whether p is in the set.
func (s Set) Has(p Partition) bool {
	_, found := slices.BinarySearchFunc(s, p, Compare)
	return found
}

// between returns the partitions from first to last, both included.
func (s Set) between(first, last Partition) Set {
	from, _ := slices.BinarySearchFunc(s, first, Compare)
	to, found := slices.BinarySearchFunc(s, last, Compare)
	if found {
		to++
	}
	return s[from:to]
}

// Topics yields each topic with its partitions, as the wire lists them.
func (s Set) Topics() iter.Seq2[protocol.UUID, []int32] {
	return func(yield func(protocol.UUID, []int32) bool) {
		var indexes []int32
		for i, p := range s {
			indexes = append(indexes, p.Index)
			if i+1 == len(s) || s[i+1].Topic != p.Topic {
				if !yield(p.Topic, indexes) {
					return
				}
				indexes = nil
			}
		}
	}
}

// CountTopics returns how many times Topics yields.
func (s Set) CountTopics() (count int) {
	for i, p := range s {
		if i == 0 || s[i-1].Topic != p.Topic {
			count++
		}
	}
	return count
}

// Member is an assignor's input for one member.
type Member struct {
	ID         string
	InstanceID *string
	// Topics are the topics that it subscribes to and that exist, each once.
	Topics []view.Topic
	// Target is what it was given last time.
	Target Set
}

// Assignor returns each member's partitions, in the members' order. Every
// partition of a subscribed topic goes to exactly one of its subscribers.
type Assignor func([]Member) []Set

// Named returns the assignor that a member asks for, or nil.
func Named(name string) Assignor {
	switch name {
	case "uniform":
		return Uniform
	case "range":
		return Range
	}
	return nil
}
