package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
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

// PositionForms says what ParsePosition reads, other than a signed number.
const PositionForms = "earliest, latest, an offset, a time such as 2026-01-31T12:00:00Z, or an age such as 15m"

// ParsePosition reads one of PositionForms, or a signed number, which counts from relativeTo.
func ParsePosition(text string, relativeTo Origin) (Position, error) {
	switch strings.ToLower(text) {
	case "earliest", "start", "beginning":
		return Position{Origin: FromStart}, nil
	case "latest", "end":
		return Position{Origin: FromEnd}, nil
	}
	if number, err := strconv.ParseInt(text, 10, 64); err == nil {
		if text[0] == '+' || text[0] == '-' {
			return Position{Origin: relativeTo, Distance: number}, nil
		}
		return Position{Origin: FromZero, Distance: number}, nil
	}
	if age, err := time.ParseDuration(text); err == nil {
		return Position{Origin: FromTime, Time: time.Now().Add(-age.Abs())}, nil
	}
	if at, ok := ParseTime(text); ok {
		return Position{Origin: FromTime, Time: at}, nil
	}
	return Position{}, fmt.Errorf("%q is not %s", text, PositionForms)
}

// ParseTime reads a date, or a date and time, in UTC unless a zone follows.
func ParseTime(text string) (time.Time, bool) {
	for _, rest := range []string{"", "T15:04", "T15:04:05", "T15:04:05Z07:00", "T15:04:05Z0700", "T15:04:05Z07"} {
		if at, err := time.Parse(time.DateOnly+rest, text); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

// Resolve returns the position's offset in each partition, held within the log.
func (p Position) Resolve(ctx context.Context, client *kadm.Client, partitions kadm.TopicsSet, committed kadm.Offsets) (kadm.Offsets, error) {
	starts, startErr := client.ListStartOffsets(ctx, partitions.Topics()...)
	listEnds := client.ListEndOffsets
	if p.Committed && p.Origin == FromEnd {
		listEnds = client.ListCommittedOffsets
	}
	ends, endErr := listEnds(ctx, partitions.Topics()...)
	err := errors.Join(startErr, endErr)
	timed := ends
	if err == nil && p.Origin == FromTime {
		// To a broker, a time below zero means something else.
		timed, err = client.ListOffsetsAfterMilli(ctx, max(p.Time.UnixMilli(), 0), partitions.Topics()...)
	}
	if err != nil {
		return nil, err
	}
	var offsets kadm.Offsets
	partitions.Each(func(topic string, partition int32) {
		end, exists := ends.Lookup(topic, partition)
		commit, hasCommit := committed.Lookup(topic, partition)
		start, origin := starts[topic][partition], end.Offset
		switch failure := cmp.Or(start.Err, end.Err, timed[topic][partition].Err); {
		case !exists:
			err = fmt.Errorf("topic %s has no partition %d", topic, partition)
		case failure != nil:
			err = fmt.Errorf("%s-%d: %w", topic, partition, failure)
		case p.Origin == FromStart:
			origin = start.Offset
		case p.Origin == FromZero:
			origin = 0
		case p.Origin == FromTime:
			origin = timed[topic][partition].Offset
		case p.Origin == FromCommit && hasCommit:
			origin = min(commit.At, math.MaxInt64-end.Offset)
		case p.Origin == FromCommit && p.Distance != 0:
			err = fmt.Errorf("the group has no offset to shift in %s-%d", topic, partition)
		}
		offsets.AddOffset(topic, partition, min(max(origin+min(p.Distance, end.Offset), start.Offset), end.Offset), -1)
	})
	return offsets, err
}
