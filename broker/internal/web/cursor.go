package web

import (
	"encoding/base64"
	"encoding/binary"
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

const (
	// unknownOffset is the place in a partition that could not be read when the reading began.
	unknownOffset = -1
	// A cursor of a whole topic is packed if it has more partitions than this, so that it fits in a request's line.
	maxListedPartitions = 100
)

// cursor is a place between the records of a topic. Reading forward begins at
// its offsets, and reading backward just below them. As text it is
//
//	PARTITION:OFFSET,...[,all][,since:MILLISECONDS][,topic:ID]
//
// where an offset may be "unknown", and packed:BASE64 may stand for the offsets of the partitions from 0 on.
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
		if c.at[partition] == unknownOffset {
			parts = append(parts, fmt.Sprintf("%d:unknown", partition))
		} else if !c.all || c.at[partition] > 0 {
			parts = append(parts, fmt.Sprintf("%d:%d", partition, c.at[partition]))
		}
	}
	if c.all {
		if packed, ok := c.at.pack(); ok && len(parts) > maxListedPartitions {
			parts = []string{"packed:" + packed}
		}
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
		case name == "packed":
			ok = c.at.unpack(value)
		case value == "unknown":
			var partition int32
			partition, _, ok = parsePosition(name, "0")
			c.at[partition] = unknownOffset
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

// pack writes each offset as a varint of its distance from the one before, since the
// partitions of a topic tend to be alike. It needs every partition from 0 on.
func (p positions) pack() (string, bool) {
	var data []byte
	for partition := range int32(len(p)) {
		offset, ok := p[partition]
		if !ok {
			return "", false
		}
		data = binary.AppendVarint(data, offset-p[partition-1])
	}
	return base64.RawURLEncoding.EncodeToString(data), true
}

func (p positions) unpack(text string) bool {
	data, err := base64.RawURLEncoding.DecodeString(text)
	for partition := int32(0); err == nil && len(data) > 0; partition++ {
		distance, size := binary.Varint(data)
		if p[partition] = p[partition-1] + distance; size <= 0 || p[partition] < unknownOffset {
			return false
		}
		data = data[size:]
	}
	return err == nil
}

func parsePosition(partitionText, offsetText string) (int32, int64, bool) {
	partition, partitionErr := strconv.ParseUint(partitionText, 10, 31)
	offset, offsetErr := strconv.ParseUint(offsetText, 10, 63)
	return int32(partition), int64(offset), partitionErr == nil && offsetErr == nil
}
