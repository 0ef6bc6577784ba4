package groups

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/classic"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/internal/shard"
	"github.com/klamm/klamm/coordinator/internal/view"
	"github.com/klamm/klamm/protocol"
)

// ClassicServer is a group that can have members of the classic protocol.
type ClassicServer interface {
	Join(view.Client, *kmsg.JoinGroupRequest) *classic.JoinReply
	Sync(*kmsg.SyncGroupRequest) (*classic.SyncReply, error)
	Heartbeat(*kmsg.HeartbeatRequest) error
	Leave([]kmsg.LeaveGroupRequestMember) ([]error, error)
}

// Classic returns the group for the request of a classic member.
func (s *State) Classic(id string) (ClassicServer, error) {
	if g, ok := s.groups[id].(ClassicServer); ok {
		return g, nil
	}
	return nil, kerr.UnknownMemberID
}

// Join serves JoinGroup, and creates the group for its first member.
func (s *State) Join(client view.Client, request *kmsg.JoinGroupRequest) (*classic.JoinReply, error) {
	old := s.groups[request.Group]
	if old == nil {
		if request.MemberID != "" {
			return shard.Resolved(s.shard, classic.JoinError(request.MemberID, kerr.UnknownMemberID)), nil
		}
		if err := s.checkRoom(); err != nil {
			return nil, err
		}
		s.shard.Add(record.Key(record.GroupMetadata, request.Group), classic.New(request.Group, s.shard, s.broker).Snapshot().Encode())
		if err := s.shard.Flush(); err != nil {
			return nil, err
		}
	}
	g, ok := s.groups[request.Group].(ClassicServer)
	if !ok {
		return nil, kerr.InconsistentGroupProtocol
	}
	return g.Join(client, request), nil
}

// DescribeClassic serves DescribeGroups.
func (s *State) DescribeClassic(id string) (described kmsg.DescribeGroupsResponseGroup, err error) {
	switch g := s.groups[id].(type) {
	case nil:
		return described, errNotFound(id)
	case *classic.Group:
		return g.Describe(), nil
	default:
		return described, protocol.Errorf(kerr.GroupIDNotFound, "%q is a %s group, not a classic group", id, g.Listing().GroupType)
	}
}

func (s *State) applyClassic(r *protocol.Record) error {
	id, _, err := record.ParseKey(r.Key)
	if err != nil {
		return err
	}
	if r.Value == nil {
		if _, ok := s.groups[id].(*classic.Group); ok {
			s.remove(id)
		}
		return nil
	}
	snapshot, err := classic.Decode(r.Value)
	if snapshot != nil {
		g := classic.New(id, s.shard, s.broker)
		g.Restore(snapshot)
		s.put(id, g)
	}
	return err
}
