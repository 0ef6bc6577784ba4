package txn

import (
	"slices"

	"github.com/klamm/klamm/protocol"
)

// Disks is for a broker whose logs can lose committed records in a power cut,
// each its own tail.
//
// A KIP-890 transaction needs no sync even then: its epoch names it, so the logs
// can be reconciled afterwards. These records are synced before anything follows
// from them, because nothing could make up for their loss:
//
//   - An epoch for a new instance, or one that fences: a zombie would come back.
//   - The Ongoing and Prepare records and the markers of the older flow, whose
//     transactions share an epoch and cannot be told apart.
//   - The Prepare record and the markers of a transaction in a topic that syncs
//     by its own settings, which would otherwise be torn though no record is lost.
type Disks interface {
	// Volatile reports whether a record can commit before it is on disk.
	Volatile() bool
	// Flushes reports whether a topic sets flush.messages or flush.ms.
	Flushes(topic string) bool
	// Sync returns once all that a partition of __transaction_state holds is on disk.
	Sync(partition int32) error
}

// mustSync reports whether a decision must be on disk before its markers are
// written, and they before its Complete record.
func (s *State) mustSync(t *transaction) bool {
	if !s.disks.Volatile() {
		return false
	}
	checked := ""
	return t.clientVersion < epochBumpVersion || !t.endedByProducer || slices.ContainsFunc(t.partitions, func(partition protocol.TopicPartition) bool {
		repeated := partition.Topic == checked
		checked = partition.Topic
		return !repeated && s.disks.Flushes(partition.Topic)
	})
}
