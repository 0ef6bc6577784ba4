package groups

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/share"
	"github.com/klamm/klamm/coordinator/offsets"
	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/protocol"
)

// AppendListing appends every group as ListGroups shows it.
func (s *State) AppendListing(listing []kmsg.ListGroupsResponseGroup) []kmsg.ListGroupsResponseGroup {
	for _, g := range s.groups {
		listing = append(listing, g.Listing())
	}
	return listing
}

// Rebalances returns the causes of a group's latest rebalances, oldest first.
func (s *State) Rebalances(id string) ([]rebalance.Event, error) {
	g := s.groups[id]
	if g == nil {
		return nil, errNotFound(id)
	}
	return g.History().Events(), nil
}

// Sessions returns those of a group's members, by member id.
func (s *State) Sessions(id string) (map[string]rebalance.Session, error) {
	g := s.groups[id]
	if g == nil {
		return nil, errNotFound(id)
	}
	return g.Sessions(), nil
}

// ForceRebalance starts a rebalance that no member has asked for.
func (s *State) ForceRebalance(id string) error {
	g := s.groups[id]
	if g == nil {
		return errNotFound(id)
	}
	if _, shared := g.(*share.Group); !shared && g.IsEmpty() {
		return protocol.Errorf(kerr.InvalidRequest, "group %q has no members", id)
	}
	return g.ForceRebalance()
}

// Delete removes an empty group and its offsets.
func (s *State) Delete(id string) error {
	g := s.groups[id]
	if g == nil {
		return errNotFound(id)
	}
	if !g.IsEmpty() {
		return protocol.Errorf(kerr.NonEmptyGroup, "group %q still has members", id)
	}
	if shared, ok := g.(*share.Group); ok && shared.HasState() {
		return ErrHasShareState
	}
	if err := s.offsets.DeleteIf(id, func(protocol.TopicPartition, offsets.Entry) bool { return true }); err != nil {
		return err
	}
	g.AddTombstones()
	return s.shard.Flush()
}

// ClearOffsets deletes a group's offsets, even if it has members.
func (s *State) ClearOffsets(id string) error {
	if err := s.offsets.DeleteIf(id, func(protocol.TopicPartition, offsets.Entry) bool { return true }); err != nil {
		return err
	}
	return s.shard.Flush()
}
