package active

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/cluster/quorum"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// addMember adds the session's node to Raft, in the place of any member that it
// was before it lost its disk. An observer takes over no vote: that is left to an operator.
func (s *session) addMember(ctx context.Context, member quorum.Member) (Outcome, error) {
	if !s.node.is(member) || member.NodeID() != s.node.NodeID {
		return Outcome{}, protocol.Errorf(kerr.InvalidRequest, "node %d cannot add member %q", s.node.NodeID, member.ID)
	}
	return s.inTurn(ctx, func() error {
		status := s.Loader.Image().Voter(s.node.NodeID)
		observes := !slices.ContainsFunc(s.Quorum.Voters(), s.node.is) &&
			(s.node.Observer || status.Removed() && status.DirectoryID == member.DirectoryID())
		for _, old := range s.Quorum.MembersOf(s.node.NodeID) {
			// With the same directory id, Kafka's tools could not tell the two apart.
			if old.ID == member.ID || old.Voter && observes && old.DirectoryID() != member.DirectoryID() {
				continue
			}
			if err := s.Quorum.Remove(old); err != nil {
				return deposedBy(err)
			}
			if old.Voter {
				s.recordMember(ctx, events.VoterRemoved, old, "it has come back with an empty disk")
			}
			s.Logger.Warn().Int32("controller", s.node.NodeID).Msg("a controller has come back with an empty disk, and has no vote before it has caught up")
		}
		if observes && member.Voter {
			s.Logger.Info().Int32("controller", s.node.NodeID).Stringer("directory", member.DirectoryID()).
				Msg("a controller is an observer; kafka-metadata-quorum add-controller gives it a vote")
			return nil
		}
		if slices.Contains(s.Quorum.Members(), member) {
			return nil
		}
		if err := s.Quorum.Add(member); err != nil {
			return deposedBy(err)
		}
		if member.Voter {
			s.recordMember(ctx, events.VoterAdded, member, "it has joined and caught up")
		}
		return nil
	})
}

// addressOf prefers the address that the settings list, so that a controller can move.
func (t *term) addressOf(member quorum.Member) string {
	return cmp.Or(t.Voters[member.NodeID()], member.Address)
}

func (p presence) isRunningController() bool { return p.connected && p.session.node.MemberID != "" }

// isRetired reports whether a node is a member that has stopped, and has been
// unregistered or taken off the list of voters. One that still runs is kept: while
// the voters grow, it is this controller's list that is out of date.
func (t *term) isRetired(nodeID int32, seen presence) bool {
	members := t.Quorum.MembersOf(nodeID)
	if len(members) == 0 || seen.isRunningController() {
		return false
	}
	switch status := t.Loader.Image().Voter(nodeID); {
	case status.Status == metadata.VoterAdded:
		return false
	case status.Status == metadata.VoterUnregistered && !slices.ContainsFunc(members, isVoter):
		return true
	}
	voters := t.Settings.Node().Voters
	_, listed := voters[nodeID]
	return !listed && len(voters) > 0
}

func isVoter(member quorum.Member) bool { return member.Voter }

func (t *term) retire(nodeID int32) {
	if err := t.removeIfRetired(t.ctx, nodeID); err != nil {
		watch.Sleep(t.ctx, retryPause)
	}
}

func (t *term) removeIfRetired(ctx context.Context, nodeID int32) error {
	_, err := t.inTurn(ctx, func() error {
		if !t.isRetired(nodeID, t.presenceOf(nodeID).Load()) {
			return nil
		}
		defer t.departures.Store(struct{}{})
		for _, member := range t.Quorum.MembersOf(nodeID) {
			if err := t.Quorum.Remove(member); err != nil {
				return deposedBy(err)
			}
			if member.Voter {
				t.recordMember(ctx, events.VoterRemoved, member, "it has stopped, and controller.quorum.voters does not list it")
			}
		}
		return nil
	})
	return err
}

// handOver gives Raft's leadership to the running voter that has followed furthest.
func (t *term) handOver(ctx context.Context) error {
	handed := false
	_, err := t.inTurn(ctx, func() error {
		var successor quorum.Member
		for _, voter := range t.Quorum.Voters() {
			if seen := t.presenceOf(voter.NodeID()).Load(); voter.NodeID() == t.NodeID || !seen.connected || !seen.session.node.is(voter) {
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
