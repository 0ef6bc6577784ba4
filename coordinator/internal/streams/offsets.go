package streams

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/internal/streams/task"
	"github.com/klamm/klamm/coordinator/offsets"
	"github.com/klamm/klamm/protocol"
)

// CheckCommit says whether the sender of a commit may speak for its partitions.
func (g *Group) CheckCommit(commit *offsets.Commit) error {
	if commit.Generation < 0 && g.IsEmpty() || commit.Transaction != nil && commit.NamesNoMember() {
		return nil
	}
	m, err := g.Find(commit.MemberID, nil)
	lapsed := func(p offsets.Partition) bool {
		subtopology, read := g.readerOf(p.Topic)
		return !read || !m.HasHeldSince(task.ID{Subtopology: subtopology, Partition: p.Partition}.As(task.Active), commit.Generation)
	}
	switch {
	case err != nil:
		return err
	case commit.Transaction == nil && !commit.KnowsConsumerGroups():
		return protocol.Errorf(kerr.UnsupportedVersion, "a member of a streams group must use OffsetCommit v9 or later")
	case commit.Generation == m.Epoch, commit.Generation < m.Epoch && !slices.ContainsFunc(commit.Partitions, lapsed):
		return nil
	case commit.KnowsConsumerGroups():
		return kerr.StaleMemberEpoch
	}
	return kerr.IllegalGeneration
}

func (g *Group) readerOf(topic string) (subtopology string, read bool) {
	if g.topology != nil {
		subtopology, read = g.topology.readers[topic]
	}
	return subtopology, read
}

// CheckFetch lets anyone read the offsets, but a member only in its present epoch.
func (g *Group) CheckFetch(memberID *string, memberEpoch int32) error {
	switch {
	case memberID == nil && memberEpoch < 0:
		return nil
	case memberID == nil || g.Members[*memberID] == nil:
		return kerr.UnknownMemberID
	case g.Members[*memberID].Epoch != memberEpoch:
		return kerr.StaleMemberEpoch
	}
	return nil
}

// CheckOffsetDelete always passes, since the topology says what the group reads.
func (g *Group) CheckOffsetDelete() error { return nil }

// IsSubscribedTo reports whether the group has members, and a task reads a topic.
func (g *Group) IsSubscribedTo(topic string) bool {
	_, read := g.readerOf(topic)
	return read && !g.IsEmpty()
}

// RetainedSince counts the retention of an offset that no task reads from its commit.
func (g *Group) RetainedSince(commitMs int64) (sinceMs int64, expires bool) { return commitMs, true }
