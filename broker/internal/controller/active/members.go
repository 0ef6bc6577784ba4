package active

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/cluster/quorum"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/protocol"
)

// addMember adds the session's node to Raft, in the place of any member that it
// was before it lost its disk.
func (s *session) addMember(ctx context.Context, member quorum.Member) (Outcome, error) {
	if member.ID != s.node.MemberID || member.NodeID() != s.node.NodeID {
		return Outcome{}, protocol.Errorf(kerr.InvalidRequest, "node %d cannot add member %q", s.node.NodeID, member.ID)
	}
	return s.inTurn(ctx, func() error {
		if old, known := s.Quorum.Member(s.node.NodeID); known && old.ID != member.ID {
			if err := s.Quorum.Remove(old); err != nil {
				return deposedBy(err)
			}
			s.Logger.Warn().Int32("controller", s.node.NodeID).Msg("a controller has come back with an empty disk, and votes again once it has caught up")
		}
		if err := s.Quorum.Add(member); err != nil {
			return deposedBy(err)
		}
		if member.Voter {
			s.Logger.Info().Int32("controller", s.node.NodeID).Msg("a controller has become a voter")
		}
		return nil
	})
}

// isRetired reports whether a node is a member that has been taken off the list
// of voters and has stopped. One that still runs is kept: while the voters grow,
// it is this controller's list that is out of date.
func (t *term) isRetired(nodeID int32, seen presence) bool {
	voters := t.Settings.Node().Voters
	if _, listed := voters[nodeID]; listed || len(voters) == 0 || seen.connected && seen.session.node.MemberID != "" {
		return false
	}
	_, member := t.Quorum.Member(nodeID)
	return member
}

func (t *term) retire(nodeID int32) {
	_, err := t.inTurn(t.ctx, func() error {
		if !t.isRetired(nodeID, t.presenceOf(nodeID).Load()) {
			return nil
		}
		member, _ := t.Quorum.Member(nodeID)
		t.Logger.Info().Int32("controller", nodeID).Msg("removing a stopped controller that controller.quorum.voters does not list")
		defer t.departures.Store(struct{}{})
		return t.Quorum.Remove(member)
	})
	if err != nil {
		watch.Sleep(t.ctx, retryPause)
	}
}

// handOver gives Raft's leadership to the running voter that has followed furthest.
func (t *term) handOver(ctx context.Context) error {
	handed := false
	_, err := t.inTurn(ctx, func() error {
		var successor quorum.Member
		for _, voter := range t.Quorum.Voters() {
			if voter.NodeID() == t.NodeID || !t.presenceOf(voter.NodeID()).Load().connected {
				continue
			}
			if successor.ID == "" || t.Quorum.Progress(voter).Index > t.Quorum.Progress(successor).Index {
				successor = voter
			}
		}
		if successor.ID == "" {
			return nil
		}
		handed = true
		return t.Quorum.HandOver(ctx, successor)
	})
	if err == nil && handed {
		t.Quorum.AwaitSuccessor(ctx)
	}
	return err
}
