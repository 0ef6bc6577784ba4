package modern_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/klamm/klamm/coordinator/internal/modern"
)

// The units here are not partitions: the rules must hold for whatever is assigned.
type (
	assignment = modern.CurrentAssignment[string]
	epochs     = modern.AssignmentEpochs[string]
	owned      = modern.Owned[string]
)

func always(string) bool { return true }

func TestMemberRevokesThenWaitsThenGetsItsTarget(t *testing.T) {
	t.Parallel()
	goal := modern.Goal[string]{TargetEpoch: 3, Target: []string{"b", "c"}, IsSubscribed: always, IsFree: func(string) bool { return false }}
	current := assignment{Epoch: 2, PreviousEpoch: 1, Assigned: epochs{"a": 2, "b": 2}}

	revoking := assignment{Epoch: 2, PreviousEpoch: 2, State: modern.Unrevoked, Assigned: epochs{"b": 2}, Revoking: epochs{"a": 2}}
	assert.Equal(t, revoking, current.Next(goal, owned{"a", "b"}))
	assert.Equal(t, revoking, revoking.Next(goal, nil), "a member that says nothing still owns what it did")

	waiting := assignment{Epoch: 3, PreviousEpoch: 2, State: modern.Unreleased, Assigned: epochs{"b": 2}}
	assert.Equal(t, waiting, revoking.Next(goal, owned{"b"}))

	goal.IsFree = always
	assert.Equal(t, assignment{Epoch: 3, PreviousEpoch: 3, Assigned: epochs{"b": 2, "c": 3}}, waiting.Next(goal, nil))
}

func TestWhatIsNoLongerSubscribedIsRevokedBeforeTheAssignorRuns(t *testing.T) {
	t.Parallel()
	goal := modern.Goal[string]{TargetEpoch: 2, Target: []string{"a", "b"}, IsSubscribed: func(unit string) bool { return unit == "b" }, IsFree: always}
	current := assignment{Epoch: 2, PreviousEpoch: 1, Assigned: epochs{"a": 2, "b": 2}}
	want := assignment{Epoch: 2, PreviousEpoch: 2, State: modern.Unrevoked, Assigned: epochs{"b": 2}, Revoking: epochs{"a": 2}}
	assert.Equal(t, want, current.Next(goal, owned{"a", "b"}))
}
