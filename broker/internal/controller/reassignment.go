package controller

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// While a partition is reassigned its replicas are the target, followed by
// those that are leaving. They leave once the newcomers are in the ISR.

func targetReplicas(p *metadata.Partition) []int32   { return without(p.Replicas, p.Removing...) }
func originalReplicas(p *metadata.Partition) []int32 { return without(p.Replicas, p.Adding...) }

// reassign starts a move to target, in place of any that is under way. A
// newcomer of that one stays until this one ends, since it may be leading.
func (p *draft) reassign(target []int32) {
	p.Adding = sorted(without(union(target, p.Adding...), originalReplicas(&p.Partition)...))
	p.Removing = sorted(without(p.Replicas, target...))
	p.Replicas = union(union(nil, target...), p.Removing...)
}

// finishReassignment drops the leaving replicas if the partition can do without them.
func (p *draft) finishReassignment(minISR int) {
	if !p.Reassigning() {
		return
	}
	target, isr := targetReplicas(&p.Partition), without(p.ISR, p.Removing...)
	needed := within(p.Adding, target)
	if len(target) < len(originalReplicas(&p.Partition)) {
		// With fewer replicas left, each must count.
		needed = target
	}
	if len(p.Removing) > 0 && len(isr) < min(minISR, len(target)) {
		// Those that leave would take with them copies that committed records count on.
		return
	}
	if len(isr) > 0 && containsAll(isr, needed) {
		p.Replicas, p.ISR, p.Adding, p.Removing = target, isr, nil, nil
	}
}

func (d *decision) alterReassignments(request *kmsg.AlterPartitionAssignmentsRequest) kmsg.Response {
	response := kmsg.NewPtrAlterPartitionAssignmentsResponse()
	response.AllowReplicationFactorChange = request.AllowReplicationFactorChange
	for _, topic := range request.Topics {
		result := kmsg.NewAlterPartitionAssignmentsResponseTopic()
		result.Topic = topic.Topic
		for _, asked := range topic.Partitions {
			err := d.alterReassignment(topic.Topic, asked, request.AllowReplicationFactorChange)
			answer := kmsg.NewAlterPartitionAssignmentsResponseTopicPartition()
			answer.Partition, answer.ErrorCode = asked.Partition, protocol.ErrorCode(err)
			if !errors.Is(err, kerr.NoReassignmentInProgress) {
				answer.ErrorMessage = protocol.ErrorMessage(err)
			}
			result.Partitions = append(result.Partitions, answer)
		}
		response.Topics = append(response.Topics, result)
	}
	return response
}

func (d *decision) alterReassignment(name string, asked kmsg.AlterPartitionAssignmentsRequestTopicPartition, mayResize bool) error {
	topic, partition, err := d.findPartition(name, asked.Partition)
	if err != nil {
		return err
	}
	if asked.Replicas == nil {
		err = d.cancelReassignment(topic, asked.Partition, partition)
	} else {
		err = d.startReassignment(topic, asked, mayResize)
	}
	if err == nil && topic.Grows {
		// Somebody has chosen this topic's replicas, and the default no longer applies.
		d.emit(&metadata.TopicGrowthRecord{ID: topic.ID})
	}
	return err
}

func (d *decision) startReassignment(topic *metadata.Topic, asked kmsg.AlterPartitionAssignmentsRequestTopicPartition, mayResize bool) error {
	if err := d.checkReplicas(asked.Replicas); err != nil {
		return err
	}
	if current := len(targetReplicas(d.partition(topic, asked.Partition))); !mayResize && current != len(asked.Replicas) {
		return protocol.Errorf(kerr.InvalidReplicationFactor,
			"the replication factor would go from %d to %d, which the request forbids", current, len(asked.Replicas))
	}
	d.change(topic, asked.Partition, func(p *draft) { p.reassign(asked.Replicas) })
	return nil
}

func (d *decision) cancelReassignment(topic *metadata.Topic, index int32, partition *metadata.Partition) error {
	if !partition.Reassigning() {
		return kerr.NoReassignmentInProgress
	}
	original := originalReplicas(partition)
	isr := within(partition.ISR, original)
	complete := union(union(partition.ISR, partition.ELR...), partition.LastKnownELR...)
	switch policy, kept := d.policy(topic), within(complete, original); {
	case policy.allowUnclean:
	case len(isr) == 0:
		return protocol.Errorf(kerr.InvalidReplicaAssignment,
			"none of the original replicas %v is in sync, so going back to them needs an unclean election", original)
	case len(kept) < len(complete) && len(kept) < min(policy.minISR(partition), len(original)):
		return protocol.Errorf(kerr.InvalidReplicaAssignment,
			"of the original replicas %v only %v hold every committed record, which is fewer than %s; cancel once more have caught up", original, kept, minISRKey)
	}
	d.change(topic, index, func(p *draft) { p.Replicas, p.ISR, p.Adding, p.Removing = original, isr, nil, nil })
	return nil
}

// listReassignments lists the moves under way, in every topic unless the request names some.
func (d *decision) listReassignments(request *kmsg.ListPartitionReassignmentsRequest) kmsg.Response {
	topics := request.Topics
	if topics == nil {
		for topic := range d.Image.Topics() {
			topics = append(topics, kmsg.ListPartitionReassignmentsRequestTopic{Topic: topic.Name, Partitions: indexes(topic)})
		}
	}
	response := kmsg.NewPtrListPartitionReassignmentsResponse()
	for _, asked := range topics {
		result := kmsg.NewListPartitionReassignmentsResponseTopic()
		result.Topic = asked.Topic
		topic := d.Image.Topic(asked.Topic)
		for _, index := range asked.Partitions {
			if partition := topic.Partition(index); partition != nil && partition.Reassigning() {
				move := kmsg.NewListPartitionReassignmentsResponseTopicPartition()
				move.Partition, move.Replicas = index, partition.Replicas
				move.AddingReplicas, move.RemovingReplicas = without(partition.Adding, partition.Removing...), partition.Removing
				result.Partitions = append(result.Partitions, move)
			}
		}
		if len(result.Partitions) > 0 {
			response.Topics = append(response.Topics, result)
		}
	}
	return response
}
