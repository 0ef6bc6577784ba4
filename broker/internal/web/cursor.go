package web

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/klamm/klamm/protocol"
)

// positions holds an offset for each of some partitions.
type positions map[int32]int64

func (p positions) partitions() []int32 { return slices.Sorted(maps.Keys(p)) }

// cursor is a place between the records of a topic. Reading forward begins at
// its offsets, and reading backward just below them. As text it is
//
//	PARTITION:OFFSET,...[,all][,since:MILLISECONDS][,topic:ID]
type cursor struct {
	at positions
	// all says that every partition that is left out is at offset 0, also one that is added later.
	all bool
	// since is the time that a search by time has yet to reach in some partition, or 0.
	since int64
	// topicID tells the topic from a later one of the same name. It may be zero.
	topicID protocol.UUID
}

func (c cursor) String() string {
	var parts []string
	for _, partition := range c.at.partitions() {
		if !c.all || c.at[partition] > 0 {
			parts = append(parts, fmt.Sprintf("%d:%d", partition, c.at[partition]))
		}
	}
	if c.all {
		parts = append(parts, "all")
	}
	if c.since > 0 {
		parts = append(parts, fmt.Sprint("since:", c.since))
	}
	if !c.topicID.IsZero() {
		parts = append(parts, "topic:"+c.topicID.String())
	}
	return strings.Join(parts, ",")
}

func parseCursor(text string) (cursor, bool) {
	c := cursor{at: positions{}}
	for part := range strings.SplitSeq(text, ",") {
		ok := true
		switch name, value, _ := strings.Cut(part, ":"); {
		case part == "all":
			c.all = true
		case name == "since":
			c.since, ok = parseTime(value)
		case name == "topic":
			ok = c.topicID.UnmarshalText([]byte(value)) == nil
		default:
			var partition int32
			var offset int64
			partition, offset, ok = parsePosition(name, value)
			c.at[partition] = offset
		}
		if !ok {
			return cursor{}, false
		}
	}
	maps.DeleteFunc(c.at, func(_ int32, offset int64) bool { return c.all && offset == 0 })
	return c, c.all || len(c.at) > 0
}

func parsePosition(partitionText, offsetText string) (int32, int64, bool) {
	partition, partitionErr := strconv.ParseUint(partitionText, 10, 31)
	offset, offsetErr := strconv.ParseUint(offsetText, 10, 63)
	return int32(partition), int64(offset), partitionErr == nil && offsetErr == nil
}
