package web

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// txnOutcome is what has become of a record's transaction. It is empty for a record that is in none.
type txnOutcome string

const (
	outcomeCommitted txnOutcome = "committed"
	outcomeAborted   txnOutcome = "aborted"
	outcomeOpen      txnOutcome = "open"
)

func (o txnOutcome) uncommitted() bool { return o == outcomeAborted || o == outcomeOpen }

// markerSearchBytes bounds the search for a marker above the last stable offset, where
// no index has it. A transaction whose marker is further away counts as open, and
// read_committed consumers indeed still wait for it.
const markerSearchBytes = 8 << 20

// outcomes holds the outcome of each transactional batch by its base offset.
type outcomes map[int64]txnOutcome

// markerIn returns the outcome that a batch gives its producer's transaction, if it is a marker.
func markerIn(batch protocol.Batch) (txnOutcome, bool) {
	marker, ok, _ := batch.Marker() // a marker that cannot be read ends nothing
	if marker.Commit {
		return outcomeCommitted, ok
	}
	return outcomeAborted, ok
}

// outcomesOf finds the outcomes of the batches that begin below an offset.
func (r *reading) outcomesOf(f fetched, below int64) (outcomes, error) {
	found := outcomes{}
	// unended holds each producer's batches since its last marker, which are all of one transaction.
	unended := map[int64][]protocol.Batch{}
	end := func(producer int64, result txnOutcome) {
		for _, batch := range unended[producer] {
			found[batch.BaseOffset()] = result
		}
		delete(unended, producer)
	}
	scan := func(batches []protocol.Batch) {
		for _, batch := range batches {
			if result, ok := markerIn(batch); ok {
				end(batch.ProducerID(), result)
			} else if batch.IsTransactional() && !batch.IsControl() && batch.BaseOffset() < below {
				unended[batch.ProducerID()] = append(unended[batch.ProducerID()], batch)
			}
		}
	}
	scan(f.batches)

	for producer, batches := range unended {
		if batches[0].BaseOffset() < f.lastStable {
			result, err := r.stableOutcome(f.partition, batches[0])
			if err != nil {
				return nil, err
			}
			end(producer, result)
		}
	}
	below = min(below, f.end)
	for searched := 0; len(unended) > 0 && f.end < f.highWatermark && searched < markerSearchBytes; searched += f.bytes {
		var err error
		if f, err = r.fetchAt(f.partition, f.end, fetchOptions{}); err != nil {
			return nil, err
		}
		scan(f.batches)
	}
	for producer := range unended {
		end(producer, outcomeOpen)
	}
	return found, nil
}

// stableOutcome asks the leader about a transaction that began below the last stable offset.
func (r *reading) stableOutcome(partition int32, batch protocol.Batch) (txnOutcome, error) {
	f, err := r.fetchAt(partition, batch.LastOffset(), fetchOptions{oneCommittedBatch: true})
	switch {
	case err != nil:
		return "", err
	case len(f.batches) == 0:
		return outcomeOpen, nil
	case slices.ContainsFunc(f.aborted, func(aborted kmsg.FetchResponseTopicPartitionAbortedTransaction) bool {
		return aborted.ProducerID == batch.ProducerID() && aborted.FirstOffset <= batch.LastOffset()
	}):
		return outcomeAborted, nil
	}
	return outcomeCommitted, nil
}
