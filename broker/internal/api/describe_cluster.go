package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// DescribeCluster gives the cluster's id and its brokers to anyone who has logged in.
//
// From v1 the client says whether it expects brokers or controllers. From v2 it can ask for fenced brokers too.
func init() {
	enter(row{key: kmsg.DescribeCluster, minVersion: 0, maxVersion: 2, access: perResource, serve: with((*call).describeCluster, refuseDescribeCluster)})
}

// The endpoint types of DescribeCluster.
const (
	brokerEndpoints     int8 = 1
	controllerEndpoints int8 = 2
)

func (c *call) describeCluster(request *kmsg.DescribeClusterRequest) kmsg.Response {
	switch request.EndpointType {
	case brokerEndpoints:
	case controllerEndpoints:
		return refuseDescribeCluster(request, protocol.Errorf(kerr.MismatchedEndpointType, "this listener describes brokers, not controllers"))
	default:
		return refuseDescribeCluster(request, protocol.Errorf(kerr.UnsupportedEndpointType, "endpoint type %d is unknown", request.EndpointType))
	}

	response := kmsg.NewPtrDescribeClusterResponse()
	response.ClusterID, response.ControllerID = c.image.ClusterID(), c.adminBroker()
	for _, broker := range c.image.Brokers() {
		if host, port, ok := c.registeredEndpoint(broker); ok && (!broker.Fenced || request.IncludeFencedBrokers) {
			response.Brokers = append(response.Brokers, kmsg.DescribeClusterResponseBroker{
				NodeID: broker.ID, Host: host, Port: port, Rack: rackOf(broker), IsFenced: broker.Fenced,
			})
		}
	}
	if request.IncludeClusterAuthorizedOperations {
		response.ClusterAuthorizedOperations = c.clusterOperations()
	}
	return response
}

// clusterOperations returns the authorized-operations field for the cluster,
// which is empty for a client that may not describe it.
func (c *call) clusterOperations() int32 {
	if !c.mayCluster(kmsg.ACLOperationDescribe) {
		return 0
	}
	return c.Guard.Operations(c.Conn.Session, kmsg.ACLResourceTypeCluster, clusterResource)
}

func refuseDescribeCluster(_ *kmsg.DescribeClusterRequest, err error) kmsg.Response {
	response := kmsg.NewPtrDescribeClusterResponse()
	response.ErrorCode, response.ErrorMessage = protocol.ErrorCode(err), protocol.ErrorMessage(err)
	return response
}
