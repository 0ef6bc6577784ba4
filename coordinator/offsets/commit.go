package offsets

import (
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/protocol"
)

// Commit is an OffsetCommit or a TxnOffsetCommit, less the partitions that do
// not exist or that the client may not read.
type Commit struct {
	Group, MemberID string
	InstanceID      *string
	// Generation is a classic generation, a member epoch, or -1 for no member.
	Generation int32
	// Version is that of the request.
	Version int16
	// Transaction is nil for a plain commit.
	Transaction *shard.Transaction
	// Mirrored is as in an [Entry].
	Mirrored   bool
	Partitions []Partition
}

// NamesNoMember reports whether the commit comes from outside the group, or
// from a TxnOffsetCommit before v3, which has no such fields.
func (c *Commit) NamesNoMember() bool {
	return c.Generation < 0 && c.MemberID == "" && c.InstanceID == nil
}

// KnowsConsumerGroups reports whether the request's version can be answered
// with GROUP_ID_NOT_FOUND and STALE_MEMBER_EPOCH.
func (c *Commit) KnowsConsumerGroups() bool {
	if c.Transaction != nil {
		return c.Version >= 6
	}
	return c.Version >= 9
}

// Partition is one offset of a [Commit].
type Partition struct {
	protocol.TopicPartition
	TopicID     protocol.UUID
	Offset      int64
	LeaderEpoch int32
	Metadata    string
	// CommitMs and ExpireMs are zero unless an old client chose them.
	CommitMs, ExpireMs int64
	// Previous is set by the coordinator for a commit that names no member: the offset that it replaces, or -1.
	Previous int64
	// Err is set by the coordinator if this offset alone was refused.
	Err error
}
