package fault

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// LeaderMove names a partition, and the broker that is to lead it. A nil To is any other.
type LeaderMove struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	To        *int32 `json:"to"`
}

// MoveLeader returns the new leader once every running broker knows it.
//
// It takes an operator's steps: a reassignment that puts the broker first, and
// a preferred election. So nothing is lost, and no periodic check moves it back.
func (i *Injector) MoveLeader(ctx context.Context, move LeaderMove) (int32, error) {
	n, image, err := i.latest()
	if err != nil {
		return metadata.NoLeader, err
	}
	replicas, err := i.planMove(image, move)
	if err != nil {
		return metadata.NoLeader, err
	}
	to, at := replicas[0], protocol.TopicPartition{Topic: move.Topic, Partition: move.Partition}
	i.options.Logger.Info().Stringer("partition", at).Int32("to", to).Msg("fault: moving a leader")

	await := func(what string, ready func(*metadata.Partition) bool) error {
		return i.await(ctx, what, func(later *metadata.Image) bool {
			p := later.Topic(at.Topic).Partition(at.Partition)
			// If the topic has been deleted, the election says so.
			return later.Index() >= image.Index() && (p == nil || ready(p))
		})
	}
	err = reassign(ctx, n, at, replicas)
	if err == nil {
		err = await("the broker to be in sync", func(p *metadata.Partition) bool { return !p.Reassigning() && slices.Contains(p.ISR, to) })
	}
	if err == nil {
		err = electPreferred(ctx, n, at)
	}
	if err == nil {
		err = await("the election", func(p *metadata.Partition) bool { return p.Leader == to })
	}
	if err != nil {
		return metadata.NoLeader, fmt.Errorf("moving %s to broker %d: %w", at, to, err)
	}
	return to, nil
}

// planMove returns the partition's replicas with the new leader first. One
// that has no replica yet takes the old leader's.
func (i *Injector) planMove(image *metadata.Image, move LeaderMove) ([]int32, error) {
	topic, err := findTopic(image, move.Topic)
	if err != nil {
		return nil, err
	}
	p := topic.Partition(move.Partition)
	switch {
	case p == nil:
		return nil, protocol.Errorf(kerr.UnknownTopicOrPartition, "topic %q has no partition %d", topic.Name, move.Partition)
	case p.Leader == metadata.NoLeader:
		return nil, invalid("%s-%d has no leader to move", topic.Name, move.Partition)
	case p.Reassigning():
		return nil, invalid("%s-%d is being reassigned", topic.Name, move.Partition)
	}

	// The metadata may not yet show that a broker has just been killed.
	stopped := i.Stopped()
	able := func(id int32) bool {
		return image.Broker(id).Active() && !slices.Contains(stopped, id) && !slices.Contains(p.Offline, id) &&
			(id == p.Leader || !i.Holds(topic.Name, id))
	}
	var to int32
	if move.To != nil {
		if to = *move.To; !able(to) {
			return nil, invalid("broker %d cannot lead %s-%d: it is unknown, not running, or held out of the ISR", to, topic.Name, move.Partition)
		}
	} else {
		candidates := slices.Concat(p.ISR, p.Replicas)
		for _, broker := range image.Brokers() {
			candidates = append(candidates, broker.ID)
		}
		at := slices.IndexFunc(candidates, func(id int32) bool { return id != p.Leader && able(id) })
		if at < 0 {
			return nil, invalid("no other broker can lead %s-%d; run several, with --brokers", topic.Name, move.Partition)
		}
		to = candidates[at]
	}
	replaced := to
	if !slices.Contains(p.Replicas, to) {
		replaced = p.Leader
	}
	return append([]int32{to}, slices.DeleteFunc(slices.Clone(p.Replicas), func(id int32) bool { return id == replaced })...), nil
}

func reassign(ctx context.Context, n Node, at protocol.TopicPartition, replicas []int32) error {
	request := kmsg.NewPtrAlterPartitionAssignmentsRequest()
	request.Version = request.MaxVersion()
	request.Topics = []kmsg.AlterPartitionAssignmentsRequestTopic{{
		Topic:      at.Topic,
		Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Partition: at.Partition, Replicas: replicas}},
	}}
	answer, err := n.Forwarder.Ask(ctx, request)
	if err != nil {
		return err
	}
	response := answer.(*kmsg.AlterPartitionAssignmentsResponse)
	for _, topic := range response.Topics {
		for _, result := range topic.Partitions {
			if result.ErrorCode != 0 {
				return refusal(result.ErrorCode, result.ErrorMessage)
			}
		}
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

func electPreferred(ctx context.Context, n Node, at protocol.TopicPartition) error {
	request := kmsg.NewPtrElectLeadersRequest()
	request.Version = request.MaxVersion()
	request.Topics = []kmsg.ElectLeadersRequestTopic{{Topic: at.Topic, Partitions: []int32{at.Partition}}}
	answer, err := n.Forwarder.Ask(ctx, request)
	if err != nil {
		return err
	}
	response := answer.(*kmsg.ElectLeadersResponse)
	for _, topic := range response.Topics {
		for _, result := range topic.Partitions {
			if result.ErrorCode != 0 && result.ErrorCode != kerr.ElectionNotNeeded.Code {
				return refusal(result.ErrorCode, result.ErrorMessage)
			}
		}
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

func refusal(code int16, message *string) error {
	err := kerr.TypedErrorForCode(code)
	return protocol.Errorf(err, "%s", *cmp.Or(message, &err.Description))
}
