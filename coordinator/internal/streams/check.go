package streams

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/internal/streams/topology"
	"github.com/klamm/klamm/protocol"
)

// CheckHeartbeat refuses a request that no group could accept. It needs no lock.
func CheckHeartbeat(request *kmsg.StreamsGroupHeartbeatRequest) error {
	if problem := problemWith(request); problem != "" {
		return protocol.Errorf(kerr.InvalidRequest, "%s", problem)
	}
	texts := []*string{&request.MemberID, request.InstanceID, request.RackID, request.ProcessID}
	if request.UserEndpoint != nil {
		texts = append(texts, &request.UserEndpoint.Host)
	}
	for i := range request.ClientTags {
		texts = append(texts, &request.ClientTags[i].Key, &request.ClientTags[i].Value)
	}
	if err := record.CheckStrings(texts...); err != nil || request.Topology == nil {
		return err
	}
	sent := topology.New(request.Topology)
	if size := len(sent.Encode()); size > topology.MaxBytes {
		return protocol.Errorf(kerr.StreamsInvalidTopology, "the topology takes %d bytes, where at most %d are allowed", size, topology.MaxBytes)
	}
	return sent.Check()
}

func problemWith(request *kmsg.StreamsGroupHeartbeatRequest) string {
	tasks := slices.Concat(request.ActiveTasks, request.StandbyTasks, request.WarmupTasks)
	lists, epoch := 0, request.MemberEpoch
	for _, list := range [][]kmsg.TaskIDs{request.ActiveTasks, request.StandbyTasks, request.WarmupTasks} {
		if list != nil {
			lists++
		}
	}
	switch {
	case request.Topology != nil && slices.ContainsFunc(request.Topology.Subtopologies, func(s topology.Subtopology) bool { return len(s.SourceTopicRegex) > 0 }):
		return "a streams group cannot read topics by pattern; name them, or use group.protocol=classic"
	case isBlank(&request.MemberID), isBlank(&request.Group):
		return "the member id or the group id is empty"
	case isBlank(request.InstanceID), isBlank(request.RackID):
		return "the instance id or the rack id is empty; send null for none"
	case epoch < modern.StaticLeaveEpoch:
		return "the member epoch is below -2"
	case epoch == modern.StaticLeaveEpoch && request.InstanceID == nil:
		return "only a static member can leave for a while"
	case IsJoin(request) && request.RebalanceTimeoutMillis == -1:
		return "a joining member must give its rebalance timeout"
	case IsJoin(request) && (lists < 3 || len(tasks) > 0):
		return "a joining member must give empty lists of active, standby and warm-up tasks"
	case IsJoin(request) != (request.Topology != nil):
		return "a member must give its topology when it joins, and only then"
	case lists != 0 && lists != 3:
		return "the lists of active, standby and warm-up tasks must be given all together, or not at all"
	case slices.ContainsFunc(tasks, func(ids kmsg.TaskIDs) bool { return len(ids.SubtopologyID) > topology.MaxIDBytes }),
		slices.ContainsFunc(slices.Concat(request.TaskOffsets, request.TaskEndOffsets), func(o kmsg.TaskOffset) bool { return len(o.SubtopologyID) > topology.MaxIDBytes }):
		return "a task's subtopology id is longer than any topology may have"
	}
	return ""
}

func isBlank(text *string) bool { return text != nil && strings.TrimSpace(*text) == "" }

// IsJoin reports whether a heartbeat may create its member, and its group.
func IsJoin(request *kmsg.StreamsGroupHeartbeatRequest) bool {
	return request.MemberEpoch == modern.JoinEpoch
}
