package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// ListOffsets finds the offset of a time, or of an end of the log. A leader
// first confirms that it has not been replaced, unless it is asked for its start.
//
// v0 answers with a list: where segments begin, at or before the time. v2 adds
// the isolation level, v4 leader epochs, v5 OFFSET_NOT_AVAILABLE, and v7, v8,
// v9 and v11 each one more special timestamp.
func init() {
	enter(row{key: kmsg.ListOffsets, maxVersion: 11, access: perResource, serve: with((*call).listOffsets, refuseListOffsets)})
}

// The replica ids that are not a broker's. The second may ask a follower.
const consumerReplicaID, debuggingReplicaID = -1, -2

func (c *call) listOffsets(request *kmsg.ListOffsetsRequest) kmsg.Response {
	if err := checkIsolationLevel(request.IsolationLevel); err != nil {
		c.refused(err)
		return refuseListOffsets(request, err)
	}
	mentions := make(map[protocol.TopicPartition]int)
	for _, topic := range request.Topics {
		for _, asked := range topic.Partitions {
			mentions[protocol.TopicPartition{Topic: topic.Topic, Partition: asked.Partition}]++
		}
	}

	response, confirmation := kmsg.NewPtrListOffsetsResponse(), replica.NewConfirmation(c)
	for _, topic := range request.Topics {
		replies := kmsg.ListOffsetsResponseTopic{Topic: topic.Topic}
		for _, asked := range topic.Partitions {
			name := protocol.TopicPartition{Topic: topic.Topic, Partition: asked.Partition}
			count, unanswered := mentions[name]
			if !unanswered {
				continue
			}
			delete(mentions, name)

			reply, err := c.findOffset(request, &confirmation, name, asked, count)
			reply.Partition, reply.ErrorCode = asked.Partition, c.partitionCode(err)
			if reply.ErrorCode == kerr.OffsetNotAvailable.Code && request.Version < 5 {
				reply.ErrorCode = kerr.LeaderNotAvailable.Code
			}
			replies.Partitions = append(replies.Partitions, reply)
		}
		if len(replies.Partitions) > 0 {
			response.Topics = append(response.Topics, replies)
		}
	}
	return response
}

func (c *call) findOffset(request *kmsg.ListOffsetsRequest, confirmation *replica.Confirmation, name protocol.TopicPartition, asked kmsg.ListOffsetsRequestTopicPartition, mentions int) (kmsg.ListOffsetsResponseTopicPartition, error) {
	reply := kmsg.NewListOffsetsResponseTopicPartition()
	partition, err := c.hostedPartition(kmsg.ACLOperationDescribe, name.Topic, name.Partition)
	switch {
	case protocol.ErrorCode(err) == kerr.TopicAuthorizationFailed.Code:
	case mentions > 1:
		err = protocol.Errorf(kerr.InvalidRequest, "the request names %s more than once", name)
	case !knowsTimestamp(request.Version, asked.Timestamp):
		err = protocol.Errorf(kerr.UnsupportedVersion, "timestamp %d means nothing in ListOffsets v%d", asked.Timestamp, request.Version)
	case asked.Timestamp == replica.Earliest, asked.Timestamp == replica.EarliestLocal:
		// An old log start skips nothing, and the last broker of a cluster can still be read from there.
	case err == nil && request.ReplicaID != debuggingReplicaID:
		err = confirmation.Leader(partition, asked.CurrentLeaderEpoch)
	}
	if err != nil {
		return reply, err
	}

	query := replica.OffsetQuery{Timestamp: asked.Timestamp, LeaderEpoch: asked.CurrentLeaderEpoch, AnyReplica: request.ReplicaID == debuggingReplicaID}
	switch {
	case request.ReplicaID != consumerReplicaID:
		query.Bound = storage.ToEnd
	case request.IsolationLevel == readCommitted:
		query.Bound = storage.ToLastStable
	default:
		query.Bound = storage.ToHighWatermark
	}
	if request.Version == 0 {
		reply.OldStyleOffsets, err = partition.OffsetsBefore(c, query, int(asked.MaxNumOffsets))
		return reply, err
	}
	found, err := partition.FindOffset(c, query)
	if err == nil {
		reply.Offset, reply.Timestamp, reply.LeaderEpoch = found.Offset, found.Timestamp, found.LeaderEpoch
	}
	return reply, err
}

func knowsTimestamp(version int16, timestamp int64) bool {
	switch timestamp {
	case replica.Latest, replica.Earliest:
		return true
	case replica.MaxTimestamp:
		return version >= 7
	case replica.EarliestLocal:
		return version >= 8
	case replica.LatestTiered:
		return version >= 9
	case replica.EarliestPendingUpload:
		return version >= 11
	default:
		return timestamp >= 0
	}
}

func refuseListOffsets(request *kmsg.ListOffsetsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrListOffsetsResponse()
	for _, topic := range request.Topics {
		replies := kmsg.ListOffsetsResponseTopic{Topic: topic.Topic}
		for _, asked := range topic.Partitions {
			reply := kmsg.NewListOffsetsResponseTopicPartition()
			reply.Partition, reply.ErrorCode = asked.Partition, protocol.ErrorCode(err)
			replies.Partitions = append(replies.Partitions, reply)
		}
		response.Topics = append(response.Topics, replies)
	}
	return response
}
