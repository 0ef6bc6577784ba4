package api

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// IncrementalAlterConfigs sets, deletes, appends to and subtracts from single
// dynamic settings. Its versions differ only in encoding.
func init() {
	enter(row{
		key: kmsg.IncrementalAlterConfigs, maxVersion: 1, onControllers: true,
		access: perResource, serve: with((*call).incrementalAlterConfigs, refuseIncrementalAlterConfigs),
	})
}

func (c *call) incrementalAlterConfigs(request *kmsg.IncrementalAlterConfigsRequest) kmsg.Response {
	resourceOf := func(resource kmsg.IncrementalAlterConfigsRequestResource) alteredResource {
		return alteredResource{resource.ResourceType, resource.ResourceName}
	}
	times := occurrences(request.Resources, resourceOf)
	response := kmsg.NewPtrIncrementalAlterConfigsResponse()
	allowed := *request
	allowed.Resources = nil
	var positions []int
	for i, resource := range request.Resources {
		err := c.checkAlteration(resourceOf(resource), times, resource.Configs)
		if times[resourceOf(resource)] == 1 && c.cordonsFencedBroker(resource) && c.mayCluster(kmsg.ACLOperationAlterConfigs) {
			err = nil
		}
		local := resource.ResourceType == kmsg.ConfigResourceTypeBrokerLogger
		if err == nil && local {
			err = c.alterLoggers(resource, request.ValidateOnly)
		}
		if response.Resources = append(response.Resources, incrementalAlterResult(resource, err)); err == nil && !local {
			allowed.Resources, positions = append(allowed.Resources, resource), append(positions, i)
		}
	}
	if len(positions) > 0 {
		decided, err := forward[*kmsg.IncrementalAlterConfigsResponse](c, &allowed, noTimeout)
		if err != nil {
			return refuseIncrementalAlterConfigs(request, err)
		}
		for i, position := range positions {
			response.Resources[position] = decided.Resources[i]
		}
	}
	for _, result := range response.Resources {
		c.noteRefusal(result.ErrorCode, result.ErrorMessage)
	}
	return response
}

// cordonsFencedBroker recognizes the one change that a broker takes on behalf of another,
// which is down. It needs no check against that broker's own settings.
func (c *call) cordonsFencedBroker(resource kmsg.IncrementalAlterConfigsRequestResource) bool {
	if resource.ResourceType != kmsg.ConfigResourceTypeBroker || len(resource.Configs) != 1 {
		return false
	}
	edit := resource.Configs[0]
	return edit.Name == setting.CordonedLogDirs.Name && edit.Op == kmsg.IncrementalAlterConfigOpSet && edit.Value != nil && *edit.Value == "*" &&
		slices.ContainsFunc(c.image.Brokers(), func(broker *metadata.Broker) bool {
			return broker.Fenced && strconv.Itoa(int(broker.ID)) == resource.ResourceName
		})
}

func incrementalAlterResult(resource kmsg.IncrementalAlterConfigsRequestResource, err error) kmsg.IncrementalAlterConfigsResponseResource {
	return kmsg.IncrementalAlterConfigsResponseResource{
		ResourceType: resource.ResourceType, ResourceName: resource.ResourceName,
		ErrorCode: protocol.ErrorCode(err), ErrorMessage: alterationMessage(err),
	}
}

func refuseIncrementalAlterConfigs(request *kmsg.IncrementalAlterConfigsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrIncrementalAlterConfigsResponse()
	for _, resource := range request.Resources {
		response.Resources = append(response.Resources, incrementalAlterResult(resource, err))
	}
	return response
}
