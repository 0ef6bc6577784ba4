package web

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// cursor holds the next offset to read in each partition. As text it is PARTITION:OFFSET,...
type cursor map[int32]int64

func (c cursor) String() string {
	var places []string
	for _, partition := range c.partitions() {
		places = append(places, fmt.Sprintf("%d:%d", partition, c[partition]))
	}
	return strings.Join(places, ",")
}

func (c cursor) partitions() []int32 { return slices.Sorted(maps.Keys(c)) }

func parseCursor(text string) (cursor, bool) {
	c := cursor{}
	for place := range strings.SplitSeq(text, ",") {
		before, after, _ := strings.Cut(place, ":")
		partition, partitionErr := strconv.ParseUint(before, 10, 31)
		offset, offsetErr := strconv.ParseUint(after, 10, 63)
		if partitionErr != nil || offsetErr != nil {
			return nil, false
		}
		c[int32(partition)] = int64(offset)
	}
	return c, true
}
