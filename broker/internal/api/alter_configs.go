package api

import (
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// AlterConfigs replaces all the dynamic settings of resources: a key that it
// leaves out goes back to its default. Its versions differ only in encoding.
func init() {
	enter(row{
		key: kmsg.AlterConfigs, maxVersion: 2, onControllers: true,
		access: perResource, serve: with((*call).alterConfigs, refuseAlterConfigs),
	})
}

// alteredResource names what either of the two APIs for settings would change.
type alteredResource struct {
	kind kmsg.ConfigResourceType
	name string
}

func (c *call) alterConfigs(request *kmsg.AlterConfigsRequest) kmsg.Response {
	resourceOf := func(resource kmsg.AlterConfigsRequestResource) alteredResource {
		return alteredResource{resource.ResourceType, resource.ResourceName}
	}
	times := occurrences(request.Resources, resourceOf)
	response := kmsg.NewPtrAlterConfigsResponse()
	allowed := *request
	allowed.Resources = nil
	var positions []int
	for i, resource := range request.Resources {
		// Replacing every setting is checked as setting each.
		edits := make([]kmsg.IncrementalAlterConfigsRequestResourceConfig, len(resource.Configs))
		for j, setting := range resource.Configs {
			edits[j].Name, edits[j].Value = setting.Name, setting.Value
		}
		err := c.checkAlteration(resourceOf(resource), times, edits)
		if response.Resources = append(response.Resources, alterConfigsResult(resource, err)); err == nil {
			allowed.Resources, positions = append(allowed.Resources, resource), append(positions, i)
		}
	}
	if len(positions) > 0 {
		decided, err := forward[*kmsg.AlterConfigsResponse](c, &allowed, noTimeout)
		if err != nil {
			return refuseAlterConfigs(request, err)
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

// checkAlteration checks the form of a change and the client's right to make
// it. The controller checks the keys and their values.
func (c *call) checkAlteration(resource alteredResource, times map[alteredResource]int, edits []kmsg.IncrementalAlterConfigsRequestResourceConfig) error {
	if times[resource] > 1 {
		return protocol.Errorf(kerr.InvalidRequest, "the request names resource %q more than once", resource.name)
	}
	edited := make(map[string]bool, len(edits))
	for _, edit := range edits {
		if edited[edit.Name] {
			return protocol.Errorf(kerr.InvalidRequest, "the request names setting %q more than once", edit.Name)
		}
		if edited[edit.Name] = true; edit.Value == nil && edit.Op != kmsg.IncrementalAlterConfigOpDelete {
			return protocol.Errorf(kerr.InvalidRequest, "setting %q has no value", edit.Name)
		}
	}

	denial, allowed := kerr.ClusterAuthorizationFailed, false
	switch resource.kind {
	case kmsg.ConfigResourceTypeTopic:
		denial, allowed = kerr.TopicAuthorizationFailed, c.mayTopic(kmsg.ACLOperationAlterConfigs, resource.name)
	case kmsg.ConfigResourceTypeGroupConfig:
		denial, allowed = kerr.GroupAuthorizationFailed, c.mayGroup(kmsg.ACLOperationAlterConfigs, resource.name)
	case kmsg.ConfigResourceTypeBroker:
		if resource.name != "" && resource.name != strconv.Itoa(int(c.NodeID)) {
			return protocol.Errorf(kerr.InvalidRequest, "this is broker %d; the settings of broker %q are changed through that broker", c.NodeID, resource.name)
		}
		fallthrough
	case kmsg.ConfigResourceTypeBrokerLogger, kmsg.ConfigResourceTypeClientMetrics:
		allowed = c.mayCluster(kmsg.ACLOperationAlterConfigs)
	default:
		return protocol.Errorf(kerr.InvalidRequest, "resource type %d has no settings", resource.kind)
	}
	if !allowed {
		return protocol.Errorf(denial, "%s may not change the settings of %q", c.Conn.Session.Principal, resource.name)
	}
	if resource.kind == kmsg.ConfigResourceTypeBroker {
		return c.checkListenerSettings(resource.name, edits)
	}
	return nil
}

func alterConfigsResult(resource kmsg.AlterConfigsRequestResource, err error) kmsg.AlterConfigsResponseResource {
	return kmsg.AlterConfigsResponseResource{
		ResourceType: resource.ResourceType, ResourceName: resource.ResourceName,
		ErrorCode: protocol.ErrorCode(err), ErrorMessage: alterationMessage(err),
	}
}

func refuseAlterConfigs(request *kmsg.AlterConfigsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrAlterConfigsResponse()
	for _, resource := range request.Resources {
		response.Resources = append(response.Resources, alterConfigsResult(resource, err))
	}
	return response
}

// alterationMessage explains every refusal but the one that Kafka does not.
func alterationMessage(err error) *string {
	if protocol.ErrorCode(err) == kerr.ClusterAuthorizationFailed.Code {
		return nil
	}
	return protocol.ErrorMessage(err)
}
