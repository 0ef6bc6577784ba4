package streams

import (
	"maps"
	"slices"

	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/internal/streams/task"
)

// holders counts the members that have each task, or have yet to give it up. Counts do not
// depend on the order of the records, which compaction may have changed.
type holders struct {
	running   map[task.ID]int
	inProcess map[heldTask]int
}

type heldTask struct {
	task.Task
	process string
}

func newHolders() holders { return holders{map[task.ID]int{}, map[heldTask]int{}} }

func (h holders) count(m *member, delta int) {
	for _, held := range []assignmentEpochs{m.Assigned, m.Revoking} {
		for t := range held {
			addCount(h.inProcess, heldTask{t, m.ProcessID}, delta)
			if t.Role == task.Active {
				addCount(h.running, t.ID, delta)
			}
		}
	}
}

func addCount[K comparable](counts map[K]int, key K, delta int) {
	if counts[key] += delta; counts[key] == 0 {
		delete(counts, key)
	}
}

// isFreeFor reports whether a member may take a task. Nobody else may be running a task that it is
// to run. And since a process has one state directory, none of its other members may hold it in any role.
func (h holders) isFreeFor(m *member, t task.Task) bool {
	if t.Role == task.Active && h.running[t.ID] > 0 || t.Role == task.Warmup && m.Assigned.Has(t.As(task.Active)) {
		return false
	}
	for role := range task.Roles {
		if h.inProcess[heldTask{t.As(role), m.ProcessID}] > 0 && !m.Assigned.Has(t.As(role)) {
			return false
		}
	}
	return true
}

// reconcile moves a member one step towards its target.
func (g *Group) reconcile(m *member, owned ownedTasks) error {
	forced := m.mustRevoke && m.State != modern.Unrevoked
	m.mustRevoke = m.mustRevoke && !forced
	var next currentAssignment
	switch {
	case forced && owned.IncludesAnyOf(m.Assigned):
		next = currentAssignment{Epoch: m.Epoch, PreviousEpoch: m.Epoch, State: modern.Unrevoked, Revoking: m.Assigned}
	case m.CanAdvance(g.TargetEpoch(), owned):
		next = advance(m.currentAssignment, g.TargetEpoch(), g.Target(m.ID), func(t task.Task) bool { return g.holders.isFreeFor(m, t) }, owned)
	default:
		return nil
	}
	if next.Equal(&m.currentAssignment) {
		return nil
	}
	g.addAssignment(m.ID, next)
	if err := g.Flush(); err != nil {
		return err
	}
	if m.RebalanceTimer.Stop(); m.State == modern.Unrevoked {
		m.startRebalanceTimer()
	}
	return nil
}

// advance is the core's step, with one thing more: a task that changes its role within a
// member is never closed in between, since that would lose a store that is kept in memory.
func advance(current currentAssignment, targetEpoch int32, target []task.Task, isFree func(task.Task) bool, owned ownedTasks) currentAssignment {
	held, goal := current.Assigned, slices.Clone(target)
	current.Assigned = assignmentEpochs{}
	maps.Copy(current.Assigned, held)
	for _, t := range target {
		for role := range task.Roles {
			switch former := t.As(role); {
			case role == t.Role || !held.Has(former):
			case t.Role == task.Active:
				goal = append(goal, former) // the copy stays until the member may run the task
			case !held.Has(t) && isFree(t):
				if current.Assigned[t] = 0; role != task.Active { // only an active task must be given up
					delete(current.Assigned, former)
				}
			}
		}
	}

	next := current.Next(modern.Goal[task.Task]{
		TargetEpoch: targetEpoch, Target: goal, IsSubscribed: func(task.Task) bool { return true }, IsFree: isFree,
	}, owned)
	for _, kept := range goal[len(target):] {
		if next.Assigned.Has(kept.As(task.Active)) {
			delete(next.Assigned, kept)
		}
	}
	if current.State == modern.Unrevoked && next.State == modern.Unrevoked {
		next.Epoch++ // one revocation follows another, and the epoch tells them apart
	}
	return next
}
