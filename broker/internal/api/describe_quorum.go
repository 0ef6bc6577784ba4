package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// DescribeQuorum shows the Raft group: its leader, and how far each node has
// come. v1 adds the times of their last contact, and v2 their addresses.
func init() {
	enter(row{
		key: kmsg.DescribeQuorum, maxVersion: 2, onControllers: true,
		access: onCluster(kmsg.ACLOperationDescribe), serve: forwarded(refuseDescribeQuorum),
	})
}

func refuseDescribeQuorum(_ *kmsg.DescribeQuorumRequest, err error) kmsg.Response {
	response := kmsg.NewPtrDescribeQuorumResponse()
	response.ErrorCode, response.ErrorMessage = protocol.ErrorCode(err), protocol.ErrorMessage(err)
	return response
}
