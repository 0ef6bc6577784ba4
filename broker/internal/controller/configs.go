package controller

import (
	"maps"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// alterConfigs replaces all the dynamic settings of each resource, and answers in the order asked.
func (d *decision) alterConfigs(request *kmsg.AlterConfigsRequest) kmsg.Response {
	response := kmsg.NewPtrAlterConfigsResponse()
	for _, resource := range request.Resources {
		values := make(map[string]string, len(resource.Configs))
		for _, setting := range resource.Configs {
			if setting.Value != nil {
				values[setting.Name] = *setting.Value
			}
		}
		err := d.setConfigs(resource.ResourceType, resource.ResourceName, values, request.ValidateOnly)
		result := kmsg.NewAlterConfigsResponseResource()
		result.ResourceType, result.ResourceName = resource.ResourceType, resource.ResourceName
		result.ErrorCode, result.ErrorMessage = protocol.ErrorCode(err), protocol.ErrorMessage(err)
		response.Resources = append(response.Resources, result)
	}
	return response
}

// incrementalAlterConfigs edits the dynamic settings of each resource, and answers in the order asked.
func (d *decision) incrementalAlterConfigs(request *kmsg.IncrementalAlterConfigsRequest) kmsg.Response {
	response := kmsg.NewPtrIncrementalAlterConfigsResponse()
	for _, resource := range request.Resources {
		err := d.editConfigs(resource, request.ValidateOnly)
		result := kmsg.NewIncrementalAlterConfigsResponseResource()
		result.ResourceType, result.ResourceName = resource.ResourceType, resource.ResourceName
		result.ErrorCode, result.ErrorMessage = protocol.ErrorCode(err), protocol.ErrorMessage(err)
		response.Resources = append(response.Resources, result)
	}
	return response
}

func (d *decision) editConfigs(resource kmsg.IncrementalAlterConfigsRequestResource, validateOnly bool) (err error) {
	kind, name := resource.ResourceType, resource.ResourceName
	values := d.Image.Configs(kind, name)
	for _, edit := range resource.Configs {
		if kind == kmsg.ConfigResourceTypeBroker && name != "" && edit.Name == minISRKey {
			return errMinISRPerBroker()
		}
		if values, err = d.settings().Alter(kind, values, edit.Op, edit.Name, edit.Value); err != nil {
			return err
		}
	}
	return d.setConfigs(kind, name, values, validateOnly)
}

func (d *decision) setConfigs(kind kmsg.ConfigResourceType, name string, values map[string]string, validateOnly bool) error {
	if err := d.checkConfigs(kind, name, values); err != nil {
		return err
	}
	if kind == kmsg.ConfigResourceTypeTopic && d.Image.Topic(name) == nil {
		return unknownTopic(name)
	}
	if kind == kmsg.ConfigResourceTypeTopic {
		if err := d.checkMirroredSettingsStay(d.Image.Topic(name), values); err != nil {
			return err
		}
	}
	if !validateOnly {
		d.storeConfigs(kind, name, values)
	}
	return nil
}

func (d *decision) storeConfigs(kind kmsg.ConfigResourceType, name string, values map[string]string) {
	old := d.Image.Configs(kind, name)
	if maps.Equal(old, values) {
		return
	}
	d.emit(&metadata.ConfigRecord{Kind: kind, Name: name, Values: values})

	// A lower minimum ends the ELR's claim to hold all that is committed, and
	// allowing unclean elections is how an operator asks for one.
	if old[minISRKey] != values[minISRKey] || old[uncleanElectionKey] != values[uncleanElectionKey] {
		d.eachPartition(func(topic *metadata.Topic, index int32, _ *metadata.Partition) {
			if kind == kmsg.ConfigResourceTypeBroker || kind == kmsg.ConfigResourceTypeTopic && topic.Name == name {
				d.change(topic, index, nil)
			}
		})
	}
}

// checkConfigs says whether a resource may have exactly these dynamic values.
func (d *decision) checkConfigs(kind kmsg.ConfigResourceType, name string, values map[string]string) error {
	if err := d.settings().Check(kind, name, values); err != nil || kind != kmsg.ConfigResourceTypeBroker {
		return err
	}
	switch _, set := values[minISRKey]; {
	case name != "" && set:
		return errMinISRPerBroker()
	case name == "" && !set && hasClusterMinISR(d.Image):
		return protocol.Errorf(kerr.InvalidConfig, "the cluster-wide %s can be changed but not removed: elections rely on it", minISRKey)
	}
	return nil
}

func errMinISRPerBroker() error {
	return protocol.Errorf(kerr.InvalidConfig, "%s cannot differ between brokers; set it for the cluster or for a topic", minISRKey)
}
