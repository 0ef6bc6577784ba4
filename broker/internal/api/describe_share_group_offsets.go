package api

import (
	"cmp"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/sharefetch"
	"github.com/klamm/klamm/protocol"
)

// DescribeShareGroupOffsets shows where share groups start in each partition. v1 adds the lag.
func init() {
	enter(row{key: kmsg.DescribeShareGroupOffsets, maxVersion: 1, access: perResource, serve: with((*call).describeShareGroupOffsets, refuseDescribeShareGroupOffsets)})
}

type (
	shareOffsetsAsked     = kmsg.DescribeShareGroupOffsetsRequestGroupTopic
	shareOffsetsTopic     = kmsg.DescribeShareGroupOffsetsResponseGroupTopic
	shareOffsetsPartition = kmsg.DescribeShareGroupOffsetsResponseGroupTopicPartition
)

func (c *call) describeShareGroupOffsets(request *kmsg.DescribeShareGroupOffsetsRequest) kmsg.Response {
	response := kmsg.NewPtrDescribeShareGroupOffsetsResponse()
	asked := mentions[string]{}
	for _, group := range request.Groups {
		reply := kmsg.NewDescribeShareGroupOffsetsResponseGroup()
		reply.GroupID = group.GroupID
		err := cmp.Or(c.checkShareGroup(kmsg.ACLOperationDescribe, group.GroupID), asked.count(group.GroupID))
		if err == nil && group.GroupID == "" {
			err = protocol.Errorf(kerr.InvalidGroupID, "the group id is empty")
		}
		if err == nil && group.Topics == nil {
			group.Topics, err = c.sharedTopics(group.GroupID)
		}
		if err == nil {
			reply.Topics = c.shareOffsets(group.GroupID, group.Topics)
		}
		reply.ErrorCode, reply.ErrorMessage = c.groupCode(err), messageUnlessDenied(err)
		response.Groups = append(response.Groups, reply)
	}
	return response
}

// sharedTopics lists the partitions in which a group has state, as far as the client may know of them.
func (c *call) sharedTopics(group string) (topics []shareOffsetsAsked, err error) {
	keys, err := c.Coordinator.SharePartitions(c, group)
	if errors.Is(err, kerr.GroupIDNotFound) {
		return nil, nil
	}
	for _, key := range keys {
		topic := c.image.TopicByID(key.TopicID)
		if topic == nil || !c.seesTopic(topic.Name) {
			continue
		}
		if len(topics) == 0 || topics[len(topics)-1].Topic != topic.Name {
			topics = append(topics, shareOffsetsAsked{Topic: topic.Name})
		}
		last := &topics[len(topics)-1]
		last.Partitions = append(last.Partitions, key.Partition)
	}
	return topics, err
}

func (c *call) shareOffsets(group string, asked []shareOffsetsAsked) []shareOffsetsTopic {
	var topics, forbidden []shareOffsetsTopic
	var keys []sharefetch.Key
	var waiting []*shareOffsetsPartition
	for _, wanted := range asked {
		topic, err := c.permittedTopic(kmsg.ACLOperationDescribe, wanted.Topic, protocol.UUID{}, false)
		denied := errors.Is(err, kerr.TopicAuthorizationFailed)
		replies := shareOffsetsTopic{Topic: wanted.Topic, Partitions: make([]shareOffsetsPartition, len(wanted.Partitions))}
		for i, index := range wanted.Partitions {
			reply := &replies.Partitions[i]
			reply.Default()
			reply.Partition, reply.StartOffset, reply.LeaderEpoch = index, -1, 0
			if denied {
				reply.ErrorCode, reply.ErrorMessage = c.refused(err), protocol.ErrorMessage(err)
			} else if err == nil {
				keys, waiting = append(keys, sharefetch.Key{TopicID: topic.ID, Partition: index}), append(waiting, reply)
			}
		}
		if err == nil {
			replies.TopicID = topic.ID
		}
		if denied {
			forbidden = append(forbidden, replies)
		} else {
			topics = append(topics, replies)
		}
	}
	for i, standing := range c.Shares.Standings(c, group, keys) {
		reply := waiting[i]
		switch {
		case errors.Is(standing.Err, kerr.UnknownTopicOrPartition): // like an unknown topic, it has no start offset
		case standing.Err != nil:
			reply.ErrorCode, reply.ErrorMessage = c.partitionCode(standing.Err), protocol.ErrorMessage(standing.Err)
		default:
			reply.StartOffset, reply.LeaderEpoch, reply.Lag = standing.StartOffset, standing.LeaderEpoch, standing.Lag
		}
	}
	return append(topics, forbidden...)
}

func refuseDescribeShareGroupOffsets(request *kmsg.DescribeShareGroupOffsetsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrDescribeShareGroupOffsetsResponse()
	for _, group := range request.Groups {
		response.Groups = append(response.Groups, kmsg.DescribeShareGroupOffsetsResponseGroup{GroupID: group.GroupID, ErrorCode: protocol.ErrorCode(err)})
	}
	return response
}
