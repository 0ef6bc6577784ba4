package reference

import (
	"encoding/binary"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

type acquiredRun = kmsg.ShareFetchResponseTopicPartitionAcquiredRecord

// evenOutShareFetch takes out the batches in which no record was acquired, and joins
// adjacent runs with one delivery count. That is the difference share-batches.
func evenOutShareFetch(response *kmsg.ShareFetchResponse) {
	for _, topic := range response.Topics {
		for i := range topic.Partitions {
			partition := &topic.Partitions[i]
			if len(partition.AcquiredRecords) == 0 {
				continue
			}
			partition.Records = slices.Concat(slices.DeleteFunc(wholeBatches(partition.Records), func(batch []byte) bool {
				first := int64(binary.BigEndian.Uint64(batch))
				last := first + int64(binary.BigEndian.Uint32(batch[lastOffsetDeltaEnd-4:]))
				return !slices.ContainsFunc(partition.AcquiredRecords, func(run acquiredRun) bool {
					return run.FirstOffset <= last && first <= run.LastOffset
				})
			})...)
			partition.AcquiredRecords = joinRuns(partition.AcquiredRecords)
		}
	}
}

func joinRuns(runs []acquiredRun) []acquiredRun {
	joined := runs[:1]
	for _, run := range runs[1:] {
		if last := &joined[len(joined)-1]; last.LastOffset+1 == run.FirstOffset && last.DeliveryCount == run.DeliveryCount {
			last.LastOffset = run.LastOffset
		} else {
			joined = append(joined, run)
		}
	}
	return joined
}
