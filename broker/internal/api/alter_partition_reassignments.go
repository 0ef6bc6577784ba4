package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// AlterPartitionReassignments starts moving partitions to other brokers, or
// cancels a move. From v1 it can refuse to change the replication factor.
func init() {
	enter(row{
		key: kmsg.AlterPartitionAssignments, maxVersion: 1, onControllers: true,
		access: onCluster(kmsg.ACLOperationAlter), serve: forwarded(refuseAlterPartitionReassignments),
	})
}

func refuseAlterPartitionReassignments(request *kmsg.AlterPartitionAssignmentsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrAlterPartitionAssignmentsResponse()
	response.ErrorCode, response.ErrorMessage = protocol.ErrorCode(err), protocol.ErrorMessage(err)
	for _, topic := range request.Topics {
		result := kmsg.AlterPartitionAssignmentsResponseTopic{Topic: topic.Topic}
		for _, partition := range topic.Partitions {
			result.Partitions = append(result.Partitions, kmsg.AlterPartitionAssignmentsResponseTopicPartition{
				Partition: partition.Partition, ErrorCode: response.ErrorCode, ErrorMessage: response.ErrorMessage,
			})
		}
		response.Topics = append(response.Topics, result)
	}
	return response
}
