package restore

import (
	"context"
	"math"
	"time"

	"github.com/klamm/klamm/broker/internal/newdir"
	"github.com/klamm/klamm/internal/backup/archive"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// writeBytes is about how much goes into a log at a time.
const writeBytes = 1 << 20

func logID(topic archive.Topic, index int32) storage.ID {
	return storage.ID{TopicPartition: protocol.TopicPartition{Topic: topic.Name, Partition: index}, TopicID: topic.ID}
}

func (j *job) openLog(store *storage.Store, id storage.ID) (*storage.Log, error) {
	settings := j.defaults.Topic(j.topicSettings[id.Topic])
	return store.Log(id, storage.Config{
		SegmentBytes: int64(setting.TopicSegmentBytes.Get(settings)), SegmentMs: setting.TopicSegmentMs.Get(settings),
		SegmentIndexBytes: setting.TopicSegmentIndexBytes.Get(settings), IndexIntervalBytes: setting.TopicIndexIntervalBytes.Get(settings),
	})
}

func (j *job) restoreLog(ctx context.Context, store *storage.Store, topic archive.Topic, index int32) (newdir.Partition, error) {
	saved := &topic.Partitions[index]
	made := newdir.Partition{ID: logID(topic, index), LeaderEpoch: saved.LeaderEpoch + leaderEpochGap}
	if saved.EndOffset == 0 {
		return made, context.Cause(ctx) // it has never had a record, and needs no files
	}
	log, err := j.openLog(store, made.ID)
	if err == nil && saved.StartOffset > 0 {
		err = log.Reset(saved.StartOffset)
	}
	if err == nil {
		err = j.copyBatches(ctx, log, made.TopicPartition, saved)
	}
	if err != nil {
		return made, err
	}
	made.LeaderEpoch = max(made.LeaderEpoch, log.LatestEpoch())
	if err := seal(log, saved.EndOffset, made.LeaderEpoch); err != nil {
		return made, err
	}
	log.ForgetProducers()
	// With one replica, all that is written is committed.
	log.SetHighWatermark(log.Offsets().End)
	return made, log.AdvanceStart(saved.StartOffset)
}

func (j *job) copyBatches(ctx context.Context, log *storage.Log, name protocol.TopicPartition, saved *archive.Partition) error {
	var pending []byte
	flush := func() error {
		appended, err := log.Replicate(pending, math.MaxInt32)
		pending = pending[:0]
		log.SetHighWatermark(appended.EndOffset) // or the log remembers every transaction
		// The old cluster had long forgotten most of these, and they would fill the broker's room for producers.
		log.ForgetProducers()
		if j.Progress != nil {
			j.Progress(j.progress)
		}
		return err
	}
	first := true
	err := j.backup.EachBatch(ctx, name, saved, func(batch protocol.Batch) error {
		j.progress.DoneBytes += int64(len(batch))
		if batch.LastOffset() < saved.StartOffset {
			return nil
		}
		j.producerIDs.Note(batch.ProducerID())
		if first {
			first = false
			j.noteAge(name.Topic, batch)
		}
		if pending = append(pending, batch...); len(pending) >= writeBytes {
			return flush()
		}
		return nil
	})
	if err != nil {
		return err
	}
	return flush()
}

func (j *job) noteAge(topic string, oldest protocol.Batch) {
	noted := len(j.expired) > 0 && j.expired[len(j.expired)-1] == topic
	if ms := oldest.MaxTimestamp(); !noted && ms >= 0 && newdir.Expired(topic, j.defaults.Topic(j.topicSettings[topic]), time.Now().UnixMilli()-ms) {
		j.expired = append(j.expired, topic)
	}
}

// seal has a log reach the offset of the cut, and aborts the transactions that were open there.
func seal(log *storage.Log, endOffset int64, leaderEpoch int32) error {
	var batches []byte
	if log.Offsets().End < endOffset {
		// Compaction had emptied the last offsets, and they must not be used again.
		var builder protocol.Builder
		builder.Add(protocol.Record{Timestamp: time.Now().UnixMilli()})
		empty, err := builder.Finish().Retain(func(*protocol.Record) bool { return false }, -1)
		if err != nil {
			return err
		}
		empty.Place(endOffset-1, leaderEpoch)
		batches = empty
	}
	for i, open := range log.OpenTransactions() {
		abort := open.AbortMarker(0)
		abort.Place(endOffset+int64(i), leaderEpoch)
		batches = append(batches, abort...)
	}
	_, err := log.Replicate(batches, leaderEpoch)
	return err
}
