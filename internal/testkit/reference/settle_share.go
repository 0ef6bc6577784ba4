package reference

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// awaitShareState returns once a share group has a state in each partition that it
// subscribes to. Kafka makes those after it has answered the heartbeat.
func (p *play) awaitShareState(group string) error {
	node, err := p.coordinatorOf(&kmsg.DescribeGroupsRequest{Groups: []string{group}})
	if err != nil {
		return err
	}
	wanted, err := p.subscribedPartitions(node, group)
	if err != nil || len(wanted) == 0 {
		return err
	}
	describe := &kmsg.DescribeShareGroupOffsetsRequest{Groups: []kmsg.DescribeShareGroupOffsetsRequestGroup{{GroupID: group}}}
	for wait := p.cluster.newWait(); ; {
		described, err := askAsAdmin[*kmsg.DescribeShareGroupOffsetsResponse](p, node, describe)
		if err != nil {
			return err
		}
		for _, topic := range described.Groups[0].Topics {
			if len(topic.Partitions) >= wanted[topic.Topic] {
				delete(wanted, topic.Topic)
			}
		}
		if len(wanted) == 0 {
			return nil
		}
		if !wait.again() {
			return fmt.Errorf("the share group gets no state in %v", wanted)
		}
	}
}

// subscribedPartitions counts the partitions of each topic that a share group subscribes to.
func (p *play) subscribedPartitions(node int32, group string) (map[string]int, error) {
	described, err := askAsAdmin[*kmsg.ShareGroupDescribeResponse](p, node, &kmsg.ShareGroupDescribeRequest{GroupIDs: []string{group}})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, member := range described.Groups[0].Members {
		names = append(names, member.SubscribedTopicNames...)
	}
	lookup := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		lookup.Topics = append(lookup.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	metadata, err := askAsAdmin[*kmsg.MetadataResponse](p, node, lookup)
	if err != nil {
		return nil, err
	}
	counts := map[string]int{}
	for _, topic := range metadata.Topics {
		if topic.ErrorCode == 0 {
			counts[*topic.Topic] = len(topic.Partitions)
		}
	}
	return counts, nil
}
