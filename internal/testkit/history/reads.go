package history

import (
	"maps"
	"slices"
	"sort"
)

// checkPollOrder holds that readers neither go back nor jump over a record.
// Neither retention nor compaction excuses a jump over one that is there in the end.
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
			} else if next, ok := c.recordAfter(record.Partition, before.offset); ok && next.Offset < record.Offset {
				c.found(prefix+"poll-skip", "%s went from offset %d to %d at %v, over %s", poll.Reader, before.offset, record.Offset, poll.End, next)
			}
		}
	}
}

func (c *checker) recordAfter(partition Partition, offset int64) (Record, bool) {
	if log := c.logs[partition]; log != nil {
		if at := sort.Search(len(log.Records), func(i int) bool { return log.Records[i].Offset > offset }); at < len(log.Records) {
			return log.Records[at], true
		}
	}
	return Record{}, false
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
