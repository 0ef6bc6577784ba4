package controller

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// RestorePreferredLeaders returns leadership to first replicas that are in sync.
func (c Controller) RestorePreferredLeaders() []metadata.Record {
	d := c.begin()
	d.eachPartition(func(topic *metadata.Topic, index int32, partition *metadata.Partition) {
		if wanted := partition.Replicas[0]; partition.Leader != wanted && slices.Contains(partition.ISR, wanted) {
			d.change(topic, index, func(p *draft) { p.election = preferred })
		}
	})
	return d.finish()
}

// electLeaders holds an election for each partition named. If the request
// names none it tries all, and is silent about those that need none.
func (d *decision) electLeaders(request *kmsg.ElectLeadersRequest) (kmsg.Response, error) {
	kind, known := map[int8]election{0: preferred, 1: unclean}[request.ElectionType]
	if !known {
		return nil, protocol.Errorf(kerr.InvalidRequest, "election type %d is neither preferred (0) nor unclean (1)", request.ElectionType)
	}
	topics := request.Topics
	if topics == nil {
		for topic := range d.Image.Topics() {
			topics = append(topics, kmsg.ElectLeadersRequestTopic{Topic: topic.Name, Partitions: indexes(topic)})
		}
	}

	response := kmsg.NewPtrElectLeadersResponse()
	for _, topic := range topics {
		result := kmsg.NewElectLeadersResponseTopic()
		result.Topic = topic.Topic
		for _, index := range topic.Partitions {
			err := d.electLeader(topic.Topic, index, kind)
			if request.Topics == nil && errors.Is(err, kerr.ElectionNotNeeded) {
				continue
			}
			answer := kmsg.NewElectLeadersResponseTopicPartition()
			answer.Partition, answer.ErrorCode, answer.ErrorMessage = index, protocol.ErrorCode(err), protocol.ErrorMessage(err)
			result.Partitions = append(result.Partitions, answer)
		}
		response.Topics = append(response.Topics, result)
	}
	return response, nil
}

func (d *decision) electLeader(name string, index int32, kind election) error {
	topic, old, err := d.findPartition(name, index)
	if err != nil {
		return err
	}
	if kind == preferred && old.Leader == old.Replicas[0] || kind == unclean && old.Leader != metadata.NoLeader {
		return protocol.Errorf(kerr.ElectionNotNeeded, "broker %d leads the partition already", old.Leader)
	}
	switch elected := d.change(topic, index, func(p *draft) { p.election = kind }); {
	case elected.Leader != old.Leader:
		return nil
	case kind == preferred:
		return protocol.Errorf(kerr.PreferredLeaderNotAvailable, "the preferred leader, broker %d, is not in sync", old.Replicas[0])
	default:
		return protocol.Errorf(kerr.EligibleLeadersNotAvailable, "none of the replicas %v is running", old.Replicas)
	}
}

func indexes(topic *metadata.Topic) []int32 {
	all := make([]int32, len(topic.Partitions))
	for i := range all {
		all[i] = int32(i)
	}
	return all
}
