package history

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

var p0, p1 = Partition{Topic: "t"}, Partition{Topic: "t", Partition: 1}

// at is a record of p0 whose value is its offset plus 100.
func at(offset int64) Record { return Record{p0, offset, offset + 100} }

func records(offsets ...int64) (all []Record) {
	for _, offset := range offsets {
		all = append(all, at(offset))
	}
	return all
}

// sound is three acknowledged writes, with gaps between them, that are all there in the end.
func sound() *History {
	h := &History{Topics: map[string]Topic{}}
	for _, record := range records(0, 2, 5) {
		h.Sends = append(h.Sends, Send{Record: record, Producer: "p", Key: "k", Outcome: OK})
	}
	h.Logs = []Log{{Partition: p0, LastStableOffset: 6, HighWatermark: 6, Records: records(0, 2, 5), ReadAt: time.Minute, Writable: true}}
	return h
}

func (h *History) poll(mode Mode, offsets ...int64) *Poll {
	h.Polls = append(h.Polls, Poll{Reader: "r", Mode: mode, Group: "g", Start: 10, End: 20, Records: records(offsets...)})
	return &h.Polls[len(h.Polls)-1]
}

func (h *History) transact(outcome Outcome, sends ...int) *Transaction {
	h.Transactions = append(h.Transactions, Transaction{ID: len(h.Transactions) + 1, Outcome: outcome})
	for _, i := range sends {
		h.Sends[i].Transaction = len(h.Transactions)
	}
	return &h.Transactions[len(h.Transactions)-1]
}

func (h *History) keep(offsets ...int64) { h.Logs[0].Records = records(offsets...) }

// tombstone makes a send one, in a compacted topic that may drop it at an age.
func (h *History) tombstone(send int, age time.Duration) {
	h.Topics["t"], h.Sends[send].Tombstone = Topic{Compacted: true, DeleteRetention: age}, true
}

// jumpInCompacted reads past a record that the final log still has.
func (h *History) jumpInCompacted() *Poll {
	h.Topics["t"] = Topic{Compacted: true}
	return h.poll(Subscribed, 0, 5)
}

// commits makes one commit after another, of offsets 1, 2 and so on, and then reads.
func (h *History) commits(read int64, outcomes ...Outcome) {
	for i, outcome := range outcomes {
		start := time.Duration(10 * i)
		h.Commits = append(h.Commits, Commit{"g", p0, int64(i + 1), start, start + 5, outcome})
	}
	h.OffsetReads = []OffsetRead{{"g", p0, read, 100, 110}}
}

func (h *History) copies(offset int64, sources ...int64) {
	h.poll(Subscribed, 0, 2, 5)
	h.Groups = []Group{{"g", p0, offset, true}}
	log := Log{Partition: p1, Writable: true}
	for i, source := range sources {
		record := Record{p1, int64(i), int64(200 + i)}
		h.Sends = append(h.Sends, Send{Record: record, Source: at(source).Value, Outcome: OK})
		log.Records = append(log.Records, record)
	}
	h.Logs = append(h.Logs, log)
}

// replicas takes a letter for each offset's key, and a dot for a gap. A capital is another record of that key.
func (h *History) replicas(compacted bool, logs ...string) *ReplicaSet {
	set := ReplicaSet{Partition: p0, Compacted: compacted, HighWatermark: 3}
	for i, log := range logs {
		replica := Replica{Broker: int32(i), EndOffset: int64(len(log))}
		for offset, letter := range log {
			if letter != '.' {
				replica.Entries = append(replica.Entries, Entry{int64(offset), uint64(letter), string(letter | ' '), true, false})
			}
		}
		set.Replicas = append(set.Replicas, replica)
	}
	h.Replicas = []ReplicaSet{set}
	return &h.Replicas[0]
}

func kindsAfter(change func(*History)) (kinds []string) {
	h := sound()
	change(h)
	for _, anomaly := range Check(h) {
		kinds = append(kinds, anomaly.Kind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

func TestCheckFinds(t *testing.T) {
	for _, test := range []struct {
		kind, when string
		change     func(*History)
	}{
		{"phantom", "nobody sent the value", func(h *History) { h.poll(Subscribed, 7) }},
		{"phantom", "it was sent elsewhere", func(h *History) { h.poll(Subscribed, 0).Records[0].Partition = p1 }},
		{"inconsistent-offsets", "an offset has two values", func(h *History) {
			h.Sends = append(h.Sends, Send{Record: Record{p0, 2, 7}, Outcome: OK})
			h.transact(Failed, 3)
		}},
		{"duplicate", "a value has two offsets", func(h *History) { h.poll(Subscribed, 2).Records[0].Offset = 3 }},
		{"lost-write", "an acknowledged write is gone", func(h *History) { h.keep(0, 5) }},
		{"lost-write", "it was read before it went", func(h *History) { h.poll(Assigned, 0, 2, 5); h.keep(0, 5) }},
		{"lost-write", "a committed transaction is gone", func(h *History) { h.transact(OK, 0, 1); h.keep(5) }},
		{"lost-write", "compaction took a key's latest record", func(h *History) { h.Topics["t"] = Topic{Compacted: true}; h.keep(2) }},
		{"lost-write", "retention came early", func(h *History) {
			h.Topics["t"], h.Logs[0].StartOffset = Topic{Retention: time.Hour}, 2
			h.keep(2, 5)
		}},
		{"lost-write", "a topic without retention lost its start", func(h *History) { h.Logs[0].StartOffset = 2; h.keep(2, 5) }},
		{"unseen", "the log ends early", func(h *History) { h.Logs[0].LastStableOffset, h.Logs[0].HighWatermark = 3, 3; h.keep(0, 2) }},
		{"unseen", "the log was not read", func(h *History) { h.Logs = nil }},
		{"lost-read", "an unacknowledged write was read and went", func(h *History) { h.Sends[1].Outcome = Unknown; h.poll(Subscribed, 2); h.keep(0, 5) }},
		{"torn-transaction", "half of one is visible", func(h *History) { h.transact(Unknown, 0, 1); h.keep(0, 5) }},
		{"G1a", "a failed send is read", func(h *History) { h.Sends[1].Outcome = Failed }},
		{"G1a", "an aborted record is read", func(h *History) { h.transact(Failed, 1); h.poll(Shared, 2); h.keep(0, 5) }},
		{"precommitted-read", "a record is read before its commit", func(h *History) { h.transact(OK, 0).Decided = 30; h.poll(Assigned, 0).Transaction = 1 }},
		{"G1c", "two transactions read from each other", func(h *History) {
			h.transact(OK, 0)
			h.transact(OK, 1)
			h.poll(Subscribed, 2).Transaction = 1
			h.poll(Subscribed, 0).Transaction = 2
		}},
		{"int-poll-skip", "a poll jumps", func(h *History) { h.poll(Subscribed, 0, 5) }},
		{"int-poll-skip", "compaction took a key's only record", func(h *History) { h.jumpInCompacted(); h.Sends[1].Key = "other" }},
		{"int-poll-skip", "a tombstone went early", func(h *History) { h.jumpInCompacted(); h.Sends[1].Key = "other"; h.tombstone(1, time.Hour) }},
		{"int-poll-skip", "compaction came before the overwrite", func(h *History) { h.jumpInCompacted(); h.Sends[2].Start = 30 }},
		{"int-poll-skip", "compaction came before the overwrite's commit", func(h *History) {
			h.jumpInCompacted().ReadUncommitted = true
			h.transact(OK, 2).Decided = 30
		}},
		{"int-nonmonotonic-poll", "a poll goes back", func(h *History) { h.poll(Subscribed, 2, 0) }},
		{"poll-skip", "an assigned reader jumps", func(h *History) { h.poll(Assigned, 0); h.poll(Assigned, 5) }},
		{"poll-skip", "an assigned reader misses the start", func(h *History) { h.poll(Assigned, 2) }},
		{"nonmonotonic-poll", "an assigned reader repeats", func(h *History) { h.poll(Assigned, 0, 2); h.poll(Assigned, 2) }},
		{"nonmonotonic-send", "sends land out of order", func(h *History) { slices.Reverse(h.Sends) }},
		{"int-nonmonotonic-send", "they do so in a transaction", func(h *History) { slices.Reverse(h.Sends); h.transact(OK, 0, 1, 2) }},
		{"forgotten-sequence", "a leader refuses the next batch", func(h *History) { h.Sends[2].Outcome, h.Sends[2].OutOfSequence = Unknown, true }},
		{"lost-commit", "an offset goes back", func(h *History) { h.commits(1, OK, OK) }},
		{"lost-commit", "an offset vanishes", func(h *History) { h.commits(-1, OK) }},
		{"phantom-commit", "a refused commit counts", func(h *History) { h.commits(2, OK, Failed) }},
		{"undelivered", "a group passes a record by", func(h *History) { h.poll(Shared, 0, 5); h.Groups = []Group{{"g", p0, 6, false}} }},
		{"not-exactly-once", "a record is copied twice", func(h *History) { h.copies(3, 0, 2, 2) }},
		{"not-exactly-once", "an offset commits without its copy", func(h *History) { h.copies(3, 0) }},
		{"not-exactly-once", "a copy commits without its offset", func(h *History) { h.copies(1, 0, 2) }},
		{"lost-accept", "an accepted record comes again", func(h *History) { h.Accepts = []Accept{{"g", []int64{100}, 5}}; h.poll(Shared, 0) }},
		{"hanging-transaction", "a log never settles", func(h *History) { h.Logs[0].HighWatermark = 9 }},
		{"hanging-transaction", "a coordinator never does", func(h *History) { h.OpenTransactions = []string{"x"} }},
		{"lost-tombstone", "a deleted key is back", func(h *History) { h.tombstone(2, time.Second); h.keep(2) }},
		{"lost-write", "a tombstone goes early", func(h *History) { h.tombstone(2, time.Hour); h.keep() }},
		{"lost-write", "a tombstone takes a later record", func(h *History) { h.tombstone(1, time.Second); h.keep() }},
		{"lost-write", "an aborted tombstone deletes", func(h *History) { h.tombstone(2, time.Second); h.transact(Failed, 2); h.keep() }},
		{"divergent-keys", "one has the value that the other deleted", func(h *History) {
			h.tombstone(2, time.Second)
			h.replicas(true, ".ba", "ab.").Replicas[0].Entries[1].Tombstone = true
		}},
		{"unwritable", "a partition stays down", func(h *History) { h.Logs[0].Writable = false }},
		{"divergent-replicas", "two differ at an offset", func(h *History) { h.replicas(false, "abc", "aBc") }},
		{"divergent-replicas", "compacted ones do", func(h *History) { h.replicas(true, ".ba", "aBa") }},
		{"short-replica", "one ends early", func(h *History) { h.replicas(false, "abc", "ab") }},
		{"broken-replica", "one has a hole", func(h *History) { h.replicas(false, "abc", "a.c") }},
		{"divergent-keys", "one has an older value", func(h *History) { h.replicas(true, ".ab", "a.b") }},
		{"divergent-keys", "one takes a record for aborted", func(h *History) { h.replicas(true, "abc", "abc").Replicas[1].Entries[0].Visible = false }},
	} {
		t.Run(test.kind+" when "+test.when, func(t *testing.T) {
			assert.Equal(t, []string{test.kind}, kindsAfter(test.change))
		})
	}
}

func TestCheckTolerates(t *testing.T) {
	for name, change := range map[string]func(*History){
		"gaps between offsets":                 func(h *History) { h.poll(Assigned, 0, 2); h.poll(Assigned, 5) },
		"an unknown write that landed":         func(h *History) { h.Sends[1].Outcome, h.Sends[1].Offset = Unknown, -1 },
		"an unknown write that did not":        func(h *History) { h.Sends[1].Outcome = Unknown; h.keep(0, 5) },
		"an unknown transaction that landed":   func(h *History) { h.transact(Unknown, 0, 1) },
		"an unknown transaction that did not":  func(h *History) { h.transact(Unknown, 0, 1); h.keep(5) },
		"aborted records for read_uncommitted": func(h *History) { h.transact(Failed, 1); h.poll(Assigned, 0, 2).ReadUncommitted = true; h.keep(0, 5) },
		"interleaved transactions":             func(h *History) { h.transact(OK, 0, 2); h.transact(OK, 1); h.Sends[1].Producer = "q" },
		"a cycle with a write-write edge": func(h *History) {
			h.transact(OK, 0, 2)
			h.transact(OK, 1)
			h.poll(Subscribed, 2).Transaction = 1
		},
		"a subscriber that jumps and goes back":   func(h *History) { h.poll(Subscribed, 0); h.poll(Subscribed, 5); h.poll(Subscribed, 2) },
		"a share group's order and redelivery":    func(h *History) { h.Accepts = []Accept{{"g", []int64{100}, 15}}; h.poll(Shared, 5, 0, 0) },
		"compaction":                              func(h *History) { h.Topics["t"] = Topic{Compacted: true}; h.poll(Assigned, 0, 5); h.keep(5) },
		"compaction on the replica that was read": func(h *History) { h.jumpInCompacted() },
		"an old tombstone gone from that replica": func(h *History) { h.jumpInCompacted(); h.Sends[1].Key = "other"; h.tombstone(1, 10) },
		"retention": func(h *History) {
			h.Topics["t"], h.Logs[0].StartOffset = Topic{Retention: time.Second}, 2
			h.keep(2, 5)
		},
		"an old tombstone that is gone with its key": func(h *History) { h.tombstone(2, time.Second); h.keep() },
		"a tombstone that only one replica still has": func(h *History) {
			h.tombstone(2, time.Second)
			h.replicas(true, ".ba", ".b.").Replicas[0].Entries[1].Tombstone = true
		},

		"no commit yet":                      func(h *History) { h.commits(-1, Unknown) },
		"the latest commit":                  func(h *History) { h.commits(2, OK, OK, Unknown) },
		"an unknown commit that lands late":  func(h *History) { h.commits(1, Unknown, OK) },
		"concurrent commits in either order": func(h *History) { h.commits(1, OK, OK); h.Commits[0].End = 12 },
		"copies up to the committed offset":  func(h *History) { h.copies(3, 0, 2) },
		"replicas that start apart":          func(h *History) { h.replicas(false, "abc", ".bc").Replicas[1].StartOffset = 1 },
		"replicas compacted apart":           func(h *History) { h.replicas(true, "aba", ".ba") },
		"writes past the high watermark":     func(h *History) { h.replicas(true, "abc", "abcb", "abcd") },
	} {
		t.Run(name, func(t *testing.T) { assert.Empty(t, kindsAfter(change)) })
	}
}

func TestReportCountsEachKindAndShowsAFew(t *testing.T) {
	anomalies := append(slices.Repeat([]Anomaly{{"duplicate", "x"}}, 7), Anomaly{"G1a", "y"})
	assert.Equal(t, "duplicate (7):\n  x\n  x\n  x\n  x\n  x\nG1a (1):\n  y\n", Report(anomalies))
}
