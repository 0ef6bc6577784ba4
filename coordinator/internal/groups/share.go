package groups

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/internal/share"
	"github.com/klamm/klamm/protocol"
)

// ErrHasShareState refuses to delete a share group before its state, which lies in other shards.
var ErrHasShareState = protocol.Errorf(kerr.NonEmptyGroup, "the share group is in use")

// Share returns a share group.
func (s *State) Share(id string) (*share.Group, error) {
	g, ok := s.groups[id].(*share.Group)
	if !ok {
		return nil, s.errNotOfType(id, "share")
	}
	return g, nil
}

// ShareOrNew is Share that creates the group if the id is free.
func (s *State) ShareOrNew(id string) (*share.Group, error) {
	if s.groups[id] == nil {
		if err := s.checkRoom(); err != nil {
			return nil, err
		}
		share.New(id, s.shard, s.broker).AddCreation()
		if err := s.convert(id); err != nil {
			return nil, err
		}
	}
	return s.Share(id)
}

func (s *State) applyShare(kind record.Type, r *protocol.Record) error {
	id, memberID, err := record.ParseKey(r.Key)
	if err != nil || record.Version(r.Value) > 0 { // the latter from a later Kafka
		return err
	}
	g, ok := s.groups[id].(*share.Group)
	switch {
	case r.Value == nil && !ok:
		return nil
	case r.Value == nil && kind == record.ShareGroupMetadata:
		s.remove(id)
		return nil
	case !ok:
		g = share.New(id, s.shard, s.broker)
		s.put(id, g)
	}
	return g.Apply(kind, memberID, r.Value)
}
