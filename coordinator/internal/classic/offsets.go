package classic

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/offsets"
)

// CheckCommit says whether the sender of a commit may speak for the group. A
// member's plain commit also counts as its heartbeat.
func (g *Group) CheckCommit(commit *offsets.Commit) error {
	transactional := commit.Transaction != nil
	if commit.Generation < 0 && g.state == empty || transactional && commit.NamesNoMember() {
		return nil
	}
	m, err := g.findCurrent(commit.MemberID, commit.InstanceID, commit.Generation)
	if err != nil || transactional {
		return err
	}
	// During the join phase members commit what they are about to give up.
	// After it, they do not know yet what they own.
	if g.state == completingRebalance {
		return kerr.RebalanceInProgress
	}
	m.keepAlive()
	return nil
}

// CheckFetch lets anyone read a classic group's offsets.
func (g *Group) CheckFetch(*string, int32) error { return nil }

// CheckOffsetDelete refuses while there are members whose topics are unknown.
func (g *Group) CheckOffsetDelete() error {
	if g.state != empty && g.protocolType != ConsumerProtocol {
		return kerr.NonEmptyGroup
	}
	return nil
}

// IsSubscribedTo reports whether a member may be consuming a topic.
func (g *Group) IsSubscribedTo(topic string) bool {
	if g.topics == nil {
		return g.protocolType == ConsumerProtocol
	}
	return g.topics[topic]
}

// RetainedSince returns the time from which the retention of an offset counts,
// if the group is not subscribed to its topic. It reports false while the
// group's offsets must all be kept.
func (g *Group) RetainedSince(commitMs int64) (sinceMs int64, expires bool) {
	switch {
	case g.protocolType == "":
		return commitMs, true
	case g.state == empty:
		// An offset that an administrator set in an empty group is given its full time too.
		return max(g.stateSinceMs, commitMs), true
	default:
		return commitMs, g.state == stable && g.topics != nil
	}
}
