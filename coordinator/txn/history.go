package txn

import (
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// history is what the log says of one producer id's completed transactions. It
// gives the outcome to a partition that has lost a marker.
type history struct {
	producerID int64
	// committed has a bit for each epoch whose KIP-890 transaction committed.
	committed []uint64
	// partitions holds each one that those transactions named.
	partitions map[protocol.TopicPartition]decisions
	// unlistedFrom is the first epoch whose transaction may have written to
	// partitions that the log does not name, because it lost the record of them.
	unlistedFrom int16
}

// decisions are the latest that concerned one partition.
type decisions struct {
	// markerEpoch is that of the last one.
	markerEpoch int16
	// committedMs is when the older flow last committed, and abortedMs when
	// either flow last aborted. They are 0 for never.
	committedMs, abortedMs int64
}

func newHistory(producerID int64) history {
	return history{producerID: producerID, unlistedFrom: math.MaxInt16}
}

// add takes in a Complete record, given the record before it.
func (h *history) add(previous, complete *snapshot) {
	commit, v2 := complete.status == kmsg.TransactionStateCompleteCommit, complete.clientVersion >= epochBumpVersion
	if !previous.preparing() {
		// Compaction has taken the Prepare record, and the partitions with it.
		if commit && v2 && complete.ID == h.producerID && complete.Epoch > 0 {
			h.markCommitted(complete.Epoch - 1)
			h.unlistedFrom = min(h.unlistedFrom, complete.Epoch-1)
		}
		return
	}
	if commit && v2 && previous.Epoch > 0 {
		h.markCommitted(previous.Epoch - 1)
		if previous.unlisted {
			h.unlistedFrom = min(h.unlistedFrom, previous.Epoch-1)
		}
	}
	if h.partitions == nil {
		h.partitions = make(map[protocol.TopicPartition]decisions, len(previous.partitions))
	}
	for _, partition := range previous.partitions {
		latest := h.partitions[partition]
		if latest.markerEpoch = previous.Epoch; !commit {
			latest.abortedMs = previous.updatedMs
		} else if !v2 {
			latest.committedMs = previous.updatedMs
		}
		h.partitions[partition] = latest
	}
}

func (h *history) markCommitted(epoch int16) {
	for len(h.committed) <= int(epoch/64) {
		h.committed = append(h.committed, 0)
	}
	h.committed[epoch/64] |= 1 << (epoch % 64)
}

// commitEpoch reports whether a transaction committed, and if so with which
// epoch in its markers.
func (h *history) commitEpoch(open *Open) (epoch int16, committed bool) {
	latest, named := h.partitions[open.Partition]
	if epoch = open.Producer.Epoch; epoch >= 0 && int(epoch/64) < len(h.committed) && h.committed[epoch/64]&(1<<(epoch%64)) != 0 {
		// Kafka gives out again the epochs that its log has lost, and Klamm once did. So
		// a commit that never named the partition may be that of another transaction.
		return epoch + 1, epoch >= h.unlistedFrom || named && latest.markerEpoch > epoch
	}
	// In the older flow only time tells transactions apart. This one is the first to
	// have been decided since its partition's last marker, so it committed if all did.
	return epoch, named && latest.markerEpoch == epoch && latest.abortedMs <= open.AfterMs && open.AfterMs < latest.committedMs
}

// maxFormerIDs is how many earlier producer ids a transactional id answers for.
// One is too few: each restart can bring a new one, before a partition has asked
// about a transaction of the last.
const maxFormerIDs = 32

// historyOf returns the history of a producer id that the transactional id answers for.
func (t *transaction) historyOf(producerID int64) *history {
	if at := slices.IndexFunc(t.former, func(h history) bool { return h.producerID == producerID }); at >= 0 {
		return &t.former[at]
	}
	return &t.history
}

// remember keeps an id's history in step with a record that is about to be applied.
func (s *State) remember(t *transaction, next *snapshot) {
	if next.complete() {
		t.history.add(&t.snapshot, next)
	}
	if next.ID != t.history.producerID {
		if t.former = append(t.former, t.history); len(t.former) > maxFormerIDs {
			delete(s.producers, t.former[0].producerID)
			t.former = slices.Delete(t.former, 0, 1)
		}
		t.history = newHistory(next.ID)
	}
	s.producers[next.ID] = t
}
