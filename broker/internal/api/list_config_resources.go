package api

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// ListConfigResources names the resources whose settings can be described.
// v0 knows only subscriptions to client metrics; v1 takes any types.
func init() {
	enter(row{
		key: kmsg.ListConfigResources, minVersion: 0, maxVersion: 1,
		access: onCluster(kmsg.ACLOperationDescribeConfigs),
		serve:  with((*call).listConfigResources, refuseListConfigResources),
	})
}

// configResourceTypes are in the order in which Kafka lists them.
var configResourceTypes = []kmsg.ConfigResourceType{
	kmsg.ConfigResourceTypeGroupConfig,
	kmsg.ConfigResourceTypeClientMetrics,
	kmsg.ConfigResourceTypeBrokerLogger,
	kmsg.ConfigResourceTypeBroker,
	kmsg.ConfigResourceTypeTopic,
}

func (c *call) listConfigResources(request *kmsg.ListConfigResourcesRequest) kmsg.Response {
	wanted := request.ResourceTypes
	if request.Version == 0 {
		wanted = []int8{int8(kmsg.ConfigResourceTypeClientMetrics)}
	}
	for _, kind := range wanted {
		if !slices.Contains(configResourceTypes, kmsg.ConfigResourceType(kind)) {
			return refuseListConfigResources(request, kerr.UnsupportedVersion)
		}
	}
	response := kmsg.NewPtrListConfigResourcesResponse()
	for _, kind := range configResourceTypes {
		if len(wanted) > 0 && !slices.Contains(wanted, int8(kind)) {
			continue
		}
		for _, name := range c.configResourceNames(kind) {
			resource := kmsg.NewListConfigResourcesResponseConfigResource()
			resource.Name, resource.Type = name, int8(kind)
			response.ConfigResources = append(response.ConfigResources, resource)
		}
	}
	return response
}

func (c *call) configResourceNames(kind kmsg.ConfigResourceType) (names []string) {
	switch kind {
	case kmsg.ConfigResourceTypeTopic:
		for topic := range c.image.Topics() {
			names = append(names, topic.Name)
		}
	case kmsg.ConfigResourceTypeBroker, kmsg.ConfigResourceTypeBrokerLogger:
		for _, broker := range c.image.Brokers() {
			if _, reachable := broker.Endpoint(c.Conn.Listener.Name); reachable {
				names = append(names, strconv.Itoa(int(broker.ID)))
			}
		}
	default:
		names = slices.Collect(c.image.ConfigResources(kind))
	}
	return names
}

func refuseListConfigResources(_ *kmsg.ListConfigResourcesRequest, err error) kmsg.Response {
	response := kmsg.NewPtrListConfigResourcesResponse()
	response.ErrorCode = protocol.ErrorCode(err)
	return response
}
