package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// ElectLeaders moves leadership to preferred replicas. From v1 it can instead
// give a leaderless partition any live replica, at the risk of losing records.
func init() {
	enter(row{
		key: kmsg.ElectLeaders, maxVersion: 2, onControllers: true,
		access: onCluster(kmsg.ACLOperationAlter), serve: forwarded(refuseElectLeaders),
	})
}

func refuseElectLeaders(request *kmsg.ElectLeadersRequest, err error) kmsg.Response {
	response := kmsg.NewPtrElectLeadersResponse()
	response.ErrorCode = protocol.ErrorCode(err)
	for _, topic := range request.Topics {
		result := kmsg.ElectLeadersResponseTopic{Topic: topic.Topic}
		for _, index := range topic.Partitions {
			result.Partitions = append(result.Partitions, kmsg.ElectLeadersResponseTopicPartition{
				Partition: index, ErrorCode: response.ErrorCode, ErrorMessage: protocol.ErrorMessage(err),
			})
		}
		response.Topics = append(response.Topics, result)
	}
	return response
}
