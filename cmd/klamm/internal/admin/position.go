package admin

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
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
func (p Position) Resolve(ctx context.Context, client *kgo.Client, partitions kadm.TopicsSet, committed kadm.Offsets) (offsets kadm.Offsets, err error) {
	logs := DescribeLogs(ctx, client, partitions)
	var timed listed
	if p.Origin == FromTime {
		// To a broker, a time below zero means something else.
		timed = logs.list(ctx, client, max(p.Time.UnixMilli(), 0), readUncommitted)
	}
	for name, log := range logs {
		log.fail(timed[name].err)
		end := log.HighWatermark
		if p.Committed && p.Origin == FromEnd {
			end = log.LastStable
		}
		commit, hasCommit := committed.Lookup(name.Topic, name.Partition)
		origin := end
		switch {
		case p.Origin == FromStart:
			origin = log.Start
		case p.Origin == FromZero:
			origin = 0
		case p.Origin == FromTime && timed[name].offset >= 0:
			origin = timed[name].offset
		case p.Origin == FromCommit && hasCommit:
			origin = min(commit.At, math.MaxInt64-end)
		case p.Origin == FromCommit && p.Distance != 0:
			log.fail(errors.New("the group has no offset to shift"))
		}
		offsets.AddOffset(name.Topic, name.Partition, min(max(origin+min(p.Distance, end), log.Start), end), -1)
	}
	return offsets, logs.Err()
}
