package terminal

import (
	"strconv"
	"strings"
)

// Figure shows a number, or a dash for one that is not known.
func Figure(known *int64) string {
	if known == nil {
		return "-"
	}
	return strconv.FormatInt(*known, 10)
}

// IDs shows brokers or partitions as one word.
func IDs(ids []int32) string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = strconv.Itoa(int(id))
	}
	return strings.Join(texts, ",")
}
