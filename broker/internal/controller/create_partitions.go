package controller

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

func (d *decision) createPartitions(request *kmsg.CreatePartitionsRequest) kmsg.Response {
	response := kmsg.NewPtrCreatePartitionsResponse()
	for _, topic := range request.Topics {
		result := kmsg.NewCreatePartitionsResponseTopic()
		err := d.checkNotMirrored(topic.Topic)
		if err == nil {
			err = d.growTopic(topic)
		}
		result.Topic, result.ErrorCode = topic.Topic, protocol.ErrorCode(err)
		if !errors.Is(err, kerr.UnknownTopicOrPartition) {
			result.ErrorMessage = mutationMessage(err)
		}
		response.Topics = append(response.Topics, result)
	}
	if request.ValidateOnly {
		d.records = nil
	}
	return response
}

func (d *decision) growTopic(asked kmsg.CreatePartitionsRequestTopic) error {
	topic := d.Image.Topic(asked.Topic)
	if topic == nil {
		return unknownTopic(asked.Topic)
	}
	existing := len(topic.Partitions)
	added := int(asked.Count) - existing
	if added <= 0 {
		return protocol.Errorf(kerr.InvalidPartitions, "topic %q already has %d partition(s), so %d would add none", topic.Name, existing, asked.Count)
	}
	if asked.Assignment != nil && len(asked.Assignment) != added {
		return protocol.Errorf(kerr.InvalidReplicaAssignment, "%d partition(s) would be added, but the assignment is for %d", added, len(asked.Assignment))
	}
	// Each record so far is a partition that this request has added.
	if err := checkPartitionsPerRequest(len(d.records) + added); err != nil {
		return err
	}
	if err := d.checkRoom(0, added); err != nil {
		return err
	}

	replicationFactor := len(targetReplicas(topic.Partitions[0]))
	var assignments [][]int32
	var err error
	if asked.Assignment == nil {
		assignments, err = d.placerFor(topic).place(added, replicationFactor)
	} else {
		for _, assignment := range asked.Assignment {
			assignments = append(assignments, assignment.Replicas)
		}
		err = d.checkAssignments(assignments, replicationFactor)
	}
	if err == nil {
		err = d.charge(topic.Name, added)
	}
	if err == nil {
		d.emit(d.newPartitions(topic.ID, existing, assignments)...)
	}
	return err
}
