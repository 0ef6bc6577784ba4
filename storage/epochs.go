package storage

import "github.com/klamm/klamm/protocol"

// BeginEpoch records that a leader epoch starts at the log's end. From
// [protocol.PromotedEpoch] on, it also ends what is left of a source's producers.
//
// It waits for no disk. An epoch that has batches is found again by recovery, and
// one that has none matters only for as long as this process leads in it.
func (l *Log) BeginEpoch(leaderEpoch int32) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.usable(); err != nil {
		return err
	}
	l.state.Epochs.Begin(leaderEpoch, l.end())
	l.checkpoints.tidySoon()
	if leaderEpoch >= protocol.PromotedEpoch {
		return l.promote(leaderEpoch)
	}
	return nil
}

// LatestEpoch returns the last leader epoch that the log knows, or -1.
func (l *Log) LatestEpoch() int32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state.Epochs.Latest()
}

// EpochAt returns the leader epoch that covers an offset, or -1.
func (l *Log) EpochAt(offset int64) int32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state.Epochs.At(offset)
}

// EpochEnd returns the latest known epoch at or below leaderEpoch and the offset
// at which it ends. An epoch older than any that is known ends where the known
// ones begin; for one that is newer, the answer is -1 and -1.
func (l *Log) EpochEnd(leaderEpoch int32) (epoch int32, endOffset int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state.Epochs.End(leaderEpoch, l.end())
}
