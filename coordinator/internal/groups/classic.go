package groups

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/classic"
	"github.com/klamm/klamm/coordinator/internal/consumer"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/internal/streams"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/protocol"
)

// ClassicServer is a group that can have members of the classic protocol.
type ClassicServer interface {
	Join(view.Client, *kmsg.JoinGroupRequest) *classic.JoinReply
	Sync(*kmsg.SyncGroupRequest) (*classic.SyncReply, error)
	Heartbeat(*kmsg.HeartbeatRequest) error
	Leave([]kmsg.LeaveGroupRequestMember) ([]error, error)
	ClientIDOf(memberID string) (clientID string, ok bool)
}

// Classic returns the group for the request of a classic member.
func (s *State) Classic(id string) (ClassicServer, error) {
	if g, ok := s.groups[id].(ClassicServer); ok {
		return g, nil
	}
	return nil, kerr.UnknownMemberID
}

// Join serves JoinGroup. For a new member it creates the group, or makes a
// classic group of an empty consumer or streams group.
func (s *State) Join(client view.Client, request *kmsg.JoinGroupRequest) (*classic.JoinReply, error) {
	id := request.Group
	old := s.groups[id]
	_, isConsumer := old.(*consumer.Group)
	_, isStreams := old.(*streams.Group)
	if old == nil || (isConsumer || isStreams) && old.IsEmpty() {
		if request.MemberID != "" {
			return shard.Resolved(s.shard, classic.JoinError(request.MemberID, kerr.UnknownMemberID)), nil
		}
		if old != nil {
			old.AddTombstones()
		} else if err := s.checkRoom(); err != nil {
			return nil, err
		}
		blank := classic.Snapshot{StateSinceMs: time.Now().UnixMilli()}
		s.shard.Add(record.Key(record.GroupMetadata, id), blank.Encode())
		if err := s.convert(id); err != nil {
			return nil, err
		}
	}
	g, ok := s.groups[id].(ClassicServer)
	if !ok {
		return nil, kerr.InconsistentGroupProtocol
	}
	return g.Join(client, request), nil
}

// DescribeClassic serves DescribeGroups.
func (s *State) DescribeClassic(id string) (kmsg.DescribeGroupsResponseGroup, error) {
	g, ok := s.groups[id].(*classic.Group)
	if !ok {
		return kmsg.DescribeGroupsResponseGroup{}, s.errNotOfType(id, protocol.ClassicGroup)
	}
	return g.Describe(), nil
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
