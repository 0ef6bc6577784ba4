package offsetreset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/klamm/klamm/internal/lag"
	"github.com/klamm/klamm/protocol"
)

// Origin is what a position counts from.
type Origin int

// The origins.
const (
	FromStart Origin = iota
	FromEnd
	FromZero
	FromTime
	// FromCommit needs a commit, unless the distance is 0: that falls back on the end.
	FromCommit
)

// Position names a place in any partition.
type Position struct {
	Origin   Origin
	Distance int64
	Time     time.Time
	// Committed puts the end before any open transaction, where read_committed consumers see it.
	Committed bool
}

// NoTime is the timestamp that asks for no search by time.
const NoTime = -1

// Log is a partition's offsets, or else why those are not known.
type Log struct {
	lag.Log
	// AtTime is the first offset at or after the timestamp that was asked for, and negative if there is none.
	AtTime int64
	// Err names the partition.
	Err error
}

// LogLister looks up the offsets of logs.
type LogLister interface {
	// ListLogs returns a log for each partition, in their order. An error is about them all.
	ListLogs(ctx context.Context, partitions []protocol.TopicPartition, timestampMs int64) ([]Log, error)
}

// Offsets holds an offset for each of some partitions.
type Offsets map[protocol.TopicPartition]int64

// Move is where a position lies in one partition.
type Move struct {
	protocol.TopicPartition
	// From is nil where the group has no offset.
	From *int64
	// To lies within the log, which runs from LogStart to HighWatermark.
	To, LogStart, HighWatermark int64
}

// PartitionErrors has an error for each partition in which a position cannot be found.
type PartitionErrors []error

func (e PartitionErrors) Error() string { return errors.Join(e...).Error() }

// Unwrap returns the errors.
func (e PartitionErrors) Unwrap() []error { return e }

// Resolve finds the position in each partition, and returns them in order, each
// once. committed is where the group stands, if there is one.
func (p Position) Resolve(ctx context.Context, cluster LogLister, partitions []protocol.TopicPartition, committed Offsets) ([]Move, error) {
	partitions = slices.Compact(slices.SortedFunc(slices.Values(partitions), func(a, b protocol.TopicPartition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	}))
	timestampMs := int64(NoTime)
	if p.Origin == FromTime {
		timestampMs = max(p.Time.UnixMilli(), 0) // to a broker, a time below zero means something else
	}
	logs, err := cluster.ListLogs(ctx, partitions, timestampMs)
	if err != nil {
		return nil, err
	}

	var failures PartitionErrors
	moves := make([]Move, len(partitions))
	for i, partition := range partitions {
		move, log := Move{TopicPartition: partition, LogStart: logs[i].Start, HighWatermark: logs[i].HighWatermark}, logs[i]
		if offset, ok := committed[partition]; ok {
			move.From = &offset
		}
		switch {
		case log.Err != nil:
			failures = append(failures, log.Err)
		case p.Origin == FromCommit && move.From == nil && p.Distance != 0:
			failures = append(failures, fmt.Errorf("partition %s: the group has no offset to shift", partition))
		}
		move.To = p.offsetIn(log, move.From)
		moves[i] = move
	}
	if len(failures) > 0 {
		return nil, failures
	}
	return moves, nil
}

func (p Position) offsetIn(log Log, commit *int64) int64 {
	end := log.HighWatermark
	if p.Committed && p.Origin == FromEnd {
		end = log.LastStable
	}
	origin := end
	switch {
	case p.Origin == FromStart:
		origin = log.Start
	case p.Origin == FromZero:
		origin = 0
	case p.Origin == FromTime && log.AtTime >= 0:
		origin = log.AtTime
	case p.Origin == FromCommit && commit != nil:
		origin = min(*commit, math.MaxInt64-end) // so that the sum below cannot overflow
	}
	return min(max(origin+min(p.Distance, end), log.Start), end)
}
