package topology

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// Configured is a topology held against the topics of one moment.
type Configured struct {
	// Obstacle says why no task can run yet. It is nil if the topology is ready.
	Obstacle *kmsg.StreamsGroupHeartbeatResponseStatus
	// Tasks holds the number of tasks by subtopology id, and InternalTopics the repartition and changelog
	// topics by name, with the partitions that they must have. Both are nil if the source topics do not fit.
	Tasks          map[string]int32
	InternalTopics map[string]kmsg.TopicInfo
}

// Partitions returns the number of a topic's partitions, or zero if it does not exist.
type Partitions func(topic string) int32

// Configure works out a topology's tasks and internal topics. It fails if the topology
// itself is at fault, and names an obstacle if other topics would make it work.
func (t *Topology) Configure(existing Partitions) (*Configured, error) {
	if err := t.Check(); err != nil {
		return nil, err
	}
	var missing []string
	for _, s := range t.Subtopologies {
		missing = append(missing, slices.DeleteFunc(slices.Clone(s.SourceTopics), func(topic string) bool { return existing(topic) > 0 })...)
	}
	if len(missing) > 0 {
		return &Configured{Obstacle: protocol.StreamsMissingSourceTopics.With("these source topics do not exist: %s", summarize(missing))}, nil
	}

	counts := partitionCounts{existing: existing, repartition: map[string]int32{}}
	if err := counts.propagate(t); err != nil {
		return nil, err
	}
	if obstacle := counts.copartition(t); obstacle != nil {
		return &Configured{Obstacle: obstacle}, nil
	}

	configured := &Configured{Tasks: map[string]int32{}, InternalTopics: map[string]kmsg.TopicInfo{}}
	var tasks, inputPartitions int64
	for i := range t.Subtopologies {
		s := &t.Subtopologies[i]
		count := counts.widestInput(s)
		if count == 0 {
			return nil, invalid("subtopology %q reads no topic", s.SubtopologyID)
		}
		configured.Tasks[s.SubtopologyID] = count
		tasks += int64(count)
		for _, topic := range Inputs(s) {
			inputPartitions += int64(counts.of(topic))
		}
		for _, topic := range s.RepartitionSourceTopics {
			topic.NumPartitions = counts.of(topic.Topic)
			configured.InternalTopics[topic.Topic] = topic
		}
		for _, topic := range s.StateChangelogTopics {
			topic.NumPartitions = count
			configured.InternalTopics[topic.Topic] = topic
		}
	}
	if tasks > MaxTasks || inputPartitions > MaxInputPartitions {
		return nil, invalid("the topology has %d tasks that read %d partitions, where at most %d and %d are allowed", tasks, inputPartitions, MaxTasks, MaxInputPartitions)
	}
	configured.Obstacle = configured.checkInternalTopics(existing)
	return configured, nil
}

func (c *Configured) checkInternalTopics(existing Partitions) *kmsg.StreamsGroupHeartbeatResponseStatus {
	var missing []string
	for _, name := range slices.Sorted(maps.Keys(c.InternalTopics)) {
		switch has, needs := existing(name), c.InternalTopics[name].NumPartitions; has {
		case needs:
		case 0:
			missing = append(missing, name)
		default:
			return protocol.StreamsIncorrectlyPartitionedTopics.With("internal topic %s has %d partitions, but the topology needs %d", name, has, needs)
		}
	}
	if len(missing) > 0 {
		return protocol.StreamsMissingInternalTopics.With("these internal topics do not exist yet: %s", summarize(missing))
	}
	return nil
}

// summarize names the first few of some topics.
func summarize(topics []string) string {
	const shown = 3
	slices.Sort(topics)
	if topics = slices.Compact(topics); len(topics) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(topics[:shown], ", "), len(topics)-shown)
	}
	return strings.Join(topics, ", ")
}

// partitionCounts holds how many partitions the topics have that tasks read.
type partitionCounts struct {
	existing Partitions
	// repartition holds what the repartition topics must have, as far as it is known.
	repartition map[string]int32
}

func (c partitionCounts) of(topic string) int32 {
	return cmp.Or(c.repartition[topic], c.existing(topic))
}

// widestInput returns the most partitions among those of a subtopology's inputs whose count is known.
func (c partitionCounts) widestInput(s *Subtopology) (count int32) {
	for _, topic := range s.SourceTopics {
		count = max(count, c.existing(topic))
	}
	for _, topic := range s.RepartitionSourceTopics {
		count = max(count, c.repartition[topic.Topic])
	}
	return count
}

// propagate gives a repartition topic that asks for no count that of the first subtopology to write to it.
func (c partitionCounts) propagate(t *Topology) error {
	var queue []*Subtopology
	readers := map[string][]*Subtopology{}
	for i := range t.Subtopologies {
		s := &t.Subtopologies[i]
		queue = append(queue, s)
		for _, topic := range s.RepartitionSourceTopics {
			readers[topic.Topic] = append(readers[topic.Topic], s)
			c.repartition[topic.Topic] = cmp.Or(topic.NumPartitions, c.repartition[topic.Topic])
		}
	}
	done := map[*Subtopology]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		s := queue[0]
		if done[s] {
			continue
		}
		count := c.widestInput(s)
		done[s] = count > 0
		for _, topic := range s.RepartitionSinkTopics {
			if count > 0 && c.repartition[topic] == 0 {
				c.repartition[topic] = count
				queue = append(queue, readers[topic]...)
			}
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(readers)) {
		if c.repartition[topic] == 0 {
			return invalid("no source topic leads to repartition topic %.250q, so the number of its partitions is unknown", topic)
		}
	}
	return nil
}

// copartition gives the topics that are joined with each other one count. Source topics and
// repartition topics that ask for a count dictate it, and otherwise the widest topic does.
//
// As in Kafka, a join with no source topic is bound by every count that the topology asks for,
// even by that of a topic outside the join. Both then give an application the same internal topics.
func (c partitionCounts) copartition(t *Topology) *kmsg.StreamsGroupHeartbeatResponseStatus {
	fixedAnywhere := c.fixedRepartitionTopics(t)
	for _, s := range t.Subtopologies {
		for _, group := range s.CopartitionGroups {
			var fixed, flexible []string
			for _, index := range group.SourceTopics {
				fixed = append(fixed, s.SourceTopics[index])
			}
			for _, index := range group.RepartitionSourceTopics {
				if topic := s.RepartitionSourceTopics[index]; topic.NumPartitions > 0 {
					fixed = append(fixed, topic.Topic)
				} else {
					flexible = append(flexible, topic.Topic)
				}
			}
			if len(group.SourceTopics) == 0 && len(group.RepartitionSourceTopics) > 0 {
				fixed = fixedAnywhere
			}
			var count int32
			for _, topic := range flexible {
				count = max(count, cmp.Or(c.existing(topic), c.repartition[topic]))
			}
			for _, topic := range fixed {
				if count = c.of(fixed[0]); c.of(topic) != count {
					return protocol.StreamsIncorrectlyPartitionedTopics.With(
						"topics %s and %s need the same number of partitions for a join, but have %d and %d", fixed[0], topic, count, c.of(topic))
				}
			}
			for _, topic := range flexible {
				c.repartition[topic] = count
			}
		}
	}
	return nil
}

// fixedRepartitionTopics returns the first repartition topic that asks for a count, and the first that asks for another.
func (c partitionCounts) fixedRepartitionTopics(t *Topology) (topics []string) {
	for _, s := range t.Subtopologies {
		for _, topic := range s.RepartitionSourceTopics {
			if topic.NumPartitions > 0 && (len(topics) == 0 || len(topics) == 1 && c.of(topic.Topic) != c.of(topics[0])) {
				topics = append(topics, topic.Topic)
			}
		}
	}
	return topics
}
