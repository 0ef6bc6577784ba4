package protocol

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// StreamsStatus is something that a member of a streams group is told with each heartbeat, for as long as it holds.
type StreamsStatus int8

// The statuses, numbered as in Kafka.
const (
	StreamsStaleTopology StreamsStatus = iota
	StreamsMissingSourceTopics
	StreamsIncorrectlyPartitionedTopics
	StreamsMissingInternalTopics
	StreamsShutdownApplication
	StreamsAssignmentDelayed
	StreamsMissingClientTags
)

// With returns the status with its explanation, as a heartbeat's response carries it.
func (s StreamsStatus) With(format string, args ...any) *kmsg.StreamsGroupHeartbeatResponseStatus {
	return &kmsg.StreamsGroupHeartbeatResponseStatus{StatusCode: int8(s), StatusDetail: fmt.Sprintf(format, args...)}
}

// StreamsObstacle says why the topology of a streams group cannot run.
type StreamsObstacle struct {
	Status StreamsStatus
	Detail string
	// Topics lists those of the topology, any of which the detail may name.
	Topics []string
}

// StreamsInputs returns, by subtopology id, the topics that the tasks of a streams group read.
// Task n reads partition n of those that have one.
func StreamsInputs(group *kmsg.StreamsGroupDescribeResponseGroup) map[string][]string {
	inputs := map[string][]string{}
	if group.Topology == nil {
		return inputs
	}
	for _, subtopology := range group.Topology.Subtopologies {
		id := subtopology.SubtopologyID
		inputs[id] = append(inputs[id], subtopology.SourceTopics...)
		for _, repartition := range subtopology.RepartitionSourceTopics {
			inputs[id] = append(inputs[id], repartition.Topic)
		}
	}
	return inputs
}
