package metadata

import (
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// Apply returns the image after the entry at a Raft index, at a cost that
// follows the size of the change and not that of the cluster. An error means
// that the records do not fit the image, and none of them has taken effect.
func (m *Image) Apply(index uint64, records []Record) (Change, error) {
	next := *m
	next.index = index
	next.topicsByName, next.topicsByID = m.topicsByName.fork(), m.topicsByID.fork()
	next.configs, next.acls = m.configs.fork(), m.acls.fork()
	next.quotas, next.credentials = m.quotas.fork(), m.credentials.fork()
	next.delegationTokens, next.mirrors = m.delegationTokens.fork(), m.mirrors.fork()

	e := edit{Change: Change{Old: m, New: &next}, listed: make(map[protocol.UUID]bool)}
	for i, record := range records {
		if err := record.apply(&e); err != nil {
			return Change{}, fmt.Errorf("record %d of metadata entry %d: %w", i, index, err)
		}
	}
	return e.Change, nil
}

// edit is a change under way. Nobody else sees New yet, so records modify it.
type edit struct {
	Change
	listed map[protocol.UUID]bool
}

// touch lists a topic in the change, once.
func (e *edit) touch(id protocol.UUID) {
	if !e.listed[id] {
		e.listed[id] = true
		e.Topics = append(e.Topics, id)
	}
}

func (e *edit) putTopic(topic *Topic) {
	e.New.topicsByName.set(topic.Name, topic)
	e.New.topicsByID.set(string(topic.ID[:]), topic)
	e.touch(topic.ID)
}

// ownTopic returns a topic that may be modified, copying it at most once an entry.
func (e *edit) ownTopic(id protocol.UUID) *Topic {
	topic := e.New.TopicByID(id)
	if topic != nil && topic == e.Old.TopicByID(id) {
		topic = new(*topic)
		topic.Partitions = slices.Clone(topic.Partitions)
		e.putTopic(topic)
	}
	return topic
}

func (r *ClusterRecord) apply(e *edit) error {
	if e.New.clusterID != "" && e.New.clusterID != r.ID {
		return fmt.Errorf("cluster %q cannot become cluster %q", e.New.clusterID, r.ID)
	}
	e.New.clusterID = r.ID
	return nil
}

func (r *FeatureRecord) apply(e *edit) error {
	features := map[string]int16{}
	maps.Copy(features, e.New.features)
	if features[r.Name] = r.Level; r.Level == 0 {
		delete(features, r.Name)
	}
	e.New.features, e.Features = features, true
	return nil
}

func (r *BrokerRecord) apply(e *edit) error {
	brokers := slices.Clone(e.New.brokers)
	if at, found := e.New.findBroker(r.ID); found {
		brokers[at] = new(r.Broker)
	} else {
		brokers = slices.Insert(brokers, at, new(r.Broker))
	}
	e.New.brokers, e.Brokers = brokers, true
	return nil
}

func (r *RemoveBrokerRecord) apply(e *edit) error {
	at, found := e.New.findBroker(r.ID)
	if !found {
		return fmt.Errorf("broker %d is not registered", r.ID)
	}
	e.New.brokers, e.Brokers = slices.Delete(slices.Clone(e.New.brokers), at, at+1), true
	return nil
}

func (r *TopicRecord) apply(e *edit) error {
	if e.New.Topic(r.Name) != nil || e.New.TopicByID(r.ID) != nil {
		return fmt.Errorf("topic %q or id %s is taken", r.Name, r.ID)
	}
	e.putTopic(&Topic{Name: r.Name, ID: r.ID})
	return nil
}

func (r *TopicGrowthRecord) apply(e *edit) error {
	topic := e.ownTopic(r.ID)
	if topic == nil {
		return fmt.Errorf("no topic has id %s", r.ID)
	}
	topic.Grows = r.Grows
	return nil
}

func (r *RemoveTopicRecord) apply(e *edit) error {
	topic := e.New.TopicByID(r.ID)
	if topic == nil {
		return fmt.Errorf("no topic has id %s", r.ID)
	}
	e.New.topicsByName.delete(topic.Name)
	e.New.topicsByID.delete(string(r.ID[:]))
	e.New.configs.delete(configKey(kmsg.ConfigResourceTypeTopic, topic.Name))
	e.New.partitionCount -= len(topic.Partitions)
	e.noteDeletion(r.ID)
	e.touch(r.ID)
	return nil
}

func (r *PartitionRecord) apply(e *edit) error {
	topic := e.ownTopic(r.TopicID)
	switch {
	case topic == nil:
		return fmt.Errorf("no topic has id %s", r.TopicID)
	case topic.Partition(r.Index) != nil:
		topic.Partitions[r.Index] = new(r.Partition)
	case int(r.Index) == len(topic.Partitions):
		topic.Partitions = append(topic.Partitions, new(r.Partition))
		e.New.partitionCount++
	default:
		return fmt.Errorf("topic %q has %d partitions, so partition %d cannot be next", topic.Name, len(topic.Partitions), r.Index)
	}
	return nil
}

func (r *ConfigRecord) apply(e *edit) error {
	if r.Kind == kmsg.ConfigResourceTypeTopic && e.New.Topic(r.Name) == nil {
		return fmt.Errorf("no topic is named %q", r.Name)
	}
	if key := configKey(r.Kind, r.Name); len(r.Values) == 0 {
		e.New.configs.delete(key)
	} else {
		e.New.configs.set(key, new(*r))
	}
	e.configsChanged(r.Kind, r.Name)
	return nil
}

// configsChanged notes in the change that a resource's settings differ.
func (e *edit) configsChanged(kind kmsg.ConfigResourceType, name string) {
	switch kind {
	case kmsg.ConfigResourceTypeTopic:
		if topic := e.New.Topic(name); topic != nil {
			e.touch(topic.ID)
		}
	case kmsg.ConfigResourceTypeBroker:
		e.BrokerConfigs = true
	case kmsg.ConfigResourceTypeGroupConfig:
		e.GroupConfigs = true
	}
}

func (r *ProducerIDsRecord) apply(e *edit) error {
	if r.Next < e.New.nextProducerID {
		return fmt.Errorf("the next producer id cannot go back from %d to %d", e.New.nextProducerID, r.Next)
	}
	e.New.nextProducerID = r.Next
	return nil
}

func (r *ACLRecord) apply(e *edit) error {
	e.New.acls.set(r.key(), new(r.ACL))
	e.ACLs = append(e.ACLs, r.ACL)
	return nil
}

func (r *RemoveACLRecord) apply(e *edit) error {
	e.New.acls.delete(r.key())
	e.ACLs = append(e.ACLs, r.ACL)
	return nil
}

func (r *QuotaRecord) apply(e *edit) error {
	if key := EntityKey(r.Entity); len(r.Values) == 0 {
		e.New.quotas.delete(key)
	} else {
		e.New.quotas.set(key, new(r.Quota))
	}
	e.Quotas = append(e.Quotas, r.Entity)
	return nil
}

func (r *CredentialRecord) apply(e *edit) error {
	e.New.credentials.set(credentialKey(r.User, r.Mechanism), new(r.Credential))
	e.Credentials = true
	return nil
}

func (r *RemoveCredentialRecord) apply(e *edit) error {
	e.New.credentials.delete(credentialKey(r.User, r.Mechanism))
	e.Credentials = true
	return nil
}
