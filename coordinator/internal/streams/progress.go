package streams

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/streams/sticky"
	"github.com/klamm/klamm/coordinator/internal/streams/task"
	"github.com/klamm/klamm/protocol"
)

// progress is how far a member's copies of tasks' state have come, and how far they could. Each
// number is a sum over a task's changelogs. Both lists are ordered by task.
type progress struct{ offsets, endOffsets []kmsg.TaskOffset }

func taskOf(offset kmsg.TaskOffset) task.ID {
	return task.ID{Subtopology: offset.SubtopologyID, Partition: offset.Partition}
}

// updatedBy returns the progress after a heartbeat, which leaves out a list that has not changed.
func (p progress) updatedBy(request *kmsg.StreamsGroupHeartbeatRequest) (_ progress, err error) {
	if request.TaskOffsets != nil {
		p.offsets, err = sortOffsets(request.TaskOffsets)
	}
	if request.TaskEndOffsets != nil && err == nil {
		p.endOffsets, err = sortOffsets(request.TaskEndOffsets)
	}
	return p, err
}

func sortOffsets(reported []kmsg.TaskOffset) ([]kmsg.TaskOffset, error) {
	sorted := make([]kmsg.TaskOffset, len(reported))
	for i, o := range reported { // leaves unknown tagged fields behind, which are parts of the request's frame
		sorted[i] = kmsg.TaskOffset{SubtopologyID: o.SubtopologyID, Partition: o.Partition, Offset: o.Offset}
	}
	slices.SortFunc(sorted, func(a, b kmsg.TaskOffset) int { return taskOf(a).Compare(taskOf(b)) })
	for i := 1; i < len(sorted); i++ {
		if id := taskOf(sorted[i]); id == taskOf(sorted[i-1]) {
			return nil, protocol.Errorf(kerr.InvalidRequest, "two offsets are given for partition %d of subtopology %q", id.Partition, id.Subtopology)
		}
	}
	return sorted, nil
}

func offsetOf(sorted []kmsg.TaskOffset, id task.ID) (offset int64, known bool) {
	i, found := slices.BinarySearchFunc(sorted, id, func(o kmsg.TaskOffset, id task.ID) int { return taskOf(o).Compare(id) })
	if !found {
		return 0, false
	}
	return sorted[i].Offset, sorted[i].Offset >= 0
}

// isCaughtUp reports whether the member's copy of a task is known to lack at most so many records.
func (p progress) isCaughtUp(id task.ID, acceptableLag int64) bool {
	offset, hasOffset := offsetOf(p.offsets, id)
	end, hasEnd := offsetOf(p.endOffsets, id)
	return hasOffset && hasEnd && end-offset <= acceptableLag
}

// states returns the progress as the assignor takes it.
func (p progress) states(acceptableLag int64) map[task.ID]sticky.State {
	states := make(map[task.ID]sticky.State, len(p.offsets))
	for _, o := range p.offsets {
		states[taskOf(o)] = sticky.State{Offset: o.Offset, CaughtUp: p.isCaughtUp(taskOf(o), acceptableLag)}
	}
	return states
}
