// Package sticky is the task assignor of streams groups. It spreads the active
// tasks evenly over the members, moves as few as that allows, and prefers a
// member that has a task's state on its disk. It is pure.
package sticky

import (
	"cmp"
	"slices"

	"github.com/klamm/klamm/coordinator/internal/streams/task"
)

// Name is what settings and descriptions call this assignor.
const Name = "sticky"

// Subtopology is the assignor's input for one subtopology.
type Subtopology struct {
	ID    string
	Tasks int32
	// Stateful says that its tasks have changelogs. Only such tasks get standbys and warm-ups.
	Stateful bool
}

// Member is the assignor's input for one stream thread.
type Member struct {
	// Process names the application's instance. Its members share a state
	// directory, so a process holds a task in one role at most.
	Process string
	// Tags holds the member's value for each of the tags over which copies are spread, such as its zone.
	Tags []string
	// Held is what the member has now.
	Held []task.Task
	// States holds the tasks whose state the member has reported.
	States map[task.ID]State
}

// State is how far a member's copy of a task's state has come.
type State struct {
	Offset   int64
	CaughtUp bool
}

// Options are a group's settings.
type Options struct {
	// Standbys is the number of standbys for each stateful task.
	Standbys int
	// Warmups is the number of warm-up tasks in the whole group. With none, a task moves at once.
	Warmups int
}

// placement is one task's past and future. Members are known by their indexes.
type placement struct {
	id       task.ID
	stateful bool
	// owner runs the task now, or is nobody.
	owner int
	// copies lists the other members that have its state, best first.
	copies []int
	// holders lists the members that it has been given to, beginning with the one that is to run it.
	holders []int
	// warming says that the second holder has a warm-up task.
	warming bool
}

const nobody = -1

type assignment struct {
	Options
	members []Member
	// tasks is ordered by partition first, so that each member keeps a part of every subtopology.
	tasks []*placement
	loads *loads
}

// Assign returns each member's tasks, sorted, in the members' order.
func Assign(subtopologies []Subtopology, members []Member, options Options) [][]task.Task {
	targets := make([][]task.Task, len(members))
	if len(members) == 0 {
		return targets
	}
	a := &assignment{Options: options, members: members, tasks: survey(subtopologies, members), loads: newLoads(members)}
	a.placeActive()
	if a.Warmups > 0 {
		a.delayColdMoves()
	}
	a.placeStandbys()

	for _, p := range a.tasks {
		for i, m := range p.holders {
			role := task.Standby
			if i == 0 {
				role = task.Active
			} else if i == 1 && p.warming {
				role = task.Warmup
			}
			targets[m] = append(targets[m], p.id.As(role))
		}
	}
	for m := range targets {
		targets[m] = task.Sorted(targets[m])
	}
	return targets
}

// survey lists the tasks, and finds out who has what of each.
func survey(subtopologies []Subtopology, members []Member) (tasks []*placement) {
	byID := map[task.ID]*placement{}
	for _, s := range subtopologies {
		for partition := range s.Tasks {
			p := &placement{id: task.ID{Subtopology: s.ID, Partition: partition}, stateful: s.Stateful, owner: nobody}
			tasks, byID[p.id] = append(tasks, p), p
		}
	}
	slices.SortFunc(tasks, func(a, b *placement) int {
		return cmp.Or(cmp.Compare(a.id.Partition, b.id.Partition), a.id.Compare(b.id))
	})

	// A copy that is being kept up is better than one that was left on a disk.
	leftOnDisk := map[task.ID][]int{}
	for m, member := range members {
		for _, held := range member.Held {
			if p := byID[held.ID]; p != nil && held.Role == task.Active {
				p.owner = m
			} else if p != nil {
				p.copies = append(p.copies, m)
			}
		}
		for id := range member.States {
			leftOnDisk[id] = append(leftOnDisk[id], m)
		}
	}
	for _, p := range tasks {
		furthestFirst := func(a, b int) int { return cmp.Compare(members[b].States[p.id].Offset, members[a].States[p.id].Offset) }
		slices.SortStableFunc(p.copies, furthestFirst)
		p.copies = append(p.copies, slices.SortedStableFunc(slices.Values(leftOnDisk[p.id]), furthestFirst)...)
	}
	return tasks
}

func (a *assignment) give(p *placement, m int) {
	p.holders = append(p.holders, m)
	a.loads.add(m, 1)
}

// placeActive leaves a task with its owner or else gives it to a member with its state,
// as long as that member stays within its share. The least loaded members get the rest.
func (a *assignment) placeActive() {
	shares := a.loads.sharesOf(len(a.tasks))
	for _, p := range a.tasks {
		if p.owner != nobody && shares.take(p.owner) {
			a.give(p, p.owner)
		}
	}
	for _, p := range a.tasks {
		for _, m := range p.copies {
			if len(p.holders) == 0 && shares.take(m) {
				a.give(p, m)
			}
		}
	}
	// Dealing out one subtopology after the other spreads each over the members.
	for _, p := range slices.SortedFunc(slices.Values(a.tasks), func(a, b *placement) int { return a.id.Compare(b.id) }) {
		if len(p.holders) == 0 {
			a.give(p, a.loads.least(func(int) bool { return true }))
		}
	}
}

// delayColdMoves leaves a stateful task with its owner until its next member has caught
// up. That member gets a warm-up task if one is to spare, and otherwise waits its turn.
func (a *assignment) delayColdMoves() {
	var begun, waiting []*placement
	for _, p := range a.tasks {
		next := p.holders[0]
		switch {
		case !p.stateful, p.owner == nobody, a.members[p.owner].Process == a.members[next].Process, a.members[next].States[p.id].CaughtUp:
		case slices.Contains(p.copies, next):
			begun = append(begun, p)
		default:
			waiting = append(waiting, p)
		}
	}
	for i, p := range append(begun, waiting...) {
		next := p.holders[0]
		a.loads.add(next, -1)
		p.holders, p.warming = nil, i < a.Warmups
		if a.give(p, p.owner); p.warming {
			a.give(p, next)
		}
	}
}
