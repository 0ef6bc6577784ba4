package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// InitialTopic is a topic to create at start. Zero counts take the broker's defaults.
type InitialTopic struct {
	Name       string
	Partitions int32
	Replicas   int16
	Settings   map[string]string
}

// InitialTopics returns the topics that klamm.topics names.
func (s *Settings) InitialTopics() []InitialTopic {
	topics, _ := ParseTopics(setting.KlammTopics.Get(s)) // checked when it was loaded
	return topics
}

func checkTopics(text string) error {
	_, err := ParseTopics(text)
	return err
}

// ParseTopics reads the value of klamm.topics.
func ParseTopics(text string) ([]InitialTopic, error) {
	var topics []InitialTopic
	for item := range strings.FieldsSeq(text) {
		parts := strings.Split(item, ":")
		valid := len(parts) <= 4
		count := func(at, bits int) int64 {
			if at >= len(parts) {
				return 0
			}
			number, err := strconv.ParseInt(parts[at], 10, bits)
			valid = valid && err == nil && number > 0
			return number
		}
		topic := InitialTopic{Name: parts[0], Partitions: int32(count(1, 32)), Replicas: int16(count(2, 16))}
		if !valid {
			return nil, fmt.Errorf("has %q, which is not NAME[:PARTITIONS[:REPLICAS[:CLEANUP.POLICY]]]", item)
		}
		if err := protocol.CheckTopicName(topic.Name); err != nil {
			return nil, fmt.Errorf("has a bad name: %w", err)
		}
		if len(parts) == 4 {
			policy, err := topicScope.keys()["cleanup.policy"].canonical(parts[3])
			if err != nil {
				return nil, fmt.Errorf("has %q, whose cleanup policy %w", item, err)
			}
			topic.Settings = map[string]string{"cleanup.policy": policy}
		}
		topics = append(topics, topic)
	}
	return topics, nil
}

// Differences words what an entry asks for and a topic does not have.
func (t InitialTopic) Differences(held InitialTopic, settings *Settings) (differences []string) {
	if t.Partitions > 0 && t.Partitions != held.Partitions {
		differences = append(differences, fmt.Sprintf("a partition count of %s, not %d", countOrDefault(int(held.Partitions)), t.Partitions))
	}
	if t.Replicas > 0 && t.Replicas != held.Replicas {
		differences = append(differences, fmt.Sprintf("a replication factor of %s, not %d", countOrDefault(int(held.Replicas)), t.Replicas))
	}
	for _, key := range slices.Sorted(maps.Keys(t.Settings)) {
		value, own := held.Settings[key]
		if key == "cleanup.policy" {
			value = strings.Join(setting.TopicCleanupPolicy.Get(settings.Topic(held.Settings)), ",")
		} else if !own {
			value = "its default"
		}
		if value != t.Settings[key] {
			differences = append(differences, fmt.Sprintf("%s at %s, not %s", key, value, t.Settings[key]))
		}
	}
	return differences
}

func countOrDefault(count int) string {
	if count == 0 {
		return "the default"
	}
	return strconv.Itoa(count)
}
