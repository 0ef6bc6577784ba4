package metadata

import (
	"slices"

	"github.com/klamm/klamm/protocol"
)

// AwaitsLogEnd reports whether the controller may need to hear where a broker's log
// of the partition ends: to choose a leader among several that it cannot trust, or,
// from the leader, to learn how much a former member of the ISR can hold.
func (p *Partition) AwaitsLogEnd(broker int32) bool {
	if p.Leader != NoLeader {
		return p.Leader == broker && slices.ContainsFunc(p.FormerISR, func(m FormerMember) bool { return m.MaxOffset == UnknownOffset })
	}
	return len(p.ELR)+len(p.LastKnownELR)+len(p.FormerISR) > 1 &&
		(slices.Contains(p.LastKnownELR, broker) || slices.ContainsFunc(p.FormerISR, func(m FormerMember) bool { return m.Broker == broker }))
}

// LogEnd is where one broker's log of a partition ends.
type LogEnd struct {
	TopicID   protocol.UUID
	Partition int32
	// LeaderEpoch and PartitionEpoch are those that the broker had seen when it looked.
	LeaderEpoch, PartitionEpoch int32
	Offset, HighWatermark       int64
	// Epochs are those of the log's last record and of all above the high watermark, latest first.
	Epochs []EpochEnd
	// Offline says that the log has failed, and that this is the most that a repair could save.
	Offline bool
	// Synced says that the broker has acks=all writes on disk before they commit.
	Synced bool
}

// EpochEnd is the offset after a log's last record of a leader epoch.
type EpochEnd struct {
	Epoch  int32
	Offset int64
}

// Covers reports whether the log is as long as another, and agrees with it on
// whatever of the other's can be committed.
func (e LogEnd) Covers(other LogEnd) bool {
	if e.Offset < other.Offset {
		return false
	}
	if other.Offset <= e.HighWatermark || len(other.Epochs) == 0 {
		return true
	}
	// Two logs that have the same epoch at an offset are the same up to there.
	return slices.ContainsFunc(e.Epochs, func(own EpochEnd) bool { return own.Epoch == other.Epochs[0].Epoch && own.Offset >= other.Offset })
}
