// Package offsetreset moves a group's offsets, for the command line and the HTTP
// API alike. A reset has two steps: [NewPlan] works out the new offsets and changes
// nothing, and [Plan.Execute] stores exactly those. The package has no state, and
// reaches a cluster only through [Cluster].
package offsetreset

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

var (
	// ErrHasMembers refuses to reset a group that is in use.
	ErrHasMembers = errors.New("the group has members, which would overwrite the offsets")
	// ErrNothingCommitted refuses to reset all of a group's offsets when it has none.
	ErrNothingCommitted = errors.New("the group has committed nothing")
	// ErrOutdated refuses a plan that the group or a log has moved on from.
	ErrOutdated = errors.New("the preview is out of date")
	// ErrNothingToCopy refuses to copy from a group that has no offset in the partitions.
	ErrNothingToCopy = errors.New("the group to copy from has no offsets there")
)

// Group is the group to reset. One that does not exist yet is a classic one, which a commit creates.
type Group struct {
	ID   string
	Type protocol.GroupType
}

// Cluster is what a reset needs of a cluster.
type Cluster interface {
	LogLister
	// GroupOffsets returns a group's commits; of a share group, its start offsets.
	GroupOffsets(context.Context, Group) (Offsets, error)
	// CommitOffsets sends OffsetCommit from outside the group.
	CommitOffsets(ctx context.Context, group string, moves []Move) error
	// AlterShareOffsets sends AlterShareGroupOffsets.
	AlterShareOffsets(ctx context.Context, group string, moves []Move) error
}

// Plan is a reset that is yet to be carried out.
type Plan struct {
	Group Group
	// Moves are in order of topic and partition.
	Moves []Move
}

// NewPlan plans to move a group to a position in some partitions, or with none
// given, in all for which it has an offset.
func NewPlan(ctx context.Context, cluster Cluster, group Group, partitions []protocol.TopicPartition, to Position) (Plan, error) {
	committed, err := cluster.GroupOffsets(ctx, group)
	if err != nil {
		return Plan{}, err
	}
	if len(partitions) == 0 {
		if partitions = slices.Collect(maps.Keys(committed)); len(partitions) == 0 {
			return Plan{}, ErrNothingCommitted
		}
	}
	moves, err := to.Resolve(ctx, cluster, partitions, committed)
	return Plan{group, moves}, err
}

// NewCopyPlan plans to give a group the offsets of another: in those of some partitions
// where the source has one, or with none given, in all. An offset is kept within its log.
func NewCopyPlan(ctx context.Context, cluster Cluster, group Group, partitions []protocol.TopicPartition, source Group) (Plan, error) {
	wanted, err := cluster.GroupOffsets(ctx, source)
	if err != nil {
		return Plan{}, err
	}
	copied := slices.Collect(maps.Keys(wanted))
	if len(partitions) > 0 {
		copied = slices.DeleteFunc(slices.Clone(partitions), func(name protocol.TopicPartition) bool {
			_, has := wanted[name]
			return !has
		})
	}
	if len(copied) == 0 {
		return Plan{}, ErrNothingToCopy
	}
	plan, err := NewPlan(ctx, cluster, group, copied, Position{Origin: FromStart})
	for i, move := range plan.Moves {
		plan.Moves[i].To = min(max(wanted[move.TopicPartition], move.To), move.HighWatermark)
	}
	return plan, err
}

// Pin gives a fresh plan the offsets that an earlier one showed for the same partitions. It fails
// with [ErrOutdated] if they would no longer do what was shown, and the plan is then of no use.
func (p Plan) Pin(shown map[protocol.TopicPartition]Move) error {
	for i, move := range p.Moves {
		switch before, ok := shown[move.TopicPartition]; {
		case !ok, (before.From == nil) != (move.From == nil), move.From != nil && *before.From != *move.From:
			return fmt.Errorf("%w: the group's offset in %s has changed", ErrOutdated, move.TopicPartition)
		case before.To < move.LogStart || before.To > move.HighWatermark:
			return fmt.Errorf("%w: %s now runs from offset %d to %d, without %d", ErrOutdated, move.TopicPartition, move.LogStart, move.HighWatermark, before.To)
		default:
			p.Moves[i].To = before.To
		}
	}
	return nil
}

// Execute stores the plan's offsets. Whether the group has members is left to its
// coordinator, since one may have joined after any earlier look.
func (p Plan) Execute(ctx context.Context, cluster Cluster) (err error) {
	switch p.Group.Type {
	case protocol.ClassicGroup, protocol.ConsumerGroup, protocol.StreamsGroup:
		err = cluster.CommitOffsets(ctx, p.Group.ID, p.Moves)
	case protocol.ShareGroup:
		err = cluster.AlterShareOffsets(ctx, p.Group.ID, p.Moves)
	default:
		return p.Group.Type.Unsupported()
	}
	if errors.Is(err, kerr.UnknownMemberID) || errors.Is(err, kerr.RebalanceInProgress) || errors.Is(err, kerr.NonEmptyGroup) {
		return ErrHasMembers
	}
	return err
}
