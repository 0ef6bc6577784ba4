package controller

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// alterPartitions answers leaders that propose a new ISR. Only version 3 is
// taken: without the followers' broker epochs, a delayed proposal could admit a
// broker that has since restarted with an empty disk.
func (d *decision) alterPartitions(request *kmsg.AlterPartitionRequest) kmsg.Response {
	response := kmsg.NewPtrAlterPartitionResponse()
	if !d.isCurrent(request.BrokerID, request.BrokerEpoch) {
		response.ErrorCode = kerr.StaleBrokerEpoch.Code
		return response
	}
	for _, asked := range request.Topics {
		result := kmsg.NewAlterPartitionResponseTopic()
		result.TopidID = asked.TopicID
		topic := d.Image.TopicByID(asked.TopicID)
		wasGrowing := d.isGrowing(topic)
		for _, proposal := range asked.Partitions {
			answer := kmsg.NewAlterPartitionResponseTopicPartition()
			answer.Partition = proposal.Partition
			if partition, err := d.alterPartition(request.BrokerID, topic, proposal); err != nil {
				answer.ErrorCode = protocol.ErrorCode(err)
			} else {
				answer.LeaderID, answer.LeaderEpoch = partition.Leader, partition.LeaderEpoch
				answer.ISR, answer.PartitionEpoch = partition.ISR, partition.PartitionEpoch
			}
			result.Partitions = append(result.Partitions, answer)
		}
		if wasGrowing && !d.isGrowing(topic) {
			d.raiseInternalMinISR(topic)
		}
		response.Topics = append(response.Topics, result)
	}
	return response
}

func (d *decision) alterPartition(proposer int32, topic *metadata.Topic, proposal kmsg.AlterPartitionRequestTopicPartition) (*metadata.Partition, error) {
	partition := d.partition(topic, proposal.Partition)
	switch {
	case topic == nil:
		return nil, kerr.UnknownTopicID
	case partition == nil:
		return nil, kerr.UnknownTopicOrPartition
	case proposal.LeaderEpoch > partition.LeaderEpoch, proposal.PartitionEpoch > partition.PartitionEpoch:
		// The proposer has heard from a later controller than this one.
		return nil, kerr.NotController
	case proposal.LeaderEpoch < partition.LeaderEpoch:
		return nil, kerr.FencedLeaderEpoch
	case proposer != partition.Leader:
		return nil, kerr.InvalidRequest
	case proposal.PartitionEpoch < partition.PartitionEpoch:
		return nil, kerr.InvalidUpdateVersion
	}

	var isr []int32
	for _, member := range proposal.NewEpochISR {
		if slices.Contains(isr, member.BrokerID) || !slices.Contains(partition.Replicas, member.BrokerID) {
			return nil, kerr.InvalidRequest
		}
		isr = append(isr, member.BrokerID)
	}
	// A leader whose disk is full resigns by leaving itself out, in favour of replicas that are in sync already.
	if !slices.Contains(isr, proposer) && (len(isr) == 0 || !containsAll(partition.ISR, isr)) {
		return nil, kerr.InvalidRequest
	}
	for _, member := range proposal.NewEpochISR {
		if !d.mayBeInSync(partition, member) {
			// The leader now withdraws the proposal. A copy that timed out may still
			// be on its way, and must not pass once the member is eligible again.
			d.change(topic, proposal.Partition, func(p *draft) { p.voidsProposals = true })
			return nil, kerr.IneligibleReplica
		}
	}

	partition = d.change(topic, proposal.Partition, func(p *draft) { p.ISR = isr })
	if partition.Leader != proposer {
		// The proposer has resigned, or has finished a reassignment that removes it.
		return nil, kerr.NewLeaderElected
	}
	return partition, nil
}

// mayBeInSync checks one member of a proposal. An epoch of -1 says that the
// leader has had no fetch from it yet, which cannot be so of one that it adds.
func (d *decision) mayBeInSync(partition *metadata.Partition, member kmsg.AlterPartitionRequestTopicPartitionNewEpochISR) bool {
	broker := d.Image.Broker(member.BrokerID)
	if !broker.Active() || slices.Contains(partition.Offline, broker.ID) {
		return false
	}
	return member.BrokerEpoch == broker.Epoch || member.BrokerEpoch == -1 && slices.Contains(partition.ISR, broker.ID)
}
