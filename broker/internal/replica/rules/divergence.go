package rules

// EpochEnd says where a leader epoch ends in one log.
type EpochEnd struct {
	Epoch     int32
	EndOffset int64
}

// Known reports whether the log could place the epoch that it was asked about.
func (e EpochEnd) Known() bool { return e.Epoch >= 0 && e.EndOffset >= 0 }

// Diverges reports whether a log that ends at endOffset, in lastEpoch, holds
// anything that the leader's does not. leader is the leader's latest epoch at
// or below lastEpoch.
func Diverges(lastEpoch int32, endOffset int64, leader EpochEnd) bool {
	return leader.Epoch < lastEpoch || leader.EndOffset < endOffset
}

// TruncationOffset returns where a follower cuts a log that has diverged. own
// is its latest epoch at or below the one that the leader named.
//
// The high watermark plays no part: a follower's trails the leader's, so
// cutting there would drop committed records.
func TruncationOffset(leader, own EpochEnd, startOffset int64) int64 {
	switch {
	case !own.Known():
		// Every record is from an epoch that the leader never saw.
		return min(startOffset, leader.EndOffset)
	case own.Epoch < leader.Epoch:
		// The logs may part even earlier, in own.Epoch. The next fetch will tell.
		return own.EndOffset
	default:
		return min(own.EndOffset, leader.EndOffset)
	}
}
