package admin

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// describeStreamsGroup sends the request itself, since kadm has no call for it and kgo does not route it.
// A member is assigned the partitions that its active tasks read.
func describeStreamsGroup(ctx context.Context, client *kgo.Client, listed kadm.ListedGroup) (Group, error) {
	request := kmsg.NewPtrStreamsGroupDescribeRequest()
	request.Groups = []string{listed.Group}
	group := Group{ListedGroup: listed}
	response, err := request.RequestWith(ctx, client.Broker(int(listed.Coordinator)))
	if err != nil || len(response.Groups) != 1 {
		return group, cmp.Or(err, errNoAnswer)
	}
	described := response.Groups[0]
	sources := protocol.StreamsInputs(&described)
	var topics kadm.TopicDetails
	if names := slices.Concat(slices.Collect(maps.Values(sources))...); len(names) > 0 {
		if topics, err = kadm.NewClient(client).ListTopics(ctx, names...); err != nil {
			return group, err
		}
	}
	group.State = described.State
	for _, m := range described.Members {
		var assigned kadm.TopicsSet
		for _, tasks := range m.Assignment.ActiveTasks {
			for _, topic := range sources[tasks.SubtopologyID] {
				// A topic may have fewer partitions than its subtopology has tasks.
				if existing, _ := slices.BinarySearch(tasks.Partitions, int32(len(topics[topic].Partitions))); existing > 0 {
					assigned.Add(topic, tasks.Partitions[:existing]...)
				}
			}
		}
		group.Members = append(group.Members, Member{m.MemberID, m.ClientHost, m.ClientID, m.InstanceID, assigned})
	}
	return group, kerr.ErrorForCode(described.ErrorCode)
}
