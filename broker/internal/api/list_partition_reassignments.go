package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// ListPartitionReassignments lists the partitions that are being moved.
func init() {
	enter(row{
		key: kmsg.ListPartitionReassignments, maxVersion: 0, onControllers: true,
		access: onCluster(kmsg.ACLOperationDescribe), serve: forwarded(refuseListPartitionReassignments),
	})
}

func refuseListPartitionReassignments(request *kmsg.ListPartitionReassignmentsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrListPartitionReassignmentsResponse()
	response.ErrorCode, response.ErrorMessage = protocol.ErrorCode(err), protocol.ErrorMessage(err)
	for _, topic := range request.Topics {
		result := kmsg.ListPartitionReassignmentsResponseTopic{Topic: topic.Topic}
		for _, index := range topic.Partitions {
			result.Partitions = append(result.Partitions, kmsg.ListPartitionReassignmentsResponseTopicPartition{Partition: index})
		}
		response.Topics = append(response.Topics, result)
	}
	return response
}
