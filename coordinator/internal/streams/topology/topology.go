// Package topology checks the topology of a Kafka Streams application, and works
// out from the cluster's topics which tasks and internal topics it has. Its
// functions are pure, and take time in proportion to the topology's size.
package topology

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// The limits of a topology.
const (
	// MaxIDBytes bounds a subtopology's id, which is part of every task's name. Kafka Streams uses numbers.
	MaxIDBytes = 255
	// MaxBytes leaves room for the topology's record in a batch of the default size.
	MaxBytes = 1_000_000
	// MaxTasks does the same for the record of a member that has all the tasks.
	MaxTasks = 100_000
	// MaxInputPartitions bounds what all tasks read, which is listed for interactive queries.
	MaxInputPartitions = 1_000_000
)

// Subtopology is the part of a topology between two repartitionings.
type Subtopology = kmsg.StreamsGroupHeartbeatRequestTopologySubtopology

// Topology is what an application reads and stores. It is never changed.
type Topology struct {
	Epoch int32
	// Subtopologies is in the order of their ids, taken as numbers.
	Subtopologies []Subtopology
}

// New returns the topology that a joining member sent. It shares the request's memory.
func New(sent *kmsg.StreamsGroupHeartbeatRequestTopology) *Topology {
	return &Topology{sent.Epoch, slices.SortedStableFunc(slices.Values(sent.Subtopologies), compareIDs)}
}

func compareIDs(a, b Subtopology) int {
	return cmp.Or(cmp.Compare(len(a.SubtopologyID), len(b.SubtopologyID)), cmp.Compare(a.SubtopologyID, b.SubtopologyID))
}

// Inputs returns the topics that a subtopology's tasks read, in order and each once.
func Inputs(s *Subtopology) []string {
	inputs := slices.Clone(s.SourceTopics)
	for _, topic := range s.RepartitionSourceTopics {
		inputs = append(inputs, topic.Topic)
	}
	slices.Sort(inputs)
	return slices.Compact(inputs)
}

func invalid(format string, args ...any) error {
	return protocol.Errorf(kerr.StreamsInvalidTopology, format, args...)
}

// Check refuses a topology that is wrong whatever topics exist.
func (t *Topology) Check() error {
	if t.Epoch < 0 {
		return invalid("the topology's epoch is %d, and cannot be negative", t.Epoch)
	}
	for i := range t.Subtopologies {
		s := &t.Subtopologies[i]
		if len(s.SubtopologyID) > MaxIDBytes {
			return invalid("a subtopology's id has %d bytes, where at most %d are allowed", len(s.SubtopologyID), MaxIDBytes)
		}
		if i > 0 && t.Subtopologies[i-1].SubtopologyID == s.SubtopologyID {
			return invalid("two subtopologies have the id %q", s.SubtopologyID)
		}
		if err := checkSubtopology(s); err != nil {
			return err
		}
	}
	return nil
}

func checkSubtopology(s *Subtopology) error {
	for _, topic := range s.StateChangelogTopics {
		if topic.NumPartitions != 0 {
			return invalid("changelog topic %.250q asks for %d partitions, but it must have one for each task; send 0", topic.Topic, topic.NumPartitions)
		}
	}
	for _, topic := range s.RepartitionSourceTopics {
		if topic.NumPartitions < 0 {
			return invalid("repartition topic %.250q asks for %d partitions", topic.Topic, topic.NumPartitions)
		}
	}
	for _, group := range s.CopartitionGroups {
		if !indexesWithin(group.SourceTopics, len(s.SourceTopics)) || !indexesWithin(group.RepartitionSourceTopics, len(s.RepartitionSourceTopics)) {
			return invalid("a copartition group of subtopology %q points at a topic that the subtopology does not list", s.SubtopologyID)
		}
	}
	return nil
}

func indexesWithin(indexes []int16, length int) bool {
	return !slices.ContainsFunc(indexes, func(index int16) bool { return index < 0 || int(index) >= length })
}
