package rules

import "time"

// UnknownEpoch is the broker epoch of a follower that has not told its own.
const UnknownEpoch int64 = -1

// Member is one incarnation of a broker.
type Member struct {
	ID          int32
	BrokerEpoch int64
}

// Fetch is what a follower's fetch says of its log.
type Fetch struct {
	Member
	StartOffset, EndOffset int64
	// Unsynced is how many offsets at its end a power cut could take.
	Unsynced int64
	// Full says that its disk has no room for more.
	Full bool
}

// Follower is what a leader knows of another replica.
type Follower struct {
	Member
	// StartOffset and EndOffset are -1 until its first fetch in this epoch.
	StartOffset, EndOffset int64
	// InSync says that it is in the ISR that the controller has committed.
	InSync bool
	// CaughtUpAt is the last moment as of which it is known to hold the whole log.
	CaughtUpAt time.Time
	// Full says that its last fetch told of a full disk.
	Full bool

	// lastFetchAt is when it last fetched, and leaderEndThen where the leader's log ended.
	lastFetchAt   time.Time
	leaderEndThen int64
	// syncedOffset is how far its log is on disk.
	syncedOffset int64
	// syncDueSince is zero unless it holds records that it must sync. It is then
	// when it got them, or last made progress.
	syncDueSince time.Time
	// leftFullAt is when it last left the ISR with a full disk. If it did so twice in
	// short order, it stays out until barredUntil.
	leftFullAt, barredUntil time.Time
}

func (f *Follower) advance(fetch Fetch, leaderEnd, syncOffset int64, now time.Time) {
	synced := fetch.EndOffset - fetch.Unsynced
	if synced >= min(syncOffset, fetch.EndOffset) {
		f.syncDueSince = time.Time{}
	} else if f.syncDueSince.IsZero() || synced != f.syncedOffset {
		f.syncDueSince = now
	}
	f.syncedOffset = synced

	if !f.InSync && fetch.BrokerEpoch != f.BrokerEpoch {
		// What an earlier incarnation held says nothing of this one's disk.
		f.CaughtUpAt, f.lastFetchAt = time.Time{}, time.Time{}
	}
	switch {
	case fetch.EndOffset >= leaderEnd:
		f.CaughtUpAt = now
	case fetch.EndOffset >= f.leaderEndThen && f.lastFetchAt.After(f.CaughtUpAt):
		// Under steady writes no follower ever reaches the current end.
		f.CaughtUpAt = f.lastFetchAt
	}
	f.Member, f.StartOffset, f.EndOffset, f.Full = fetch.Member, fetch.StartOffset, fetch.EndOffset, fetch.Full
	f.lastFetchAt, f.leaderEndThen = now, leaderEnd
}

func (f *Follower) lags(leaderEnd int64, maxLag time.Duration, now time.Time) bool {
	return f.EndOffset != leaderEnd && now.Sub(f.CaughtUpAt) > maxLag || f.diskLags(maxLag, now)
}

// diskLags finds a follower whose disk hangs. It goes on fetching, into its page cache.
func (f *Follower) diskLags(maxLag time.Duration, now time.Time) bool {
	return !f.syncDueSince.IsZero() && now.Sub(f.syncDueSince) > maxLag
}
