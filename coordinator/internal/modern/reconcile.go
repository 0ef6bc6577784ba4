package modern

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

// MemberState says how far a member has come towards its target. It is numbered
// as in a consumer group's records.
type MemberState int8

const (
	// Stable has all of its target, as of its epoch.
	Stable MemberState = iota
	// Unrevoked stays in its old epoch until it has given up some units.
	Unrevoked
	// Unreleased is in the target epoch, and waits for others to give some up.
	Unreleased
)

// AssignmentEpochs maps units to the member epoch in which each was assigned.
type AssignmentEpochs[U comparable] map[U]int32

// AssignedIn returns units that were all assigned in one epoch.
func AssignedIn[U comparable](epoch int32, units []U) AssignmentEpochs[U] {
	assigned := make(AssignmentEpochs[U], len(units))
	for _, unit := range units {
		assigned[unit] = epoch
	}
	return assigned
}

// Has reports whether a unit is among them.
func (a AssignmentEpochs[U]) Has(unit U) bool {
	_, ok := a[unit]
	return ok
}

func (a AssignmentEpochs[U]) filter(keep func(U) bool) AssignmentEpochs[U] {
	kept := AssignmentEpochs[U]{}
	for unit, epoch := range a {
		if keep(unit) {
			kept[unit] = epoch
		}
	}
	return kept
}

func (a AssignmentEpochs[U]) without(others AssignmentEpochs[U]) AssignmentEpochs[U] {
	return a.filter(func(unit U) bool { return !others.Has(unit) })
}

// Owned is what a heartbeat says that its member owns. Nil means that it did
// not say, which means that nothing has changed.
type Owned[U comparable] []U

// IncludesAnyOf reports whether the member may still own any of some units.
func (o Owned[U]) IncludesAnyOf(units AssignmentEpochs[U]) bool {
	return len(units) > 0 && (o == nil || slices.ContainsFunc(o, units.Has))
}

func (o Owned[U]) isWithin(units AssignmentEpochs[U]) bool {
	return o != nil && !slices.ContainsFunc(o, func(unit U) bool { return !units.Has(unit) })
}

// CurrentAssignment is what a member has been told, in a group whose members give
// a unit up before another gets it. Its methods are pure. Its maps are replaced
// and never changed, so copies and replies share them.
type CurrentAssignment[U comparable] struct {
	Epoch, PreviousEpoch int32
	State                MemberState
	Assigned, Revoking   AssignmentEpochs[U]
}

// Goal is what a member is moved towards.
type Goal[U comparable] struct {
	TargetEpoch int32
	Target      []U
	// IsSubscribed reports whether the member still wants a unit. The target may be older than its subscription.
	IsSubscribed func(U) bool
	// IsFree reports whether no other member stands in the way of its having a unit.
	IsFree func(U) bool
}

// Equal reports whether two assignments are the same in every respect.
func (c *CurrentAssignment[U]) Equal(other *CurrentAssignment[U]) bool {
	return c.Epoch == other.Epoch && c.PreviousEpoch == other.PreviousEpoch && c.State == other.State &&
		maps.Equal(c.Assigned, other.Assigned) && maps.Equal(c.Revoking, other.Revoking)
}

// CheckEpoch fences a heartbeat from another epoch. The response that raised the
// epoch may have been lost, which is harmless if the member owns nothing that it should not.
func (c *CurrentAssignment[U]) CheckEpoch(epoch int32, owned Owned[U]) error {
	if epoch == c.Epoch || epoch < c.Epoch && epoch == c.PreviousEpoch && owned.isWithin(c.Assigned) {
		return nil
	}
	return protocol.Errorf(kerr.FencedMemberEpoch, "the member is at epoch %d, not %d; it must give up its partitions and join again", c.Epoch, epoch)
}

// IsReconciledTo reports whether the member has all of its target in an epoch.
func (c *CurrentAssignment[U]) IsReconciledTo(targetEpoch int32) bool {
	return c.State == Stable && c.Epoch == targetEpoch
}

// CanAdvance reports whether the member has a step to take towards its target. One
// that is still revoking is not shown a newer target: it could not tell which of
// the two its next heartbeat answers.
func (c *CurrentAssignment[U]) CanAdvance(targetEpoch int32, owned Owned[U]) bool {
	revoking := c.State == Unrevoked && owned.IncludesAnyOf(c.Revoking)
	return !revoking && !c.IsReconciledTo(targetEpoch)
}

// Next returns the assignment after one heartbeat.
func (c *CurrentAssignment[U]) Next(goal Goal[U], owned Owned[U]) CurrentAssignment[U] {
	if c.CanAdvance(goal.TargetEpoch, owned) {
		return c.advance(goal, owned)
	}
	return c.narrow(goal, owned)
}

// advance has a member give up what is not in its target, or, once it has,
// take the target epoch and those of its units that are free.
func (c *CurrentAssignment[U]) advance(goal Goal[U], owned Owned[U]) CurrentAssignment[U] {
	kept := AssignmentEpochs[U]{}
	for _, unit := range goal.Target {
		if since, ok := c.Assigned[unit]; ok && goal.IsSubscribed(unit) {
			kept[unit] = since
		}
	}
	if lost := c.Assigned.without(kept); owned.IncludesAnyOf(lost) {
		return CurrentAssignment[U]{Epoch: c.Epoch, PreviousEpoch: c.Epoch, State: Unrevoked, Assigned: kept, Revoking: lost}
	}

	next := CurrentAssignment[U]{Epoch: goal.TargetEpoch, PreviousEpoch: c.Epoch, State: Stable, Assigned: kept}
	for _, unit := range goal.Target {
		switch {
		case !goal.IsSubscribed(unit) || kept.Has(unit):
		case goal.IsFree(unit):
			kept[unit] = goal.TargetEpoch
		default:
			next.State = Unreleased
		}
	}
	return next
}

// narrow takes from a member what it no longer subscribes to, without waiting for the assignor.
func (c *CurrentAssignment[U]) narrow(goal Goal[U], owned Owned[U]) CurrentAssignment[U] {
	next, kept := *c, c.Assigned.filter(goal.IsSubscribed)
	lost := c.Assigned.without(kept)
	if len(lost) == 0 {
		return next
	}
	next.PreviousEpoch, next.Assigned = c.Epoch, kept
	if maps.Copy(lost, c.Revoking); owned.IncludesAnyOf(lost) {
		next.State, next.Revoking = Unrevoked, lost
	}
	return next
}
