package groups

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/internal/share"
	"github.com/klamm/klamm/protocol"
)

// ErrHasShareState refuses to delete a share group before its state, which lies in other shards.
var ErrHasShareState = protocol.Errorf(kerr.NonEmptyGroup, "the share group is in use")

// Share returns a share group.
func (s *State) Share(id string) (*share.Group, error) {
	g, ok := s.groups[id].(*share.Group)
	if !ok {
		return nil, s.errNotOfType(id, protocol.ShareGroup)
	}
	return g, nil
}

// ShareOrNew is Share that creates the group if the id is free.
func (s *State) ShareOrNew(id string) (*share.Group, error) {
	if s.groups[id] == nil {
		if err := s.checkRoom(); err != nil {
			return nil, err
		}
		s.newShare(id).AddCreation()
		if err := s.convert(id); err != nil {
			return nil, err
		}
	}
	return s.Share(id)
}

// ShareOrBlank is Share that, if the id is free, returns an empty group which is not stored.
func (s *State) ShareOrBlank(id string) (*share.Group, error) {
	if s.groups[id] == nil {
		return s.newShare(id), nil
	}
	return s.Share(id)
}

func (s *State) newShare(id string) *share.Group { return share.New(id, s.shard, s.broker) }
