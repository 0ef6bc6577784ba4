package shard

import (
	"math"
	"unicode/utf16"
)

// PartitionFor returns the partition, out of count, in which Kafka keeps a
// group id, a transactional id or a share-partition key.
func PartitionFor(key string, count int32) int32 {
	// Java's String.hashCode, which runs over UTF-16 code units.
	var hash int32
	for _, r := range key {
		if utf16.RuneLen(r) == 2 {
			high, low := utf16.EncodeRune(r)
			hash, r = 31*hash+high, low
		}
		hash = 31*hash + r
	}
	if hash == math.MinInt32 {
		return 0
	}
	return max(hash, -hash) % count
}
