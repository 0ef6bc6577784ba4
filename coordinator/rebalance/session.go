package rebalance

import "time"

// Session is how a member stands with the timeouts that would take it out of its group.
type Session struct {
	// Silence is how long ago the coordinator last heard from the member, and
	// LongestSilence the longest that it has been away before.
	Silence, LongestSilence time.Duration
	// PollInterval is the member's rebalance timeout, which clients set to the
	// longest that one poll may take. A member of a share group has none.
	PollInterval time.Duration
}
