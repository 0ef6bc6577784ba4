// Package task holds the unit that a streams group assigns, and the lists of
// them that requests and records carry. Its functions are pure.
package task

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// ID names a task: one subtopology at work on one partition of each of its input topics.
type ID struct {
	Subtopology string
	Partition   int32
}

// Compare orders tasks by subtopology and then by partition.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Subtopology, other.Subtopology), cmp.Compare(id.Partition, other.Partition))
}

// Role is what a member does with a task.
type Role int8

// The roles, in the order in which messages list them.
const (
	// Active processes the task's input. One member at most does so.
	Active Role = iota
	// Standby keeps a copy of the task's state, to take over after a failure.
	Standby
	// Warmup builds such a copy for a member that is going to run the task.
	Warmup

	// Roles is how many there are.
	Roles = Warmup + 1
)

// Task is a task in a role.
type Task struct {
	ID
	Role Role
}

// As returns the task in a role.
func (id ID) As(role Role) Task { return Task{id, role} }

// Sorted sorts tasks in place, and drops repeats.
func Sorted(tasks []Task) []Task {
	slices.SortFunc(tasks, func(a, b Task) int { return cmp.Or(cmp.Compare(a.Role, b.Role), a.Compare(b.ID)) })
	return slices.Compact(tasks)
}

// Lists is tasks as messages carry them: by role, and then by subtopology.
type Lists [Roles][]kmsg.TaskIDs

// List groups sorted tasks. A role with none has a list that is empty, and not null.
func List(sorted []Task) Lists {
	lists := Lists{{}, {}, {}}
	for i, t := range sorted {
		list := &lists[t.Role]
		if i == 0 || sorted[i-1].Role != t.Role || sorted[i-1].Subtopology != t.Subtopology {
			*list = append(*list, kmsg.TaskIDs{SubtopologyID: t.Subtopology})
		}
		last := &(*list)[len(*list)-1]
		last.Partitions = append(last.Partitions, t.Partition)
	}
	return lists
}

// Tasks reverses [List]. It never returns nil.
func (l Lists) Tasks() []Task {
	tasks := []Task{}
	for role := range Roles {
		for _, ids := range l[role] {
			for _, partition := range ids.Partitions {
				tasks = append(tasks, ID{ids.SubtopologyID, partition}.As(role))
			}
		}
	}
	return Sorted(tasks)
}
