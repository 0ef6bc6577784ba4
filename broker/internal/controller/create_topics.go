package controller

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// useDefault, as a count of partitions or replicas, leaves it to the settings.
const useDefault = -1

func (d *decision) createTopics(request *kmsg.CreateTopicsRequest) (kmsg.Response, error) {
	total := 0
	for _, topic := range request.Topics {
		total += max(0, d.partitionsAskedFor(topic))
	}
	if err := checkPartitionsPerRequest(total); err != nil {
		return nil, err
	}

	response := kmsg.NewPtrCreateTopicsResponse()
	for _, topic := range request.Topics {
		result := kmsg.NewCreateTopicsResponseTopic()
		result.Topic = topic.Topic
		err := d.createTopic(topic, &result)
		if result.ErrorCode, result.ErrorMessage = protocol.ErrorCode(err), mutationMessage(err); err != nil {
			result.Configs = []kmsg.CreateTopicsResponseTopicConfig{}
		}
		response.Topics = append(response.Topics, result)
	}
	if request.ValidateOnly {
		d.records = nil
	}
	return response, nil
}

func (d *decision) partitionsAskedFor(topic kmsg.CreateTopicsRequestTopic) int {
	switch {
	case len(topic.ReplicaAssignment) > 0:
		return len(topic.ReplicaAssignment)
	case topic.NumPartitions == useDefault:
		return setting.NumPartitions.Get(d.settings())
	}
	return int(topic.NumPartitions)
}

func (d *decision) createTopic(topic kmsg.CreateTopicsRequestTopic, result *kmsg.CreateTopicsResponseTopic) error {
	if err := d.checkNewName(topic.Topic); err != nil {
		return err
	}
	overrides := make(map[string]string, len(topic.Configs))
	for _, setting := range topic.Configs {
		if setting.Value == nil {
			return protocol.Errorf(kerr.InvalidConfig, "setting %q has no value", setting.Name)
		}
		overrides[setting.Name] = *setting.Value
	}
	if err := d.checkConfigs(kmsg.ConfigResourceTypeTopic, topic.Topic, overrides); err != nil {
		return err
	}
	assignments, err := d.assignTopic(topic)
	if err != nil {
		return err
	}
	if err := d.checkRoom(1, len(assignments)); err != nil && !protocol.IsInternalTopic(topic.Topic) {
		return err
	}
	if err := d.charge(topic.Topic, len(assignments)); err != nil {
		return err
	}

	id := d.NewID()
	records := []metadata.Record{&metadata.TopicRecord{Name: topic.Topic, ID: id}}
	if len(overrides) > 0 {
		records = append(records, &metadata.ConfigRecord{Kind: kmsg.ConfigResourceTypeTopic, Name: topic.Topic, Values: overrides})
	}
	byDefault := topic.ReplicationFactor == useDefault && len(topic.ReplicaAssignment) == 0 && !setting.DefaultReplicationFactor.IsSet(d.settings())
	if byDefault && len(assignments[0]) < defaultReplicas {
		records = append(records, &metadata.TopicGrowthRecord{ID: id, Grows: true})
	}
	d.emit(append(records, d.newPartitions(id, 0, assignments)...)...)

	result.TopicID, result.Configs = id, d.describeNewTopic(topic.Topic)
	result.NumPartitions, result.ReplicationFactor = int32(len(assignments)), int16(len(assignments[0]))
	return nil
}

// CheckNotReserved refuses the one well-formed name that nobody may give a topic.
func CheckNotReserved(name string) error {
	if name == metadata.LogTopic {
		return protocol.Errorf(kerr.InvalidRequest, "the name %s is kept for the cluster's own log", name)
	}
	return nil
}

func (d *decision) checkNewName(name string) error {
	if err := CheckNotReserved(name); err != nil {
		return err
	}
	if d.Image.Topic(name) != nil {
		// Scripts that create their topics on each start look for "already exists".
		return protocol.Errorf(kerr.TopicAlreadyExists, "topic '%s' already exists", name)
	}
	if err := protocol.CheckTopicName(name); err != nil {
		return err
	}
	if strings.ContainsAny(name, "._") {
		for other := range d.Image.Topics() {
			if collide(name, other.Name) {
				return protocol.Errorf(kerr.InvalidTopicException,
					"topic %q collides with topic %q: metric names do not tell '.' from '_'", name, other.Name)
			}
		}
	}
	return nil
}

// collide reports whether two names differ only in '.' against '_'.
func collide(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	separator := func(c byte) bool { return c == '.' || c == '_' }
	for i := range len(a) {
		if a[i] != b[i] && (!separator(a[i]) || !separator(b[i])) {
			return false
		}
	}
	return true
}

// assignTopic returns the replicas of each partition of a new topic.
func (d *decision) assignTopic(topic kmsg.CreateTopicsRequestTopic) ([][]int32, error) {
	if len(topic.ReplicaAssignment) > 0 {
		return d.manualAssignments(topic)
	}
	replicationFactor := int(topic.ReplicationFactor)
	if replicationFactor == useDefault {
		replicationFactor = replicasOrDefault(setting.DefaultReplicationFactor, d.settings(), d.Image)
	}
	if replicationFactor < 1 {
		return nil, protocol.Errorf(kerr.InvalidReplicationFactor, "the replication factor is %d; give 1 or more, or -1 for the default", replicationFactor)
	}
	count := d.partitionsAskedFor(topic)
	if count < 1 {
		return nil, protocol.Errorf(kerr.InvalidPartitions, "the number of partitions is %d; give 1 or more, or -1 for the default", count)
	}
	return d.placerFor(nil).place(count, replicationFactor)
}

func (d *decision) manualAssignments(topic kmsg.CreateTopicsRequestTopic) ([][]int32, error) {
	if topic.ReplicationFactor != useDefault || topic.NumPartitions != useDefault {
		return nil, protocol.Errorf(kerr.InvalidRequest, "with a replica assignment, the number of partitions and the replication factor must be -1")
	}
	assignments := make([][]int32, len(topic.ReplicaAssignment))
	seen := make([]bool, len(assignments))
	for _, assignment := range topic.ReplicaAssignment {
		index := int(assignment.Partition)
		if index < 0 || index >= len(assignments) || seen[index] {
			return nil, protocol.Errorf(kerr.InvalidReplicaAssignment, "the assignment must name each partition from 0 to %d once", len(assignments)-1)
		}
		assignments[index], seen[index] = assignment.Replicas, true
	}
	return assignments, d.checkAssignments(assignments, len(assignments[0]))
}

// describeNewTopic lists every setting in force, by name.
func (d *decision) describeNewTopic(name string) []kmsg.CreateTopicsResponseTopicConfig {
	entries := DescribeTopic(d.settings(), d.Image, name)
	described := make([]kmsg.CreateTopicsResponseTopicConfig, len(entries))
	for i, entry := range entries {
		described[i] = kmsg.CreateTopicsResponseTopicConfig{
			Name: entry.Name, Value: entry.Value, ReadOnly: entry.ReadOnly, Source: int8(entry.Source), IsSensitive: entry.Sensitive,
		}
	}
	slices.SortFunc(described, func(a, b kmsg.CreateTopicsResponseTopicConfig) int { return strings.Compare(a.Name, b.Name) })
	return described
}
