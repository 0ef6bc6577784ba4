package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// StreamsGroupDescribe shows streams groups, with their topologies and each member's
// present and target tasks. v1 adds the assignor and, if asked, the topology's description.
func init() {
	enter(row{key: kmsg.StreamsGroupDescribe, maxVersion: 1, access: perResource, serve: with((*call).streamsGroupDescribe, refuseStreamsGroupDescribe)})
}

func (c *call) streamsGroupDescribe(request *kmsg.StreamsGroupDescribeRequest) kmsg.Response {
	if err := c.checkStreamsProtocol(); err != nil {
		return refuseStreamsGroupDescribe(request, err)
	}
	describer := groupDescriber[kmsg.StreamsGroupDescribeResponseGroup]{
		check: c.checkGroup, hasHiddenTopic: c.streamsHiddenTopic, undescribed: undescribedStreamsGroup,
		describe: func(ctx context.Context, id string) (kmsg.StreamsGroupDescribeResponseGroup, error) {
			return c.Coordinator.DescribeStreamsGroup(ctx, id, request.IncludeTopologyDescription)
		},
	}
	if request.IncludeAuthorizedOperations {
		describer.operations = func(group *kmsg.StreamsGroupDescribeResponseGroup) *int32 { return &group.AuthorizedOperations }
	}
	return &kmsg.StreamsGroupDescribeResponse{Groups: describer.all(c, request.Groups)}
}

func (c *call) streamsHiddenTopic(group kmsg.StreamsGroupDescribeResponseGroup) bool {
	return group.Topology != nil && slices.ContainsFunc(group.Topology.Subtopologies, func(s kmsg.StreamsGroupDescribeResponseGroupTopologySubtopology) bool {
		return slices.ContainsFunc(topicsOfSubtopology(s.SourceTopics, s.RepartitionSinkTopics, s.RepartitionSourceTopics, s.StateChangelogTopics), c.isUndescribable)
	})
}

func undescribedStreamsGroup(id string, code int16, message *string) kmsg.StreamsGroupDescribeResponseGroup {
	group := kmsg.NewStreamsGroupDescribeResponseGroup()
	group.Group, group.ErrorCode, group.ErrorMessage = id, code, message
	return group
}

func refuseStreamsGroupDescribe(request *kmsg.StreamsGroupDescribeRequest, err error) kmsg.Response {
	response := kmsg.NewPtrStreamsGroupDescribeResponse()
	for _, id := range request.Groups {
		response.Groups = append(response.Groups, undescribedStreamsGroup(id, protocol.ErrorCode(err), nil))
	}
	return response
}
