package observe

import (
	"slices"
	"time"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

const maxStarts = 8

// FetchStart is a client beginning to read a partition: on a new connection, or by going back.
type FetchStart struct {
	Time    time.Time
	Offset  int64
	TopicID protocol.UUID
}

// joinStarts returns a new list, in order of time. Where that is too long, the oldest
// are folded into one, which keeps their lowest offset and so claims the least.
func joinStarts(a []FetchStart, b ...FetchStart) []FetchStart {
	starts := slices.Concat(a, b)
	slices.SortStableFunc(starts, func(a, b FetchStart) int { return a.Time.Compare(b.Time) })
	for ; len(starts) > maxStarts; starts = starts[1:] {
		if starts[0].TopicID == starts[1].TopicID {
			starts[1].Offset = min(starts[0].Offset, starts[1].Offset)
		}
	}
	return starts
}

// FirstFetches returns the offset at which each of a group's partitions was first fetched by its
// present owner. A Fetch names no group, so where other clients have the owner's client id and
// host, it is the lowest of theirs. A partition is left out if its owner may not have fetched yet,
// or if a broker that may have seen the first fetch has forgotten it.
func (s *Survey) FirstFetches(image *metadata.Image, group string) map[protocol.TopicPartition]int64 {
	readers, joins := map[readerKey][]*Reader{}, map[readerKey][]time.Time{}
	for i, r := range s.Readers {
		key := readerKey{r.TopicPartition, r.ClientID, r.Host}
		readers[key] = append(readers[key], &s.Readers[i])
	}
	var members []Member
	for _, g := range s.Groups {
		if g.Type == protocol.ShareGroup { // its members send no Fetch
			continue
		}
		if g.ID == group {
			members = g.Members
		}
		for _, m := range g.Members {
			for _, name := range m.Assigned {
				key := readerKey{name, m.ClientID, m.Host}
				joins[key] = append(joins[key], m.Joined)
			}
		}
	}

	firsts := map[protocol.TopicPartition]int64{}
	for _, m := range members {
		for _, name := range m.Assigned {
			topic, key := image.Topic(name.Topic), readerKey{name, m.ClientID, m.Host}
			if !s.hasWatchedSince(topic.Partition(name.Partition), m.Joined) {
				continue
			}
			offsets, _ := startsSince(readers[key], topic.ID, m.Joined)
			// Every member that looks like this one must have a connection, or the one that has none may be this one.
			_, connections := startsSince(readers[key], topic.ID, slices.MinFunc(joins[key], time.Time.Compare))
			if len(offsets) > 0 && connections >= len(joins[key]) {
				firsts[name] = slices.Min(offsets)
			}
		}
	}
	return firsts
}

func (s *Survey) hasWatchedSince(partition *metadata.Partition, since time.Time) bool {
	return partition != nil && !slices.ContainsFunc(partition.Replicas, func(broker int32) bool {
		started, answered := s.Started[broker]
		return !answered || started.After(since)
	})
}

// startsSince returns the offsets of the starts from a time on, and how many open connections have one.
func startsSince(readers []*Reader, topicID protocol.UUID, since time.Time) (offsets []int64, connections int) {
	for _, r := range readers {
		before := len(offsets)
		for _, start := range r.Starts {
			if start.TopicID == topicID && !start.Time.Before(since) {
				offsets = append(offsets, start.Offset)
			}
		}
		if len(offsets) > before && !r.Closed {
			connections++
		}
	}
	return offsets, connections
}
