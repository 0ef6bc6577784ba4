package active

import (
	"maps"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/cluster/quorum"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// describeQuorum shows Raft in Kafka's terms. The entry at index 1 has offset 0,
// so the last index is also the end offset.
func (t *term) describeQuorum(request *kmsg.DescribeQuorumRequest) *kmsg.DescribeQuorumResponse {
	response := kmsg.NewPtrDescribeQuorumResponse()
	known := len(request.Topics) == 1 && request.Topics[0].Topic == metadata.LogTopic &&
		len(request.Topics[0].Partitions) == 1 && request.Topics[0].Partitions[0].Partition == 0
	for _, asked := range request.Topics {
		topic := kmsg.NewDescribeQuorumResponseTopic()
		topic.Topic = asked.Topic
		for _, asked := range asked.Partitions {
			partition := kmsg.NewDescribeQuorumResponseTopicPartition()
			partition.Partition, partition.ErrorMessage = asked.Partition, new("")
			if known {
				t.describeLog(&partition)
			} else {
				partition.ErrorCode = kerr.UnknownTopicOrPartition.Code
				partition.ErrorMessage = new("the only quorum is partition 0 of " + metadata.LogTopic)
			}
			topic.Partitions = append(topic.Partitions, partition)
		}
		response.Topics = append(response.Topics, topic)
	}
	response.ErrorMessage = new("")
	if known {
		response.Nodes = t.describeVoters()
	}
	return response
}

func (t *term) describeLog(partition *kmsg.DescribeQuorumResponseTopicPartition) {
	partition.LeaderID = t.NodeID
	partition.LeaderEpoch = int32(t.Quorum.Term())
	partition.HighWatermark = int64(t.Quorum.CommitIndex())

	t.mu.Lock()
	observers := maps.Clone(t.nodes)
	t.mu.Unlock()
	for _, member := range t.Quorum.Members() {
		state := replicaState(member.NodeID(), member.DirectoryID(), t.Quorum.Progress(member))
		if member.Voter {
			partition.CurrentVoters = append(partition.CurrentVoters, state)
		} else {
			partition.Observers = append(partition.Observers, state)
		}
		delete(observers, member.NodeID())
	}
	for _, nodeID := range slices.Sorted(maps.Keys(observers)) {
		if seen := observers[nodeID].Load(); seen.connected {
			// An observer is sent only decisions, so Raft's own entries are no lag.
			if seen.index >= t.Loader.Image().Index() {
				seen.index = uint64(partition.HighWatermark)
			}
			progress := quorum.Progress{Index: seen.index, Heard: seen.heard, CaughtUp: seen.caughtUp}
			partition.Observers = append(partition.Observers, replicaState(nodeID, seen.session.node.DirectoryID, progress))
		}
	}
}

func replicaState(nodeID int32, directory protocol.UUID, progress quorum.Progress) kmsg.DescribeQuorumResponseTopicPartitionReplicaState {
	state := kmsg.NewDescribeQuorumResponseTopicPartitionReplicaState()
	state.ReplicaID, state.ReplicaDirectoryID, state.LogEndOffset = nodeID, directory, -1
	if !progress.Heard.IsZero() {
		state.LogEndOffset = int64(progress.Index)
	}
	state.LastFetchTimestamp, state.LastCaughtUpTimestamp = timestamp(progress.Heard), timestamp(progress.CaughtUp)
	return state
}

func timestamp(at time.Time) int64 {
	if at.IsZero() {
		return -1
	}
	return at.UnixMilli()
}

// describeVoters gives no listener for a controller that has no port.
func (t *term) describeVoters() []kmsg.DescribeQuorumResponseNode {
	var nodes []kmsg.DescribeQuorumResponseNode
	for _, voter := range t.Quorum.Voters() {
		node := kmsg.NewDescribeQuorumResponseNode()
		node.NodeID = voter.NodeID()
		host, portText, _ := net.SplitHostPort(t.addressOf(voter))
		if port, err := strconv.ParseUint(portText, 10, 16); err == nil {
			listener := kmsg.NewDescribeQuorumResponseNodeListener()
			listener.Name, listener.Host, listener.Port = t.Settings.Node().ControllerListener, host, uint16(port)
			node.Listeners = append(node.Listeners, listener)
		}
		nodes = append(nodes, node)
	}
	return nodes
}
