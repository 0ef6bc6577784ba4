package groups

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/classic"
	"github.com/klamm/klamm/coordinator/internal/streams"
	"github.com/klamm/klamm/protocol"
)

// Streams returns a streams group.
func (s *State) Streams(id string) (*streams.Group, error) {
	g, ok := s.groups[id].(*streams.Group)
	if !ok {
		return nil, s.errNotOfType(id, protocol.StreamsGroup)
	}
	return g, nil
}

// StreamsFor returns the group for a heartbeat. For a joining member it creates
// the group with that member's topology, perhaps in place of an empty classic one.
func (s *State) StreamsFor(request *kmsg.StreamsGroupHeartbeatRequest) (*streams.Group, error) {
	id := request.Group
	old, isClassic := s.groups[id].(*classic.Group)
	switch {
	case !streams.IsJoin(request), s.groups[id] != nil && (!isClassic || !old.IsEmpty()):
		return s.Streams(id)
	case isClassic:
		old.AddTombstones()
	default:
		if err := s.checkRoom(); err != nil {
			return nil, err
		}
	}
	blank := s.newStreams(id)
	blank.Memory().MoveTo(&s.usage.memory) // it holds nothing, but judges the topology by the broker's limit
	blank.AddCreation()
	if err := blank.AddTopology(request.Topology); err != nil {
		return nil, err
	}
	if err := s.convert(id); err != nil {
		return nil, err
	}
	return s.Streams(id)
}

func (s *State) newStreams(id string) *streams.Group { return streams.New(id, s.shard, s.broker) }
