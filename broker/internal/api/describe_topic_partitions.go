package api

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// DescribeTopicPartitions pages through partitions in the order of their
// topics' names, with their eligible leader replicas. It never creates a topic.
func init() {
	enter(row{
		key: kmsg.DescribeTopicPartitions, minVersion: 0, maxVersion: 0, access: perResource,
		serve: with((*call).describeTopicPartitions, refuseDescribeTopicPartitions),
	})
}

func (c *call) describeTopicPartitions(request *kmsg.DescribeTopicPartitionsRequest) kmsg.Response {
	var cursor kmsg.DescribeTopicPartitionsRequestCursor
	if request.Cursor != nil {
		cursor = *request.Cursor
	}
	names, everyTopic := c.topicsToPage(request), len(request.Topics) == 0
	start, found := slices.BinarySearch(names, cursor.Topic)
	if cursor.Partition < 0 || request.Cursor != nil && !everyTopic && !found {
		err := protocol.Errorf(kerr.InvalidRequest, "the cursor must be at a partition of one of the topics asked for")
		c.refused(err)
		return refuseDescribeTopicPartitions(request, err)
	}

	response := kmsg.NewPtrDescribeTopicPartitionsResponse()
	var denied []kmsg.DescribeTopicPartitionsResponseTopic
	room := max(1, min(int(request.ResponsePartitionLimit), setting.MaxRequestPartitionSizeLimit.Get(c.Settings())))
	for _, name := range names[start:] {
		switch {
		case everyTopic && !c.seesTopic(name):
		case !everyTopic && !c.mayTopic(kmsg.ACLOperationDescribe, name):
			denied = append(denied, undescribedTopic(name, kerr.TopicAuthorizationFailed.Code))
		case response.NextCursor != nil:
		case room == 0:
			response.NextCursor = &kmsg.DescribeTopicPartitionsResponseNextCursor{Topic: name}
		default:
			from := 0
			if name == cursor.Topic {
				from = int(cursor.Partition)
			}
			page, more := c.topicPage(name, from, room)
			response.Topics, room = append(response.Topics, page), room-len(page.Partitions)
			if more {
				response.NextCursor = &kmsg.DescribeTopicPartitionsResponseNextCursor{Topic: name, Partition: int32(from + len(page.Partitions))}
			}
		}
	}
	response.Topics = append(response.Topics, denied...)
	return response
}

// topicsToPage returns the names asked for, or all if none was, in order and once each.
func (c *call) topicsToPage(request *kmsg.DescribeTopicPartitionsRequest) (names []string) {
	for _, topic := range request.Topics {
		names = append(names, topic.Topic)
	}
	if len(names) == 0 {
		for topic := range c.image.Topics() {
			names = append(names, topic.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// topicPage describes at most limit partitions of a topic, and says whether more follow.
func (c *call) topicPage(name string, from, limit int) (page kmsg.DescribeTopicPartitionsResponseTopic, more bool) {
	page = kmsg.NewDescribeTopicPartitionsResponseTopic()
	page.Topic, page.IsInternal = &name, protocol.IsInternalTopic(name)
	page.AuthorizedOperations = c.Guard.Operations(c.Conn.Session, kmsg.ACLResourceTypeTopic, name)
	topic := c.image.Topic(name)
	if topic == nil {
		page.ErrorCode = missingTopicCode(name)
		return page, false
	}
	page.TopicID = topic.ID
	for index := from; index < len(topic.Partitions); index++ {
		if len(page.Partitions) == limit {
			return page, true
		}
		page.Partitions = append(page.Partitions, c.describePartition(int32(index), topic.Partitions[index]))
	}
	return page, false
}

func (c *call) describePartition(index int32, partition *metadata.Partition) kmsg.DescribeTopicPartitionsResponseTopicPartition {
	result := kmsg.NewDescribeTopicPartitionsResponseTopicPartition()
	result.Partition, result.LeaderID, result.LeaderEpoch = index, partition.Leader, partition.LeaderEpoch
	if !c.serves(partition.Leader) {
		result.LeaderID = metadata.NoLeader
	}
	result.Replicas, result.ISR, result.OfflineReplicas = partition.Replicas, partition.ISR, c.offlineReplicas(partition)
	// Null would tell a client that the cluster keeps no such lists.
	result.EligibleLeaderReplicas, result.LastKnownELR = append([]int32{}, partition.ELR...), []int32{}
	if partition.Leader == metadata.NoLeader && len(partition.LastKnownELR) > 0 {
		// Kafka shows only the replica that the partition waits for as a last resort.
		result.LastKnownELR = partition.LastKnownELR[:1]
	}
	return result
}

func undescribedTopic(name string, code int16) kmsg.DescribeTopicPartitionsResponseTopic {
	result := kmsg.NewDescribeTopicPartitionsResponseTopic()
	result.Topic, result.ErrorCode = &name, code
	return result
}

func refuseDescribeTopicPartitions(request *kmsg.DescribeTopicPartitionsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrDescribeTopicPartitionsResponse()
	for _, topic := range request.Topics {
		response.Topics = append(response.Topics, undescribedTopic(topic.Topic, protocol.ErrorCode(err)))
	}
	return response
}
