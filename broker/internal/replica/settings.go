package replica

import (
	"slices"
	"strings"
	"time"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/replica/rules"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// topicSettings are a topic's settings in the forms that the hot paths use.
// They are never modified, and compare with ==.
type topicSettings struct {
	log    storage.Config
	policy protocol.Policy
	limits rules.Limits
	// defaultMinISR says that min.insync.replicas is not set, and so depends on the partition.
	defaultMinISR bool

	throttledLeaders, throttledFollowers throttledReplicas
}

// codecs maps compression.type to a codec. Its other value, producer, keeps
// whatever the producer chose.
var codecs = map[string]protocol.Codec{
	"uncompressed": protocol.Uncompressed,
	"gzip":         protocol.Gzip,
	"snappy":       protocol.Snappy,
	"lz4":          protocol.LZ4,
	"zstd":         protocol.Zstd,
}

func readTopicSettings(broker *config.Settings, overrides map[string]string) *topicSettings {
	topic := broker.Topic(overrides)
	cleanup := topic.List("cleanup.policy")
	compact := slices.Contains(cleanup, "compact")
	codec, recompress := codecs[topic.String("compression.type")]
	return &topicSettings{
		log: storage.Config{
			SegmentBytes:           topic.Int64("segment.bytes"),
			SegmentMs:              topic.Int64("segment.ms"),
			SegmentJitterMs:        topic.Int64("segment.jitter.ms"),
			SegmentIndexBytes:      topic.Int("segment.index.bytes"),
			IndexIntervalBytes:     topic.Int("index.interval.bytes"),
			FlushMessages:          topic.Int64("flush.messages"),
			FlushMs:                topic.Int64("flush.ms"),
			Delete:                 slices.Contains(cleanup, "delete"),
			Compact:                compact,
			RetentionMs:            topic.Int64("retention.ms"),
			RetentionBytes:         topic.Int64("retention.bytes"),
			FileDeleteDelayMs:      topic.Int64("file.delete.delay.ms"),
			DeleteRetentionMs:      topic.Int64("delete.retention.ms"),
			MinCompactionLagMs:     topic.Int64("min.compaction.lag.ms"),
			MaxCompactionLagMs:     topic.Int64("max.compaction.lag.ms"),
			MinCleanableDirtyRatio: topic.Float("min.cleanable.dirty.ratio"),
		},
		policy: protocol.Policy{
			MaxBatchBytes:              topic.Int("max.message.bytes"),
			MaxDecompressedRecordBytes: topic.Int("max.decompressed.message.bytes"),
			RequireKeys:                compact,
			LogAppendTime:              topic.String("message.timestamp.type") == "LogAppendTime",
			MaxPastMs:                  topic.Int64("message.timestamp.before.max.ms"),
			MaxFutureMs:                topic.Int64("message.timestamp.after.max.ms"),
			Recompress:                 recompress,
			Codec:                      codec,
			Levels: [...]int{
				protocol.Gzip: topic.Int("compression.gzip.level"),
				protocol.LZ4:  topic.Int("compression.lz4.level"),
				protocol.Zstd: topic.Int("compression.zstd.level"),
			},
		},
		limits: rules.Limits{
			MinISR: topic.Int("min.insync.replicas"),
			MaxLag: broker.Duration("replica.lag.time.max.ms"),
		},
		defaultMinISR:      !topic.IsSet("min.insync.replicas"),
		throttledLeaders:   throttledReplicas(strings.Join(topic.List("leader.replication.throttled.replicas"), ",")),
		throttledFollowers: throttledReplicas(strings.Join(topic.List("follower.replication.throttled.replicas"), ",")),
	}
}

// forPartition returns the settings with the min.insync.replicas that the
// controller applies to a partition in this state.
func (s *topicSettings) forPartition(state *metadata.Partition) *topicSettings {
	if !s.defaultMinISR || s.limits.MinISR == state.DefaultMinISR() {
		return s
	}
	own := *s
	own.limits.MinISR = state.DefaultMinISR()
	return &own
}

// configure takes in the broker's settings that can change while it runs.
func (s *Set) configure() {
	settings, now := s.options.Settings(), time.Now()
	s.sending.setRate(settings.Int64("leader.replication.throttled.rate"), now)
	s.copying.setRate(settings.Int64("follower.replication.throttled.rate"), now)
	s.store.Reconfigure(s.storeOptions())
	if lanes := settings.Int("num.replica.fetchers"); lanes != s.lanes {
		s.lanes = lanes
		for _, partition := range s.Partitions() {
			s.follow(partition)
		}
	}
}

func (s *Set) storeOptions() storage.Options {
	options, settings := s.options, s.options.Settings()
	return storage.Options{
		Dirs:                   options.Dirs,
		Logger:                 options.Logger,
		NoSync:                 options.NoSync,
		FS:                     options.FS,
		OnOffline:              s.logFailed,
		DisableCleaner:         !settings.Bool("log.cleaner.enable"),
		RetentionCheckInterval: settings.Duration("log.retention.check.interval.ms"),
		InitialTaskDelay:       settings.Duration("log.initial.task.delay.ms"),
		CleanerBackoff:         settings.Duration("log.cleaner.backoff.ms"),
		CleanerBufferBytes:     settings.Int64("log.cleaner.dedupe.buffer.size"),
		CleanerBytesPerSecond:  settings.Float("log.cleaner.io.max.bytes.per.second"),
		CheckpointInterval:     settings.Duration("log.flush.offset.checkpoint.interval.ms"),
		CordonedDirs:           settings.List("cordoned.log.dirs"),
		ProducerExpiration:     settings.Duration("producer.id.expiration.ms"),
		ProducerCheckInterval:  settings.Duration("producer.id.expiration.check.interval.ms"),
	}
}
