package history

import (
	"maps"
	"slices"
	"sort"
	"time"
)

// checkPollOrder holds that readers neither go back nor jump over a record.
// Retention does not excuse a jump over one that is there in the end. Compaction does
// only if it had been overwritten or was an expired tombstone, since each replica compacts when it will.
func (c *checker) checkPollOrder() {
	type cursor struct {
		reader    string
		partition Partition
	}
	type position struct {
		offset int64
		poll   int
	}
	positions := map[cursor]position{}
	for i, poll := range c.reads {
		if poll.Mode == Shared {
			continue
		}
		for _, record := range poll.Records {
			key := cursor{poll.Reader, record.Partition}
			before, ok := positions[key]
			if !ok {
				before = position{offset: -1, poll: -1}
			}
			positions[key] = position{record.Offset, i}
			prefix := ""
			if before.poll == i {
				prefix = "int-"
			} else if poll.Mode == Subscribed {
				continue
			}
			if record.Offset <= before.offset {
				c.found(prefix+"nonmonotonic-poll", "%s went from offset %d back to %s at %v", poll.Reader, before.offset, record, poll.End)
			} else if next, ok := c.skipped(before.offset, record, poll.End); ok {
				c.found(prefix+"poll-skip", "%s went from offset %d to %d at %v, over %s", poll.Reader, before.offset, record.Offset, poll.End, next)
			}
		}
	}
}

// skipped returns a record that a reader should have got between an offset and the next that it read.
func (c *checker) skipped(offset int64, next Record, readAt time.Duration) (Record, bool) {
	log, topic := c.logs[next.Partition], c.Topics[next.Partition.Topic]
	if log == nil {
		return Record{}, false
	}
	rest := log.Records[sort.Search(len(log.Records), func(i int) bool { return log.Records[i].Offset > offset }):]
	for ; len(rest) > 0 && rest[0].Offset < next.Offset; rest = rest[1:] {
		overwrites := func(later Record) bool { return c.overwrites(later, rest[0], readAt) }
		if !topic.Compacted || !c.hasExpired(rest[0], readAt) && !slices.ContainsFunc(rest[1:], overwrites) {
			return rest[0], true
		}
	}
	return Record{}, false
}

// hasExpired reports whether a record is a tombstone that is old enough to be gone by some time.
func (c *checker) hasExpired(record Record, by time.Duration) bool {
	send, retention := c.sends[record.Value], c.Topics[record.Partition.Topic].DeleteRetention
	return send != nil && send.Tombstone && retention > 0 && by-send.Start >= retention
}

// overwrites reports whether a record has an earlier one's key, and may have been committed by some time.
func (c *checker) overwrites(later, earlier Record, by time.Duration) bool {
	send, old := c.sends[later.Value], c.sends[earlier.Value]
	return send != nil && old != nil && send.Key == old.Key && max(send.Start, c.transactions[send.Transaction].Decided) <= by
}

// checkIsolation holds that nobody reads a write that failed, and that
// read_committed shows a transaction only once its producer has asked to commit it.
func (c *checker) checkIsolation() {
	for _, poll := range c.reads {
		for _, record := range poll.Records {
			send := c.sends[record.Value]
			if send == nil {
				continue
			}
			switch transaction := c.transactions[send.Transaction]; {
			case send.Outcome == Failed:
				c.found("G1a", "%s read %s, whose send failed", poll.Reader, record)
			case send.Transaction == 0 || poll.ReadUncommitted:
			case transaction.Outcome == Failed:
				c.found("G1a", "%s read %s at %v, from aborted transaction %d of %s", poll.Reader, record, poll.End, transaction.ID, send.Producer)
			case poll.End < transaction.Decided:
				c.found("precommitted-read", "%s read %s at %v, and its commit began at %v", poll.Reader, record, poll.End, transaction.Decided)
			}
		}
	}
}

// checkCycles looks for transactions that each read what the next one wrote.
func (c *checker) checkCycles() {
	readsFrom := map[int][]int{}
	for _, poll := range c.Polls {
		if poll.Transaction == 0 || poll.ReadUncommitted {
			continue
		}
		for _, record := range poll.Records {
			if send := c.sends[record.Value]; send != nil && send.Transaction != poll.Transaction {
				readsFrom[poll.Transaction] = append(readsFrom[poll.Transaction], send.Transaction)
			}
		}
	}
	visited := map[int]bool{}
	var visit func(path []int, id int)
	visit = func(path []int, id int) {
		if at := slices.Index(path, id); at >= 0 {
			c.found("G1c", "transactions %v read from each other", path[at:])
		} else if !visited[id] {
			visited[id] = true
			for _, writer := range readsFrom[id] {
				visit(append(path, id), writer)
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(readsFrom)) {
		visit(nil, id)
	}
}
