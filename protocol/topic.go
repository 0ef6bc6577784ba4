package protocol

import (
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
)

// The topics in which the coordinators keep their state.
const (
	ConsumerOffsetsTopic  = "__consumer_offsets"
	TransactionStateTopic = "__transaction_state"
	ShareGroupStateTopic  = "__share_group_state"
)

// SchemasTopic holds a schema registry's state. To clients it is a topic like any other.
const SchemasTopic = "_schemas"

// maxTopicNameLength leaves room for a partition number in a 255-byte file name.
const maxTopicNameLength = 249

// TopicPartition names one partition of a topic.
type TopicPartition struct {
	Topic     string
	Partition int32
}

// String returns "topic-partition", which is also the name of its directory.
func (tp TopicPartition) String() string {
	return tp.Topic + "-" + strconv.Itoa(int(tp.Partition))
}

// IsInternalTopic reports whether a coordinator owns the topic.
func IsInternalTopic(name string) bool {
	return name == ConsumerOffsetsTopic || name == TransactionStateTopic || name == ShareGroupStateTopic
}

// CheckTopicName returns INVALID_TOPIC_EXCEPTION unless a topic may bear name.
func CheckTopicName(name string) error {
	switch {
	case name == "", name == ".", name == "..":
		return Errorf(kerr.InvalidTopicException, "a topic cannot be named %q", name)
	case len(name) > maxTopicNameLength:
		return Errorf(kerr.InvalidTopicException, "a topic name has at most %d characters, not %d", maxTopicNameLength, len(name))
	case strings.ContainsFunc(name, illegalInTopicName):
		return Errorf(kerr.InvalidTopicException, "topic name %q may hold only ASCII letters, digits, '.', '_' and '-'", name)
	}
	return nil
}

func illegalInTopicName(r rune) bool {
	legal := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '.' || r == '_' || r == '-'
	return !legal
}
