package history

import "math"

// checkPlaces holds that values and offsets pair off, one to one.
func (c *checker) checkPlaces() {
	type slot struct {
		partition Partition
		offset    int64
	}
	values, known := map[slot]int64{}, map[Record]bool{}
	see := func(record Record, by string) {
		if known[record] {
			return
		}
		known[record] = true
		if send := c.sends[record.Value]; send == nil || send.Partition != record.Partition {
			c.found("phantom", "%s saw %s, where nobody sent it", by, record)
			return
		}
		at := slot{record.Partition, record.Offset}
		if other, taken := values[at]; taken {
			c.found("inconsistent-offsets", "%s saw %s, which also holds value %d", by, record, other)
		}
		values[at] = record.Value
		if first, placed := c.places[record.Value]; placed {
			c.found("duplicate", "%s saw %s, which is also at offset %d", by, record, first.Offset)
		} else {
			c.places[record.Value] = record
		}
	}
	for _, send := range c.Sends {
		if send.Outcome == OK {
			see(send.Record, send.Producer)
		}
	}
	for _, poll := range c.reads {
		for _, record := range poll.Records {
			see(record, poll.Reader)
		}
	}
}

// checkSendOrder holds that a producer's records land in the order of their sends.
func (c *checker) checkSendOrder() {
	type stream struct {
		producer  string
		partition Partition
	}
	previous := map[stream]Send{}
	for _, send := range c.Sends {
		if send.OutOfSequence {
			c.found("forgotten-sequence", "%s was refused by %s at %v: %s", send.Producer, send.Partition, send.End, send.Error)
		}
		place, placed := c.places[send.Value]
		if !placed {
			continue
		}
		key := stream{send.Producer, send.Partition}
		if before, ok := previous[key]; ok && c.places[before.Value].Offset >= place.Offset {
			kind := "nonmonotonic-send"
			if send.Transaction != 0 && send.Transaction == before.Transaction {
				kind = "int-" + kind
			}
			c.found(kind, "%s sent %s after %s", send.Producer, place, c.places[before.Value])
		}
		previous[key] = send
	}
}

// checkDurability holds that whatever was acknowledged or read is there in the
// end, and all of a transaction if any of it is.
func (c *checker) checkDurability() {
	read, visible := map[int64]bool{}, map[int]bool{}
	for _, poll := range c.reads {
		for _, record := range poll.Records {
			read[record.Value] = true
			if send := c.sends[record.Value]; send != nil && !poll.ReadUncommitted {
				visible[send.Transaction] = true
			}
		}
	}
	kept := c.survivors()
	for _, send := range c.Sends {
		if kept.covers(c, send) {
			continue
		}
		place := c.places[send.Value]
		_, keyPresent := kept.latest[partitionKey{send.Partition, send.Key}]
		switch outcome := c.transactions[send.Transaction].Outcome; {
		case send.Outcome == OK && (send.Transaction == 0 || outcome == OK):
			kind := "unseen"
			if log := c.logs[send.Partition]; log != nil && send.Offset < log.LastStableOffset {
				if kind = "lost-write"; send.Tombstone && keyPresent {
					kind = "lost-tombstone"
				}
			}
			c.found(kind, "%s was acknowledged to %s at %v", place, send.Producer, send.End)
		case send.Transaction == 0 && read[send.Value]:
			c.found("lost-read", "%s was read, and is gone", place)
		case send.Transaction != 0 && outcome == Unknown && visible[send.Transaction]:
			c.found("torn-transaction", "transaction %d of %s is visible without value %d in %s", send.Transaction, send.Producer, send.Value, send.Partition)
		}
	}
}

// survivors indexes the final logs.
type survivors struct {
	values map[int64]bool
	latest map[partitionKey]int64
	// deleted has the offset of each key's latest tombstone that is old enough to be gone.
	deleted map[partitionKey]int64
}

type partitionKey struct {
	partition Partition
	key       string
}

func (c *checker) survivors() survivors {
	s := survivors{map[int64]bool{}, map[partitionKey]int64{}, map[partitionKey]int64{}}
	for _, log := range c.Logs {
		for _, record := range log.Records {
			s.values[record.Value] = true
			if send := c.sends[record.Value]; send != nil {
				s.latest[partitionKey{log.Partition, send.Key}] = record.Offset
			}
		}
	}
	for _, send := range c.Sends {
		topic, log := c.Topics[send.Partition.Topic], c.logs[send.Partition]
		aborted := send.Transaction != 0 && c.transactions[send.Transaction].Outcome == Failed
		if !send.Tombstone || send.Outcome == Failed || aborted || log == nil || topic.DeleteRetention == 0 || log.ReadAt-send.Start < topic.DeleteRetention {
			continue
		}
		key, offset := partitionKey{send.Partition, send.Key}, int64(math.MaxInt64) // one that nobody saw may lie anywhere
		if place, placed := c.places[send.Value]; placed {
			offset = place.Offset
		}
		s.deleted[key] = max(s.deleted[key], offset)
	}
	return s
}

// covers reports whether a send is in the final log, or its topic had the right to drop it.
func (s survivors) covers(c *checker, send Send) bool {
	if s.values[send.Value] {
		return true
	}
	topic, log := c.Topics[send.Partition.Topic], c.logs[send.Partition]
	place, placed := c.places[send.Value]
	switch {
	case log == nil || !placed:
		return false
	case topic.Compacted:
		// A tombstone that goes must take every earlier record of its key along.
		key := partitionKey{send.Partition, send.Key}
		if latest, present := s.latest[key]; present {
			return latest > place.Offset
		}
		deleted, ok := s.deleted[key]
		return ok && deleted >= place.Offset
	default:
		return topic.Retention > 0 && place.Offset < log.StartOffset && log.ReadAt-send.Start >= topic.Retention
	}
}
