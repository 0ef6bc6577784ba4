package api

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/protocol"
)

// DescribeConfigs lists the settings of topics, groups and this broker.
// v1 adds each value's source and synonyms, and v3 its type and text.
func init() {
	enter(row{
		key: kmsg.DescribeConfigs, minVersion: 0, maxVersion: 4,
		access: perResource, onControllers: true,
		serve: with((*call).describeConfigs, refuseDescribeConfigs),
	})
}

// A few bytes of request ask for hundreds of entries, so a reply has a budget:
// enough for every topic of the cluster, and for a few thousand groups.
const (
	describedEntries         = 50_000
	describedEntriesPerTopic = 50
)

func (c *call) describeConfigs(request *kmsg.DescribeConfigsRequest) kmsg.Response {
	response := kmsg.NewPtrDescribeConfigsResponse()
	var denied []kmsg.DescribeConfigsResponseResource
	budget := describedEntries + describedEntriesPerTopic*c.image.TopicCount()
	for _, resource := range request.Resources {
		err := c.authorizeDescribeConfigs(resource)
		if protocol.ErrorCode(err) == kerr.InvalidRequest.Code {
			c.refused(err)
			return refuseDescribeConfigs(request, err)
		}
		if err != nil {
			denied = append(denied, describedResource(resource, err))
			continue
		}
		var entries []config.Entry
		if budget > 0 {
			entries, err = c.configEntries(resource.ResourceType, resource.ResourceName)
			budget -= len(entries)
		} else {
			err = protocol.Errorf(kerr.InvalidRequest, "the request asks for too many settings; describe fewer resources at once")
		}
		result := describedResource(resource, err)
		for _, entry := range entries {
			if len(resource.ConfigNames) == 0 || slices.Contains(resource.ConfigNames, entry.Name) {
				result.Configs = append(result.Configs, describedConfig(entry, request))
			}
		}
		response.Resources = append(response.Resources, result)
	}
	response.Resources = append(response.Resources, denied...)
	return response
}

func (c *call) authorizeDescribeConfigs(resource kmsg.DescribeConfigsRequestResource) error {
	const operation = kmsg.ACLOperationDescribeConfigs
	var allowed bool
	var code *kerr.Error
	switch resource.ResourceType {
	case kmsg.ConfigResourceTypeTopic:
		allowed, code = c.mayTopic(operation, resource.ResourceName), kerr.TopicAuthorizationFailed
	case kmsg.ConfigResourceTypeGroupConfig:
		allowed, code = c.mayGroup(operation, resource.ResourceName), kerr.GroupAuthorizationFailed
	case kmsg.ConfigResourceTypeBroker, kmsg.ConfigResourceTypeBrokerLogger, kmsg.ConfigResourceTypeClientMetrics:
		allowed, code = c.mayCluster(operation), kerr.ClusterAuthorizationFailed
	default:
		return protocol.Errorf(kerr.InvalidRequest, "%d is not a type of resource that has settings", resource.ResourceType)
	}
	if !allowed {
		return protocol.Errorf(code, "describing these settings needs the DescribeConfigs permission")
	}
	return nil
}

func (c *call) configEntries(kind kmsg.ConfigResourceType, name string) ([]config.Entry, error) {
	settings, overrides := c.Settings(), c.image.Configs(kind, name)
	switch {
	case kind == kmsg.ConfigResourceTypeTopic:
		if err := protocol.CheckTopicName(name); err != nil {
			return nil, err
		}
		if c.image.Topic(name) == nil {
			return nil, protocol.Errorf(kerr.UnknownTopicOrPartition, "there is no topic %q", name)
		}
		return controller.DescribeTopic(settings, c.image, name), nil
	case kind == kmsg.ConfigResourceTypeBroker && name == "":
		return settings.DescribeClusterWide(), nil
	case name == "":
		return nil, protocol.Errorf(kerr.InvalidRequest, "the resource needs a name")
	case kind == kmsg.ConfigResourceTypeGroupConfig:
		return settings.Group(overrides).Describe(), nil
	case kind == kmsg.ConfigResourceTypeClientMetrics:
		return settings.DescribeClientMetrics(overrides), nil
	}
	if id, err := strconv.ParseInt(name, 10, 32); err != nil || int32(id) != c.NodeID {
		return nil, protocol.Errorf(kerr.InvalidRequest, "this is broker %d, which cannot describe %.100q; ask that broker itself", c.NodeID, name)
	}
	if kind == kmsg.ConfigResourceTypeBrokerLogger {
		return c.describeLoggers(), nil
	}
	return controller.DescribeBroker(settings, c.image), nil
}

func describedResource(resource kmsg.DescribeConfigsRequestResource, err error) kmsg.DescribeConfigsResponseResource {
	result := kmsg.NewDescribeConfigsResponseResource()
	result.ResourceType, result.ResourceName = resource.ResourceType, resource.ResourceName
	// Kafka sends an empty message, not a null one, when all is well.
	result.ErrorCode, result.ErrorMessage = protocol.ErrorCode(err), new("")
	if err != nil {
		result.ErrorMessage = protocol.ErrorMessage(err)
	}
	return result
}

func describedConfig(entry config.Entry, request *kmsg.DescribeConfigsRequest) kmsg.DescribeConfigsResponseResourceConfig {
	described := kmsg.NewDescribeConfigsResponseResourceConfig()
	described.Name, described.Value = entry.Name, entry.Value
	described.ReadOnly, described.IsSensitive = entry.ReadOnly, entry.Sensitive
	described.Source, described.ConfigType = entry.Source, entry.Type
	described.IsDefault = entry.Source == kmsg.ConfigSourceDefaultConfig
	// For a logger Kafka sends an empty text, not a null one.
	if request.IncludeDocumentation && entry.Documentation != "" || entry.Source == kmsg.ConfigSourceDynamicBrokerLoggerConfig {
		described.Documentation = &entry.Documentation
	}
	if request.IncludeSynonyms {
		for _, synonym := range entry.Synonyms {
			s := kmsg.NewDescribeConfigsResponseResourceConfigConfigSynonym()
			s.Name, s.Value, s.Source = synonym.Name, synonym.Value, synonym.Source
			described.ConfigSynonyms = append(described.ConfigSynonyms, s)
		}
	}
	return described
}

func refuseDescribeConfigs(request *kmsg.DescribeConfigsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrDescribeConfigsResponse()
	for _, resource := range request.Resources {
		response.Resources = append(response.Resources, describedResource(resource, err))
	}
	return response
}
