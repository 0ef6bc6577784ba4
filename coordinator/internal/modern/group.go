// Package modern is the core of the groups whose assignment the broker computes:
// consumer groups (KIP-848) and share groups (KIP-932). Kafka calls them modern
// groups, as against classic ones.
//
// Three epochs drive such a group. The group epoch rises when the members or
// their topics change. The target epoch catches up when the assignor has run,
// which [Group.UpdateTarget] paces. A member's epoch catches up when it has taken
// its target; where it must first give something up, [CurrentAssignment] has the rules.
//
// A type of group embeds a [Group], and its members a [Member]. It names its
// records and settings in a [Type], and is the group's [Protocol]. It keeps what
// its members say of themselves, and serves their requests. What is assigned is a
// type parameter, the unit: a partition, or anything else that is comparable.
//
// Every change is a record. The methods named Add put records in the shard's
// batch, and change nothing until a flush brings them back, through the group
// type's decoders, to the methods named Apply. Only the timers and the history
// are soft state. All of it runs under the shard's lock.
package modern

import (
	"time"

	"github.com/klamm/klamm/coordinator/internal/memory"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/internal/setting"
)

// FirstEpoch is the epoch of a new group, so that no member is ever at [JoinEpoch].
const FirstEpoch = 1

// Type names the records and settings of one type of group.
type Type struct {
	GroupMetadata, MemberMetadata                       record.Type
	TargetMetadata, TargetAssignment, CurrentAssignment record.Type

	MaxSize                            setting.BrokerKey[int]
	HeartbeatIntervalMs                setting.Key[setting.Group, int]
	SessionTimeout, AssignmentInterval setting.Key[setting.Group, time.Duration]
}

// Protocol is what a group with members M and units U does in its own way.
type Protocol[M any, U comparable] interface {
	// EncodeEpoch returns the value of the group's metadata record.
	EncodeEpoch(epoch int32, metadataHash int64) []byte
	// EncodeTarget returns the value of a member's target assignment record.
	EncodeTarget([]U) []byte
	// Assign runs the assignor, and returns the members' targets in their order.
	// Equal targets must list their units in the same order.
	Assign(members []M) [][]U
	// Evict removes a member whose session or rebalance timeout has run out.
	Evict(M, rebalance.Cause) error
}

// Group is the state that all modern groups have.
type Group[M member, U comparable] struct {
	ID     string
	Shard  *shard.Shard
	Broker view.Broker
	// Members changes only through [Group.ApplyJoin] and [Group.ApplyLeave].
	Members map[string]M
	// Topics counts the subscriptions to each topic by name. The type of group keeps it up.
	Topics Counts

	kind     *Type
	protocol Protocol[M, U]
	history  rebalance.Log
	memory   memory.Account
	written  shard.Commit
	// static holds the static members by instance id.
	static map[string]M

	epoch int32
	// metadataHash is that of the subscribed topics when the epoch began.
	metadataHash int64
	// checkedVersion is that of the metadata for which the hash is known to hold.
	checkedVersion int64

	targetEpoch int32
	// assignedAtMs is when the assignor last ran, or zero.
	assignedAtMs int64
	targets      map[string][]U
	// joinedAt is when the latest member came. It is soft state.
	joinedAt time.Time
}

// New returns a group to which no record has been applied.
func New[M member, U comparable](id string, s *shard.Shard, broker view.Broker, kind *Type, protocol Protocol[M, U]) *Group[M, U] {
	return &Group[M, U]{
		ID: id, Shard: s, Broker: broker, Members: map[string]M{}, Topics: Counts{},
		kind: kind, protocol: protocol, static: map[string]M{},
		epoch: FirstEpoch, checkedVersion: noVersion, targetEpoch: FirstEpoch, targets: map[string][]U{},
	}
}

// Settings returns the group's own settings over the broker's defaults.
func (g *Group[M, U]) Settings() view.GroupSettings { return g.Broker.GroupSettings(g.ID) }

// History returns the causes of the group's latest rebalances.
func (g *Group[M, U]) History() *rebalance.Log { return &g.history }

// Memory returns the account of what the members hold.
func (g *Group[M, U]) Memory() *memory.Account { return &g.memory }

// Written returns the group's last write, which its heartbeats must not outrun.
func (g *Group[M, U]) Written() shard.Commit { return g.written }

// Add adds one of the group's records to the shard's batch. name is the rest of
// the key, such as a member id, for the types that have one.
func (g *Group[M, U]) Add(kind record.Type, value []byte, name ...string) {
	g.Shard.Add(record.Key(kind, append([]string{g.ID}, name...)...), value)
}

// Flush writes and applies the added records. If they begin a new epoch, the
// history gets the causes.
func (g *Group[M, U]) Flush(causes ...rebalance.Event) error {
	before, epoch := g.Shard.Written(), g.epoch
	err := g.Shard.Flush()
	if after := g.Shard.Written(); after != before {
		g.written = after
	}
	if err == nil && g.epoch > epoch {
		for _, event := range causes {
			event.Generation = epoch
			if g.history.Add(g.Shard.Logger(), g.ID, event) {
				g.Shard.Rebalances().Add(event.Cause)
			}
		}
	}
	return err
}

// AddGroupTombstones adds the last of the records that delete a group, after those
// of its members. own lists the further records that this type keeps under the group id alone.
func (g *Group[M, U]) AddGroupTombstones(own ...record.Type) {
	g.Add(g.kind.TargetMetadata, nil)
	for _, kind := range own {
		g.Add(kind, nil)
	}
	g.Add(g.kind.GroupMetadata, nil)
}
