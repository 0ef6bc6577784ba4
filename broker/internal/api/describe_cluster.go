package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// DescribeCluster gives the cluster's id and its brokers to anyone who has
// logged in. On the controller listener it gives the controllers instead.
//
// From v1 the client says whether it expects brokers or controllers. From v2 it can ask for fenced brokers too.
func init() {
	enter(row{
		key: kmsg.DescribeCluster, maxVersion: 2, onControllers: true,
		access: perResource, serve: with((*call).describeCluster, refuseDescribeCluster),
	})
}

// The endpoint types of DescribeCluster.
const (
	brokerEndpoints     int8 = 1
	controllerEndpoints int8 = 2
)

func (c *call) describeCluster(request *kmsg.DescribeClusterRequest) kmsg.Response {
	response := kmsg.NewPtrDescribeClusterResponse()
	response.ClusterID, response.EndpointType = c.image.ClusterID(), request.EndpointType
	var err error
	switch onController := c.Conn.Listener.Controller; {
	case onController && !c.mayCluster(kmsg.ACLOperationAlter):
		err = protocol.Errorf(kerr.ClusterAuthorizationFailed, "%s may not list the controllers", c.Conn.Session.Principal)
	case request.EndpointType != brokerEndpoints && request.EndpointType != controllerEndpoints:
		err = protocol.Errorf(kerr.UnsupportedEndpointType, "endpoint type %d is unknown", request.EndpointType)
	case onController && request.Version == 0:
		err = protocol.Errorf(kerr.InvalidRequest, "this is a controller listener, and version 0 describes brokers")
	case onController != (request.EndpointType == controllerEndpoints):
		err = protocol.Errorf(kerr.MismatchedEndpointType, "brokers are described on a client listener, and controllers on theirs")
	case onController:
		err = c.listControllers(response)
	default:
		c.listBrokers(response, request.IncludeFencedBrokers)
	}
	if err == nil {
		err = c.answerBackup(request, response)
	}
	if err != nil {
		c.refused(err)
		return refuseDescribeCluster(request, err)
	}
	if _, asked := protocol.HTTPAddress(&request.UnknownTags); asked {
		protocol.SetHTTPAddress(&response.UnknownTags, c.HTTPAddress)
	}
	if request.IncludeClusterAuthorizedOperations {
		response.ClusterAuthorizedOperations = c.clusterOperations()
	}
	return response
}

func (c *call) listBrokers(response *kmsg.DescribeClusterResponse, includeFenced bool) {
	response.ControllerID = c.adminBroker()
	for _, broker := range c.image.Brokers() {
		if host, port, ok := c.registeredEndpoint(broker); ok && (!broker.Fenced || includeFenced) {
			response.Brokers = append(response.Brokers, kmsg.DescribeClusterResponseBroker{
				NodeID: broker.ID, Host: host, Port: port, Rack: rackOf(broker), IsFenced: broker.Fenced,
			})
		}
	}
}

// listControllers asks the quorum, since controllers are not registered in the metadata.
func (c *call) listControllers(response *kmsg.DescribeClusterResponse) error {
	quorum, err := forward[*kmsg.DescribeQuorumResponse](c, &kmsg.DescribeQuorumRequest{
		Version: 2,
		Topics:  []kmsg.DescribeQuorumRequestTopic{{Topic: metadata.LogTopic, Partitions: make([]kmsg.DescribeQuorumRequestTopicPartition, 1)}},
	}, noTimeout)
	if err != nil {
		return err
	}
	for _, topic := range quorum.Topics {
		for _, partition := range topic.Partitions {
			response.ControllerID = partition.LeaderID
		}
	}
	for _, node := range quorum.Nodes {
		for _, listener := range node.Listeners {
			response.Brokers = append(response.Brokers, kmsg.DescribeClusterResponseBroker{NodeID: node.NodeID, Host: listener.Host, Port: int32(listener.Port)})
		}
	}
	return nil
}

// clusterOperations returns the authorized-operations field for the cluster,
// which is empty for a client that may not describe it.
func (c *call) clusterOperations() int32 {
	if !c.hasOnCluster(kmsg.ACLOperationDescribe) {
		return 0
	}
	return c.Guard.Operations(c.Conn.Session, kmsg.ACLResourceTypeCluster, clusterResource)
}

func refuseDescribeCluster(_ *kmsg.DescribeClusterRequest, err error) kmsg.Response {
	response := kmsg.NewPtrDescribeClusterResponse()
	response.ErrorCode, response.ErrorMessage = protocol.ErrorCode(err), protocol.ErrorMessage(err)
	return response
}
