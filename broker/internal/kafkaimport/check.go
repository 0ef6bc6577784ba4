package kafkaimport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/newdir"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// checkPartitions has storage read the copies, which checks every batch, builds
// the indexes and syncs. It then gives each log the bounds that it had in Kafka.
func (j *job) checkPartitions(ctx context.Context) (err error) {
	store, err := newdir.OpenStore(j.DataDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()

	var doneBytes int64
	for _, p := range j.partitions {
		if p.isBlank() {
			continue
		}
		j.tell("checking", p, doneBytes)
		if err := context.Cause(ctx); err != nil {
			return err
		}
		log, err := j.openCopy(ctx, store, p)
		if err != nil {
			return err
		}
		for _, producer := range log.Producers() {
			j.producerIDs.Note(producer.ID)
		}
		doneBytes += p.sizeBytes
	}
	return j.noteTransactionalProducers(ctx)
}

func (j *job) openCopy(ctx context.Context, store *storage.Store, p *partition) (*storage.Log, error) {
	settings := j.topicSettings(p.Topic)
	log, err := store.Log(p.ID, storage.Config{IndexIntervalBytes: setting.TopicIndexIntervalBytes.Get(settings)})
	if err != nil {
		// The copy is about to go, and the fault is the original's.
		copyDir, _ := filepath.Abs(j.dirOfCopy(p))
		return nil, errors.New(strings.ReplaceAll(err.Error(), copyDir, p.dir))
	}
	end := log.Offsets().End
	keptBytes, _ := log.Usage()
	if end < p.syncedOffset {
		return nil, fmt.Errorf("%s is damaged: its sound batches end at offset %d, but Kafka had synced it up to %d", p.dir, end, p.syncedOffset)
	}
	if keptBytes < p.sizeBytes {
		j.leave("the last %d bytes of %s, from offset %d: a write that Kafka did not finish", p.sizeBytes-keptBytes, p, end)
	}
	p.leaderEpoch = max(p.leaderEpoch, log.LatestEpoch())
	if p.startOffset > end {
		return log, log.Reset(p.startOffset)
	}
	// With one replica, all that is written is committed.
	log.SetHighWatermark(end)
	j.warnOfRetention(ctx, p)
	return log, log.AdvanceStart(p.startOffset)
}

// warnOfRetention speaks up for old records that only server.properties can have kept.
func (j *job) warnOfRetention(ctx context.Context, p *partition) {
	settings := j.topicSettings(p.Topic)
	retentionMs := setting.TopicRetentionMs.Get(settings)
	_, chosen := j.kafka.settings[resource{kmsg.ConfigResourceTypeTopic, p.Topic}]["retention.ms"]
	if chosen || p.sizeBytes == 0 {
		return
	}
	oldestMs := time.Now().UnixMilli()
	// The first batch says enough, and storage has judged whether it is sound.
	_ = readFile(ctx, p.segments[0], func(first protocol.Batch) error {
		oldestMs = first.MaxTimestamp()
		return io.EOF
	})
	if newdir.Expired(p.Topic, settings, time.Now().UnixMilli()-oldestMs) {
		j.warn("%s has records older than the default retention of %d ms, which a broker deletes unless it is given Kafka's log.retention.* and log.cleanup.policy", p, retentionMs)
	}
}
