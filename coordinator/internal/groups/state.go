// Package groups is the state of one partition of __consumer_offsets: its
// groups, of whatever protocol, and their offsets. It routes each request and
// each record to the package that knows the group's protocol, and decides what
// happens when a request of one protocol meets a group of another.
//
// All of it runs under the shard's lock.
package groups

import (
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/classic"
	"github.com/klamm/klamm/coordinator/internal/memory"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/offsets"
	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// group is what groups of every protocol have in common.
type group interface {
	Listing() kmsg.ListGroupsResponseGroup
	History() *rebalance.Log
	Sessions() map[string]rebalance.Session
	Memory() *memory.Account
	IsEmpty() bool
	// Resume arms the timers of a group that was read from the log, and Close
	// stops them.
	Resume()
	Close()
	// AddTombstones adds the records that delete the group to the shard's batch.
	AddTombstones()
	ForceRebalance() error

	CheckCommit(*offsets.Commit) error
	CheckFetch(memberID *string, memberEpoch int32) error
	CheckOffsetDelete() error
	IsSubscribedTo(topic string) bool
	RetainedSince(commitMs int64) (sinceMs int64, expires bool)
}

// State holds the groups of one shard.
type State struct {
	shard   *shard.Shard
	broker  view.Broker
	groups  map[string]group
	offsets *offsets.Store
	usage   *Usage
	expiry  *shard.Timer
}

// Usage counts what all of a broker's shards hold.
type Usage struct {
	groups  atomic.Int64
	memory  memory.Pool
	offsets memory.Pool
}

// New returns the state of an empty partition. The shards of a broker share usage.
func New(s *shard.Shard, broker view.Broker, usage *Usage) *State {
	state := &State{shard: s, broker: broker, groups: map[string]group{}, offsets: offsets.NewStore(s), usage: usage}
	state.offsets.Memory.MoveTo(&usage.offsets)
	state.expiry = s.NewTimer(state.expire)
	return state
}

// Apply implements shard.State. It passes over the types of record that it does not know.
func (s *State) Apply(r *protocol.Record, producerID int64) error {
	switch record.TypeOf(r.Key) {
	case record.OffsetCommit, record.LegacyOffsetCommit:
		return s.offsets.Apply(r, producerID)
	case record.GroupMetadata:
		return s.applyClassic(r)
	case record.ConsumerGroupMetadata, record.ConsumerGroupMemberMetadata, record.ConsumerGroupTargetMetadata,
		record.ConsumerGroupTargetAssignment, record.ConsumerGroupCurrentAssignment, record.ConsumerGroupRegularExpression:
		return applyModern(s, r, record.ConsumerGroupMetadata, s.newConsumer)
	case record.ShareGroupMetadata, record.ShareGroupMemberMetadata, record.ShareGroupTargetMetadata,
		record.ShareGroupTargetAssignment, record.ShareGroupCurrentAssignment, record.ShareGroupStatePartitions:
		return applyModern(s, r, record.ShareGroupMetadata, s.newShare)
	case record.StreamsGroupMetadata, record.StreamsGroupMemberMetadata, record.StreamsGroupTargetMetadata,
		record.StreamsGroupTargetAssignment, record.StreamsGroupCurrentAssignment, record.StreamsGroupTopology:
		return applyModern(s, r, record.StreamsGroupMetadata, s.newStreams)
	}
	return nil
}

// modernGroup is a group that is folded from records of several types.
type modernGroup interface {
	group
	Apply(kind record.Type, name string, value []byte) error
}

// applyModern gives a record to its group, which any record but a tombstone creates.
// The tombstone of the record of type groupMetadata deletes the group.
func applyModern[G modernGroup](s *State, r *protocol.Record, groupMetadata record.Type, newGroup func(id string) G) error {
	id, name, err := record.ParseKey(r.Key)
	if err != nil || record.Version(r.Value) > 0 { // the latter from a later Kafka
		return err
	}
	kind := record.TypeOf(r.Key)
	g, ok := s.groups[id].(G)
	switch {
	case r.Value == nil && !ok:
		return nil
	case r.Value == nil && kind == groupMetadata:
		s.remove(id)
		return nil
	case !ok:
		g = newGroup(id)
		s.put(id, g)
	}
	return g.Apply(kind, name, r.Value)
}

// EndTransaction implements shard.State.
func (s *State) EndTransaction(marker protocol.Marker) { s.offsets.EndTransaction(marker) }

// WriteMarker ends a transaction in this partition.
func (s *State) WriteMarker(marker protocol.Marker, transactionV2 bool) error {
	return s.shard.WriteMarker(marker, transactionV2)
}

// Loaded implements shard.State.
func (s *State) Loaded() {
	// A group that only stores offsets has no record of its own.
	for id := range s.offsets.Groups() {
		if s.groups[id] == nil {
			s.put(id, classic.New(id, s.shard, s.broker))
		}
	}
	for _, g := range s.groups {
		g.Resume()
	}
	s.DropOffsetsOfDeletedTopics(nil)
}

// Dropped implements shard.State.
func (s *State) Dropped() {
	s.offsets.Memory.MoveTo(nil)
	s.usage.groups.Add(-int64(len(s.groups)))
	for _, g := range s.groups {
		g.Memory().MoveTo(nil)
	}
}

// put enters a group, in place of any other of that id.
func (s *State) put(id string, g group) {
	s.remove(id)
	s.groups[id] = g
	s.usage.groups.Add(1)
	g.Memory().MoveTo(&s.usage.memory)
	if !s.expiry.Armed() {
		s.scheduleExpiry()
	}
}

func (s *State) remove(id string) {
	if g := s.groups[id]; g != nil {
		g.Close()
		delete(s.groups, id)
		s.usage.groups.Add(-1)
		g.Memory().MoveTo(nil)
	}
}

// checkRoom refuses a request that would create one group too many.
func (s *State) checkRoom() error {
	if limit := setting.KlammMaxGroups.Get(s.broker.Settings()); s.usage.groups.Load() >= int64(limit) {
		return protocol.Errorf(kerr.GroupMaxSizeReached, "this broker already coordinates %d groups; delete some or raise klamm.max.groups", limit)
	}
	return nil
}

func errNotFound(id string) error {
	return protocol.Errorf(kerr.GroupIDNotFound, "there is no group %q", id)
}

func (s *State) errNotOfType(id string, wanted protocol.GroupType) error {
	g := s.groups[id]
	if g == nil {
		return errNotFound(id)
	}
	return protocol.Errorf(kerr.GroupIDNotFound, "%q is a %s group, not a %s group", id, g.Listing().GroupType, wanted)
}

// convert flushes records that create a group, perhaps in place of one of
// another protocol, and starts it. Offsets and history carry over.
func (s *State) convert(id string) error {
	old := s.groups[id]
	if err := s.shard.Flush(); err != nil {
		return err
	}
	if old != nil {
		*s.groups[id].History() = *old.History()
	}
	s.groups[id].Resume()
	return nil
}
