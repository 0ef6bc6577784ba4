// Package history holds what clients saw of a cluster under faults, and decides
// whether a correct cluster could have shown it.
//
// It is pure: package workload records a [History], and [Check] returns its
// anomalies. Every record that is sent has a value of its own, so each read names
// the write that it came from. The anomalies take their names from Jepsen's queue
// workload where that has one.
package history

import (
	"fmt"
	"time"

	"github.com/klamm/klamm/protocol"
)

// Partition names a partition.
type Partition = protocol.TopicPartition

// Outcome is how an operation ended.
type Outcome string

// An operation that is Unknown may take effect at any later time, or never.
const (
	OK      Outcome = "ok"
	Failed  Outcome = "failed"
	Unknown Outcome = "unknown"
)

// History is one run. Its times count from the run's start, on one clock.
type History struct {
	Topics map[string]Topic
	// Sends are in the order in which they were begun, and so are each reader's Polls.
	Sends        []Send
	Transactions []Transaction
	Polls        []Poll
	Commits      []Commit
	OffsetReads  []OffsetRead
	Accepts      []Accept
	Registry     Registry

	// The rest is found once every fault is healed.
	Logs     []Log
	Groups   []Group
	Replicas []ReplicaSet
	// OpenTransactions are the transactional ids whose transaction never ended.
	OpenTransactions []string
}

// Topic says which records a topic may drop. With no field set it keeps all.
type Topic struct {
	Compacted bool
	Retention time.Duration
	// DeleteRetention, unless it is 0, is the age from which a tombstone may go.
	DeleteRetention time.Duration
}

// Record is a record as a reader got it.
type Record struct {
	Partition     Partition
	Offset, Value int64
}

// Send is one record written with acks=all. Its Offset is known if it is OK.
type Send struct {
	Record
	// Producer names one client, from its start to its end.
	Producer, Key string
	// Tombstone says that the record deletes its key. Its Value travels in a header.
	Tombstone bool `json:",omitempty"`
	// Transaction is 0 outside one. Source is the value that this is a copy of, or 0.
	Transaction int   `json:",omitempty"`
	Source      int64 `json:",omitempty"`
	Start, End  time.Duration
	Outcome     Outcome
	Error       string `json:",omitempty"`
	// OutOfSequence says that the leader did not know the producer's last acknowledged batch.
	OutOfSequence bool `json:",omitempty"`
}

// Transaction is Failed unless its producer asked to commit it, at Decided.
type Transaction struct {
	ID      int
	Decided time.Duration
	Outcome Outcome
	Error   string `json:",omitempty"`
}

// Mode is how a reader comes by its partitions.
type Mode string

// An Assigned reader keeps its partitions, and reads each from the start.
const (
	Assigned   Mode = "assigned"
	Subscribed Mode = "subscribed"
	Shared     Mode = "shared"
)

// Poll is what one call gave a reader.
type Poll struct {
	// Reader names one client, from its start to its end.
	Reader          string
	Mode            Mode
	Group           string `json:",omitempty"`
	ReadUncommitted bool   `json:",omitempty"`
	Transaction     int    `json:",omitempty"`
	// Clients fetch ahead of their polls, so Start is when the reader started.
	Start, End time.Duration
	Records    []Record
}

// Commit is one request to commit an offset. It is never sent twice.
type Commit struct {
	Group      string
	Partition  Partition
	Offset     int64
	Start, End time.Duration
	Outcome    Outcome
}

// OffsetRead is a committed offset, or -1, from a broker that is known to have
// been the coordinator. One that is deposed and has yet to hear of it may be stale.
type OffsetRead struct {
	Group      string
	Partition  Partition
	Offset     int64
	Start, End time.Duration
}

// Accept is a share group's acknowledgement of some values, confirmed At a time.
type Accept struct {
	Group  string
	Values []int64
	At     time.Duration
}

// Log is a partition as a read_committed reader finds it in the end.
type Log struct {
	Partition                                    Partition
	StartOffset, LastStableOffset, HighWatermark int64
	Records                                      []Record
	ReadAt                                       time.Duration
	// Writable says that it acknowledged a write after the last fault.
	Writable bool
}

// Group says how far a group has come in a partition in the end: it claims to be
// done with every record below Offset.
type Group struct {
	Name      string
	Partition Partition
	Offset    int64
	// Copies says that it writes a copy of each record in the transaction that commits its offset.
	Copies bool
}

// Summary counts what was acknowledged.
func (h *History) Summary() string {
	var writes, tombstones, commits, reads, accepts int
	for _, send := range h.Sends {
		if send.Outcome == OK {
			writes++
		}
		if send.Outcome == OK && send.Tombstone {
			tombstones++
		}
	}
	transactions := map[Outcome]int{}
	for _, transaction := range h.Transactions {
		transactions[transaction.Outcome]++
	}
	for _, commit := range h.Commits {
		if commit.Outcome == OK {
			commits++
		}
	}
	for _, poll := range h.Polls {
		reads += len(poll.Records)
	}
	for _, accept := range h.Accepts {
		accepts += len(accept.Values)
	}
	return fmt.Sprintf("%d acknowledged writes (%d tombstones), %d transactions committed (%d aborted, %d unknown), %d offset commits, %d share accepts, %d reads, "+
		"%d schemas registered, %d deleted, %d registry reads",
		writes, tombstones, transactions[OK], transactions[Failed], transactions[Unknown], commits, accepts, reads,
		answered(h.Registry.Registrations), answered(h.Registry.Deletions), len(h.Registry.Listings)+len(h.Registry.Lookups))
}
