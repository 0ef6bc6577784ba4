package replica

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// syncTag is a tagged field of Klamm's own, in a partition's part of a follower's
// Fetch. In the response it is empty, and asks the follower to sync the records.
// In the request it holds the offset up to which the follower has synced. Without
// it the whole log counts as synced, so a follower that never syncs sends none.
const syncTag = 0x4b4c

// AskToSync marks a reply whose records count only once the follower has synced them.
func AskToSync(reply *kmsg.FetchResponseTopicPartition) { reply.UnknownTags.Set(syncTag, nil) }

func asksToSync(reply *kmsg.FetchResponseTopicPartition) bool {
	_, asks := findTag(&reply.UnknownTags, syncTag)
	return asks
}

func tellUnsynced(part *kmsg.FetchRequestTopicPartition, syncedOffset int64) {
	if syncedOffset < part.FetchOffset {
		part.UnknownTags.Set(syncTag, binary.BigEndian.AppendUint64(nil, uint64(syncedOffset)))
	}
}

// UnsyncedOffsets returns how many of the offsets below its fetch offset a follower has yet to sync.
func UnsyncedOffsets(part *kmsg.FetchRequestTopicPartition) int64 {
	value, _ := findTag(&part.UnknownTags, syncTag)
	if len(value) != 8 {
		return 0
	}
	return max(part.FetchOffset-max(int64(binary.BigEndian.Uint64(value)), 0), 0)
}

func findTag(tags *kmsg.Tags, wanted uint32) (value []byte, found bool) {
	tags.Each(func(key uint32, tagged []byte) {
		if key == wanted {
			value, found = tagged, true
		}
	})
	return value, found
}
