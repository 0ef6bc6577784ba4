package replica

import (
	"slices"
	"strings"
	"time"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/registry/validation"
	"github.com/klamm/klamm/broker/internal/replica/rules"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// topicSettings are a topic's settings in the forms that the hot paths use.
// They are never modified, and compare with ==.
type topicSettings struct {
	log     storage.Config
	policy  protocol.Policy
	limits  rules.Limits
	schemas validation.Rules
	// defaultMinISR says that min.insync.replicas is not set, and so depends on the partition.
	defaultMinISR bool
	mirroring     mirroring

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
	cleanup := setting.TopicCleanupPolicy.Get(topic)
	compact := slices.Contains(cleanup, "compact")
	codec, recompress := codecs[setting.TopicCompressionType.Get(topic)]
	return &topicSettings{
		log: storage.Config{
			SegmentBytes:           int64(setting.TopicSegmentBytes.Get(topic)),
			SegmentMs:              setting.TopicSegmentMs.Get(topic),
			SegmentJitterMs:        setting.TopicSegmentJitterMs.Get(topic),
			SegmentIndexBytes:      setting.TopicSegmentIndexBytes.Get(topic),
			IndexIntervalBytes:     setting.TopicIndexIntervalBytes.Get(topic),
			FlushMessages:          setting.TopicFlushMessages.Get(topic),
			FlushMs:                setting.TopicFlushMs.Get(topic),
			Delete:                 slices.Contains(cleanup, "delete"),
			Compact:                compact,
			RetentionMs:            setting.TopicRetentionMs.Get(topic),
			RetentionBytes:         setting.TopicRetentionBytes.Get(topic),
			FileDeleteDelayMs:      setting.TopicFileDeleteDelayMs.Get(topic),
			DeleteRetentionMs:      setting.TopicDeleteRetentionMs.Get(topic),
			MinCompactionLagMs:     setting.TopicMinCompactionLagMs.Get(topic),
			MaxCompactionLagMs:     setting.TopicMaxCompactionLagMs.Get(topic),
			MinCleanableDirtyRatio: setting.TopicMinCleanableDirtyRatio.Get(topic),
		},
		policy: protocol.Policy{
			MaxBatchBytes:              setting.TopicMaxMessageBytes.Get(topic),
			MaxDecompressedRecordBytes: setting.TopicMaxDecompressedMessageBytes.Get(topic),
			RequireKeys:                compact,
			LogAppendTime:              setting.TopicMessageTimestampType.Get(topic) == "LogAppendTime",
			MaxPastMs:                  setting.TopicMessageTimestampBeforeMaxMs.Get(topic),
			MaxFutureMs:                setting.TopicMessageTimestampAfterMaxMs.Get(topic),
			Recompress:                 recompress,
			Codec:                      codec,
			Levels: [...]int{
				protocol.Gzip: setting.TopicCompressionGzipLevel.Get(topic),
				protocol.LZ4:  setting.TopicCompressionLZ4Level.Get(topic),
				protocol.Zstd: setting.TopicCompressionZstdLevel.Get(topic),
			},
		},
		limits: rules.Limits{
			MinISR: setting.TopicMinInSyncReplicas.Get(topic),
			MaxLag: setting.ReplicaLagTimeMaxMs.Get(broker),
		},
		schemas:            validation.ReadRules(topic),
		defaultMinISR:      !setting.TopicMinInSyncReplicas.IsSet(topic),
		throttledLeaders:   throttledReplicas(strings.Join(setting.TopicLeaderReplicationThrottledReplicas.Get(topic), ",")),
		throttledFollowers: throttledReplicas(strings.Join(setting.TopicFollowerReplicationThrottledReplicas.Get(topic), ",")),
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
	s.sending.setRate(setting.LeaderReplicationThrottledRate.Get(settings), now)
	s.copying.setRate(setting.FollowerReplicationThrottledRate.Get(settings), now)
	s.store.Reconfigure(s.storeOptions())
	s.resizeFetchers()
}

func (s *Set) storeOptions() storage.Options {
	options, settings := s.options, s.options.Settings()
	return storage.Options{
		Dirs:                   options.Dirs,
		Logger:                 options.Logger,
		NoSync:                 options.NoSync,
		FS:                     options.FS,
		OnOffline:              s.logFailed,
		DisableCleaner:         !setting.LogCleanerEnable.Get(settings) || setting.LogCleanerThreads.Get(settings) == 0,
		CleanerThreads:         setting.LogCleanerThreads.Get(settings),
		RetentionCheckInterval: setting.LogRetentionCheckIntervalMs.Get(settings),
		InitialTaskDelay:       setting.LogInitialTaskDelayMs.Get(settings),
		CleanerBackoff:         setting.LogCleanerBackoffMs.Get(settings),
		CleanerBufferBytes:     setting.LogCleanerDedupeBufferSize.Get(settings),
		CleanerBytesPerSecond:  setting.LogCleanerIOMaxBytesPerSecond.Get(settings),
		CheckpointInterval:     setting.LogFlushOffsetCheckpointIntervalMs.Get(settings),
		CordonedDirs:           setting.CordonedLogDirs.Get(settings),
		ProducerBytes:          setting.KlammMaxProducerBytes.Get(settings),
		ProducerExpiration:     setting.ProducerIDExpirationMs.Get(settings),
		ProducerCheckInterval:  setting.ProducerIDExpirationCheckIntervalMs.Get(settings),
	}
}
