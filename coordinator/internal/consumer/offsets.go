package consumer

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/offsets"
	"github.com/klamm/klamm/protocol"
)

// CheckCommit says whether the sender of a commit may speak for its partitions.
func (g *Group) CheckCommit(commit *offsets.Commit) error {
	if commit.Generation < 0 && g.IsEmpty() || commit.Transaction != nil && commit.NamesNoMember() {
		return nil
	}
	m, err := g.Find(commit.MemberID, nil)
	if err != nil {
		return err
	}
	if commit.Transaction == nil && m.classic == nil && !commit.KnowsConsumerGroups() {
		return protocol.Errorf(kerr.UnsupportedVersion, "a member of the consumer protocol must use OffsetCommit v9 or later")
	}
	lapsed := func(p offsets.Partition) bool {
		return !m.HasHeldSince(assign.Partition{Topic: p.TopicID, Index: p.Partition}, commit.Generation)
	}
	if commit.Generation == m.Epoch || commit.Generation < m.Epoch && !slices.ContainsFunc(commit.Partitions, lapsed) {
		return nil
	}
	if m.classic != nil || !commit.KnowsConsumerGroups() {
		return kerr.IllegalGeneration
	}
	return kerr.StaleMemberEpoch
}

// CheckFetch lets anyone read the offsets, but a member only in its present epoch.
func (g *Group) CheckFetch(memberID *string, memberEpoch int32) error {
	if memberID == nil {
		if memberEpoch < 0 {
			return nil
		}
		return kerr.UnknownMemberID
	}
	m, err := g.Find(*memberID, nil)
	switch {
	case err != nil || memberEpoch == m.Epoch:
		return err
	case m.classic != nil:
		return kerr.IllegalGeneration
	}
	return kerr.StaleMemberEpoch
}

// CheckOffsetDelete always passes, since the subscriptions are always known.
func (g *Group) CheckOffsetDelete() error { return nil }

// IsSubscribedTo reports whether a member wants a topic.
func (g *Group) IsSubscribedTo(topic string) bool {
	for _, topics := range g.matches {
		if _, found := slices.BinarySearch(topics, topic); found {
			return true
		}
	}
	return g.subscriptions.topics[topic] > 0
}

// RetainedSince counts the retention of an offset that nobody subscribes to from its commit.
func (g *Group) RetainedSince(commitMs int64) (sinceMs int64, expires bool) { return commitMs, true }
