package groups

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/classic"
	"github.com/klamm/klamm/coordinator/internal/consumer"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/protocol"
)

// Consumer returns a consumer group.
func (s *State) Consumer(id string) (*consumer.Group, error) {
	g, ok := s.groups[id].(*consumer.Group)
	if !ok {
		return nil, s.errNotOfType(id, protocol.ConsumerGroup)
	}
	return g, nil
}

// ConsumerFor returns the group for a heartbeat. For a joining member it
// creates the group, or makes a consumer group of a classic one.
func (s *State) ConsumerFor(request *kmsg.ConsumerGroupHeartbeatRequest) (*consumer.Group, error) {
	id := request.Group
	old, isClassic := s.groups[id].(*classic.Group)
	if !consumer.IsJoin(request) || !isClassic && s.groups[id] != nil {
		return s.Consumer(id)
	}

	if isClassic {
		old.AddTombstones()
	} else if err := s.checkRoom(); err != nil {
		return nil, err
	}
	if blank := s.newConsumer(id); !isClassic || old.IsEmpty() {
		blank.AddCreation()
	} else if err := blank.AddUpgrade(old.Snapshot(), request.InstanceID); err != nil {
		return nil, err
	} else if err := old.Memory().Check(blank.Memory().Held()-old.Memory().Held(), s.broker); err != nil {
		return nil, err
	}
	if err := s.convert(id); err != nil {
		return nil, err
	}
	return s.Consumer(id)
}

func (s *State) newConsumer(id string) *consumer.Group {
	return consumer.New(id, s.shard, s.broker, func(snapshot *classic.Snapshot) (*classic.Group, error) {
		s.groups[id].AddTombstones()
		s.shard.Add(record.Key(record.GroupMetadata, id), snapshot.Encode())
		if err := s.convert(id); err != nil {
			return nil, err
		}
		g := s.groups[id].(*classic.Group)
		g.RecallProtocols(snapshot)
		return g, nil
	})
}
