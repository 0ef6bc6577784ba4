package storage

import (
	"cmp"
	"math"
	"time"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/recovery"
)

// Options configure a [Store]. Except for InitialTaskDelay, a duration or a size
// that is zero takes Kafka's default.
type Options struct {
	Dirs   []string
	Logger zerolog.Logger
	// NoSync skips every fsync, for data that ends with the process.
	NoSync bool
	// OnOffline is told, once and with no lock held, of an open log that has failed.
	OnOffline func(ID, error)
	// ConfirmConfig, if set, is called with no lock held before retention or compaction
	// removes records. It may block, and may configure logs. If it reports false, a
	// log's configuration may be out of date, and the work waits for the next check.
	ConfirmConfig func() bool
	// maxOpenFiles bounds the files that the store keeps open. If it is zero, the
	// stores of a process share a quarter of what the process may open.
	maxOpenFiles int
	// journalBytes, unless it is zero, is the size at which a journal file is full.
	journalBytes int64
	// sharedSaveLogs, unless it is zero, stands in for the constant of that name.
	sharedSaveLogs int
	// FS is the file system, or nil for the real one.
	FS vfs.FS

	// InitialTaskDelay passes before retention first runs.
	InitialTaskDelay       time.Duration
	RetentionCheckInterval time.Duration
	// CleanerBackoff passes between looks for a log to compact.
	CleanerBackoff time.Duration
	// CleanerThreads is how many logs are compacted at once. They share the next two limits.
	CleanerThreads int
	// CleanerBufferBytes bounds the memory in which compaction remembers keys.
	CleanerBufferBytes int64
	// CleanerBytesPerSecond bounds what compaction reads and writes; 0 is no bound.
	CleanerBytesPerSecond float64
	// DisableCleaner turns compaction off for every log.
	DisableCleaner bool
	// ProducerExpiration is how long an idle producer is remembered.
	ProducerExpiration    time.Duration
	ProducerCheckInterval time.Duration
	// ProducerBytes bounds the memory in which all logs remember producers; 0 is no bound.
	// Only a leader's writes are held to it.
	ProducerBytes int64
	// CheckpointInterval is how often a busy log takes a checkpoint between rolls.
	CheckpointInterval time.Duration
	// CordonedDirs get no new logs, unless they are all there is.
	CordonedDirs []string
}

func (o Options) withDefaults() *Options {
	o.RetentionCheckInterval = positiveOr(o.RetentionCheckInterval, 5*time.Minute)
	o.CleanerBackoff = positiveOr(o.CleanerBackoff, 15*time.Second)
	o.CleanerThreads = positiveOr(o.CleanerThreads, 1)
	o.CleanerBufferBytes = positiveOr(o.CleanerBufferBytes, 128<<20)
	o.ProducerExpiration = positiveOr(o.ProducerExpiration, 24*time.Hour)
	o.ProducerCheckInterval = positiveOr(o.ProducerCheckInterval, 10*time.Minute)
	o.CheckpointInterval = positiveOr(o.CheckpointInterval, time.Minute)
	return &o
}

// ID identifies a log. A topic that is deleted and created again has the same
// name and another TopicID, and never sees the old data.
type ID struct {
	protocol.TopicPartition
	TopicID protocol.UUID
}

// Config holds a topic's settings, with Kafka's meanings and units. Where Kafka
// allows no zero, zero means no limit, or for a size Kafka's default.
type Config struct {
	SegmentBytes, SegmentMs, SegmentJitterMs int64
	SegmentIndexBytes, IndexIntervalBytes    int
	FlushMessages, FlushMs                   int64
	Delete, Compact                          bool
	RetentionMs, RetentionBytes              int64
	FileDeleteDelayMs, DeleteRetentionMs     int64
	MinCompactionLagMs, MaxCompactionLagMs   int64
	MinCleanableDirtyRatio                   float64
	// Mirrored says that the log's producers are another cluster's. The log shows none of
	// them, and remembers one only while its transaction is open.
	Mirrored bool
	// Expected matters only to the recovery of the log.
	Expected Expected
}

// Expected is what the cluster's metadata says of a log's latest batches.
type Expected = recovery.Expected

func (c Config) withDefaults() Config {
	// An index entry has 31 bits for a position.
	c.SegmentBytes = min(positiveOr(c.SegmentBytes, 1<<30), math.MaxInt32)
	c.SegmentIndexBytes = positiveOr(c.SegmentIndexBytes, 10<<20)
	c.SegmentMs = positiveOr(c.SegmentMs, math.MaxInt64)
	c.FlushMessages = positiveOr(c.FlushMessages, math.MaxInt64)
	c.MaxCompactionLagMs = positiveOr(c.MaxCompactionLagMs, math.MaxInt64)
	return c
}

// rollMs returns the age at which a segment closes. Compaction cannot touch the
// active segment, so its deadline counts too.
func (c *Config) rollMs() int64 {
	if c.Compact {
		return min(c.SegmentMs, c.MaxCompactionLagMs)
	}
	return c.SegmentMs
}

func positiveOr[T cmp.Ordered](value, fallback T) T {
	var zero T
	if value > zero {
		return value
	}
	return fallback
}

// forever is a wait that never ends, yet is safe to add to the present time.
const forever = 100 * 365 * 24 * time.Hour

func milliseconds(ms int64) time.Duration {
	return time.Duration(min(ms, forever.Milliseconds())) * time.Millisecond
}
