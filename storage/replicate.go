package storage

import (
	"github.com/klamm/klamm/protocol"
)

// Replicate writes whole batches as the leader stored them. It checks their
// CRCs, ignores a partial last batch, and stops before a batch from a later
// epoch than leaderEpoch. If a batch is unsound, none is written.
func (l *Log) Replicate(batches []byte, leaderEpoch int32) (Appended, error) {
	batches, err := soundPrefix(batches, leaderEpoch)
	if err != nil {
		return Appended{}, err
	}
	if first := protocol.Batch(batches); len(first) > 0 {
		// A leader's log can start in the middle of a batch, which it sends whole.
		if at := l.Offsets(); at.Start == at.End && first.BaseOffset() < at.End && at.End <= first.LastOffset() {
			if err := l.Reset(first.BaseOffset()); err != nil {
				return Appended{}, err
			}
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.usable(); err != nil {
		return Appended{}, err
	}
	if len(batches) == 0 {
		return l.appended(l.end(), l.end(), -1), nil
	}
	endOffset, maxTimestamp := l.end(), int64(-1)
	for rest := protocol.Batch(batches); len(rest) > 0; rest = rest[rest.Size():] {
		if err := l.checkOffsets(rest, endOffset); err != nil {
			return Appended{}, err
		}
		endOffset, maxTimestamp = rest.LastOffset()+1, max(maxTimestamp, rest.MaxTimestamp())
	}
	if err := l.write(batches, asFollower); err != nil {
		return Appended{}, l.ioError(err)
	}
	return l.appended(protocol.Batch(batches).BaseOffset(), endOffset, maxTimestamp), nil
}

// soundPrefix returns the whole batches in data, up to one from a later epoch.
func soundPrefix(data []byte, leaderEpoch int32) ([]byte, error) {
	rest := data
	for len(rest) >= protocol.BatchHeaderSize && protocol.Batch(rest).Size() <= len(rest) {
		batch, after, err := protocol.NextBatch(rest)
		if err == nil {
			err = batch.CheckCRC()
		}
		if err != nil {
			return nil, err
		}
		if batch.LeaderEpoch() > leaderEpoch {
			break
		}
		rest = after
	}
	return data[:len(data)-len(rest)], nil
}
