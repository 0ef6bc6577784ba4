package api

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// Metadata lists the live brokers and says who leads each partition. It may
// create the topics that it names, and then answers with their leaders.
//
// In v0 an empty list means every topic, and dead replicas are left out. From
// v4 the client can decline creation. From v12 it can ask by topic id.
func init() {
	enter(row{key: kmsg.Metadata, minVersion: 0, maxVersion: 13, access: perResource, serve: with((*call).metadata, refuseMetadata)})
}

func (c *call) metadata(request *kmsg.MetadataRequest) kmsg.Response {
	byID := false
	for _, topic := range request.Topics {
		hasID := !protocol.UUID(topic.TopicID).IsZero()
		byID = byID || hasID
		if request.Version < 12 && (hasID || topic.Topic == nil) {
			err := protocol.Errorf(kerr.InvalidRequest, "before version 12, topics are asked for by name alone")
			c.refused(err)
			return refuseMetadata(request, err)
		}
	}

	response := kmsg.NewPtrMetadataResponse()
	switch {
	case asksForAllTopics(request):
		for topic := range c.image.Topics() {
			if c.seesTopic(topic.Name) {
				response.Topics = append(response.Topics, c.topicMetadata(request, topic.Name))
			}
		}
	case byID:
		response.Topics = c.metadataByID(request)
	default:
		response.Topics = c.metadataByName(request)
	}

	for _, broker := range c.image.Brokers() {
		if host, port, ok := c.endpoint(broker); ok {
			response.Brokers = append(response.Brokers, kmsg.MetadataResponseBroker{NodeID: broker.ID, Host: host, Port: port, Rack: rackOf(broker)})
		}
	}
	response.ClusterID, response.ControllerID = new(c.image.ClusterID()), c.adminBroker()
	if request.IncludeClusterAuthorizedOperations {
		response.AuthorizedOperations = c.clusterOperations()
	}
	return response
}

func asksForAllTopics(request *kmsg.MetadataRequest) bool {
	return request.Topics == nil || request.Version == 0 && len(request.Topics) == 0
}

// metadataByID ignores every name in the request, as Kafka does once there is an id.
func (c *call) metadataByID(request *kmsg.MetadataRequest) (results []kmsg.MetadataResponseTopic) {
	answered := map[protocol.UUID]bool{{}: true}
	for _, asked := range request.Topics {
		if answered[asked.TopicID] {
			continue
		}
		answered[asked.TopicID] = true
		switch topic := c.image.TopicByID(asked.TopicID); {
		case topic == nil:
			results = append(results, failedTopicMetadata(nil, asked.TopicID, kerr.UnknownTopicID))
		case !c.mayTopic(kmsg.ACLOperationDescribe, topic.Name):
			results = append(results, failedTopicMetadata(nil, asked.TopicID, kerr.TopicAuthorizationFailed))
		default:
			results = append(results, c.topicMetadata(request, topic.Name))
		}
	}
	return results
}

func (c *call) metadataByName(request *kmsg.MetadataRequest) (results []kmsg.MetadataResponseTopic) {
	creating := (request.Version < 4 || request.AllowAutoTopicCreation) && setting.AutoCreateTopicsEnable.Get(c.Settings())
	var allowed, missing []string
	var denied []kmsg.MetadataResponseTopic
	answered := make(map[string]bool, len(request.Topics))
	for _, asked := range request.Topics {
		var name string
		if asked.Topic != nil {
			name = *asked.Topic
		}
		if answered[name] {
			continue
		}
		answered[name] = true
		create := creating && c.image.Topic(name) == nil
		if !c.mayTopic(kmsg.ACLOperationDescribe, name) || create && !c.mayCreateTopic(name) {
			denied = append(denied, failedTopicMetadata(&name, protocol.UUID{}, kerr.TopicAuthorizationFailed))
			continue
		}
		allowed = append(allowed, name)
		if create && protocol.CheckTopicName(name) == nil {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		c.createAutomatically(missing)
	}
	results = make([]kmsg.MetadataResponseTopic, 0, len(allowed)+len(denied))
	for _, name := range allowed {
		results = append(results, c.topicMetadata(request, name))
	}
	return append(results, denied...)
}

// topicMetadata describes a topic that the client may see, whether it exists or not.
func (c *call) topicMetadata(request *kmsg.MetadataRequest, name string) kmsg.MetadataResponseTopic {
	result := kmsg.NewMetadataResponseTopic()
	result.Topic, result.IsInternal = &name, protocol.IsInternalTopic(name)
	if request.IncludeTopicAuthorizedOperations {
		result.AuthorizedOperations = c.Guard.Operations(c.Conn.Session, kmsg.ACLResourceTypeTopic, name)
	}
	topic := c.image.Topic(name)
	if topic == nil {
		result.ErrorCode = missingTopicCode(name)
		return result
	}
	result.TopicID = topic.ID
	result.Partitions = make([]kmsg.MetadataResponseTopicPartition, len(topic.Partitions))
	for index, partition := range topic.Partitions {
		result.Partitions[index] = c.partitionMetadata(request.Version, int32(index), partition)
	}
	return result
}

func (c *call) partitionMetadata(version int16, index int32, partition *metadata.Partition) kmsg.MetadataResponseTopicPartition {
	result := kmsg.NewMetadataResponseTopicPartition()
	result.Partition, result.Leader, result.LeaderEpoch = index, partition.Leader, partition.LeaderEpoch
	result.Replicas, result.ISR, result.OfflineReplicas = partition.Replicas, partition.ISR, c.offlineReplicas(partition)
	if version == 0 {
		// Clients of that age look every replica up in the list of brokers.
		dead := func(id int32) bool { return !c.serves(id) }
		result.Replicas = slices.DeleteFunc(slices.Clone(partition.Replicas), dead)
		result.ISR = slices.DeleteFunc(slices.Clone(partition.ISR), dead)
	}
	switch {
	case !c.serves(partition.Leader):
		result.Leader, result.ErrorCode = metadata.NoLeader, kerr.LeaderNotAvailable.Code
		if version >= 6 && partition.Leader != metadata.NoLeader {
			result.ErrorCode = kerr.ListenerNotFound.Code
		}
	case len(result.Replicas) < len(partition.Replicas):
		result.ErrorCode = kerr.ReplicaNotAvailable.Code
	}
	return result
}

// missingTopicCode tells a name that no topic has from one that none could have.
func missingTopicCode(name string) int16 {
	if err := protocol.CheckTopicName(name); err != nil {
		return protocol.ErrorCode(err)
	}
	return kerr.UnknownTopicOrPartition.Code
}

func failedTopicMetadata(name *string, id protocol.UUID, err error) kmsg.MetadataResponseTopic {
	result := kmsg.NewMetadataResponseTopic()
	result.Topic, result.TopicID, result.ErrorCode = name, id, protocol.ErrorCode(err)
	return result
}

func refuseMetadata(request *kmsg.MetadataRequest, err error) kmsg.Response {
	response := kmsg.NewPtrMetadataResponse()
	response.ErrorCode = protocol.ErrorCode(err)
	for _, topic := range request.Topics {
		if topic.Topic == nil {
			// Before v12 the reply's name cannot be null.
			topic.Topic = new("")
		}
		response.Topics = append(response.Topics, failedTopicMetadata(topic.Topic, topic.TopicID, err))
	}
	return response
}
