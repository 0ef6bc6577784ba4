package history

import (
	"maps"
	"slices"
)

// ReplicaSet is what the files of a partition's replicas hold in the end.
type ReplicaSet struct {
	Partition Partition
	Compacted bool
	// HighWatermark was taken with every replica in sync. Coordinators may have written on since.
	HighWatermark int64
	Replicas      []Replica
}

// Replica is one broker's copy of a partition.
type Replica struct {
	Broker int32
	// StartOffset and EndOffset bound its segments.
	StartOffset, EndOffset int64
	Entries                []Entry `json:"-"`
}

// Entry is a stored record or marker.
type Entry struct {
	Offset int64
	// Digest covers the record, and what compaction keeps of its batch's header.
	Digest uint64
	Key    string
	// Visible is false for markers, and for records of transactions that are not committed.
	Visible   bool
	Tombstone bool
}

// checkReplicas holds that replicas never differ at an offset, lack one only
// through retention or compaction, and agree on each key's latest record.
func (c *checker) checkReplicas(set ReplicaSet) {
	type holder struct {
		broker int32
		digest uint64
	}
	first := map[int64]holder{}
	for _, replica := range set.Replicas {
		if replica.EndOffset < set.HighWatermark {
			c.found("short-replica", "%s ends at %d on broker %d, below the high watermark %d", set.Partition, replica.EndOffset, replica.Broker, set.HighWatermark)
		}
		next := replica.StartOffset
		for _, entry := range replica.Entries {
			if entry.Offset >= set.HighWatermark {
				break
			}
			if entry.Offset < next || entry.Offset > next && !set.Compacted {
				c.found("broken-replica", "%s has offset %d on broker %d, where %d is due", set.Partition, entry.Offset, replica.Broker, next)
			}
			next = entry.Offset + 1
			if other, ok := first[entry.Offset]; !ok {
				first[entry.Offset] = holder{replica.Broker, entry.Digest}
			} else if other.digest != entry.Digest {
				c.found("divergent-replicas", "%s@%d differs between brokers %d and %d", set.Partition, entry.Offset, other.broker, replica.Broker)
			}
		}
	}
	if set.Compacted {
		c.checkLatest(set)
	}
}

func (c *checker) checkLatest(set ReplicaSet) {
	newest, each := map[string]int64{}, make([]map[string]int64, len(set.Replicas))
	// Replicas drop a tombstone each in its own time, and then have nothing of its key.
	mayBeGone := map[int64]bool{}
	for i, replica := range set.Replicas {
		each[i] = map[string]int64{}
		for _, entry := range replica.Entries {
			if entry.Visible {
				each[i][entry.Key], newest[entry.Key] = entry.Offset, max(newest[entry.Key], entry.Offset)
				mayBeGone[entry.Offset] = entry.Tombstone && c.Topics[set.Partition.Topic].DeleteRetention > 0
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(newest)) {
		for i, replica := range set.Replicas {
			if offset, ok := each[i][key]; newest[key] < set.HighWatermark && (!ok && !mayBeGone[newest[key]] || ok && offset != newest[key]) {
				c.found("divergent-keys", "key %q of %s was last written at %d, but not on broker %d", key, set.Partition, newest[key], replica.Broker)
			}
		}
	}
}
