// Package storage keeps partition logs in Kafka's file formats.
package storage

import (
	"os"
	"time"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/protocol"
)

// Options configure a [Store]. The owner adds the broker-wide settings of
// retention, compaction, producer expiry and the bound on open files.
type Options struct {
	Dirs   []string
	Logger zerolog.Logger
	// NoSync skips every fsync, for data that ends with the process.
	NoSync bool
	// OnOffline is told, once and with no lock held, of a log that has failed.
	OnOffline func(ID, error)

	RetentionCheckInterval time.Duration
	InitialTaskDelay       time.Duration
	CleanerBackoff         time.Duration
	CleanerBufferBytes     int64
	ProducerExpiration     time.Duration
	ProducerCheckInterval  time.Duration
}

// ID identifies a log. A topic that is deleted and created again has the same
// name and another TopicID, and never sees the old data.
type ID struct {
	protocol.TopicPartition
	TopicID protocol.UUID
}

// Config holds a topic's settings, with Kafka's meanings and units.
type Config struct {
	SegmentBytes, SegmentMs, SegmentJitterMs int64
	SegmentIndexBytes, IndexIntervalBytes    int
	FlushMessages, FlushMs                   int64
	Delete, Compact                          bool
	RetentionMs, RetentionBytes              int64
	FileDeleteDelayMs, DeleteRetentionMs     int64
	MinCompactionLagMs, MaxCompactionLagMs   int64
	MinCleanableDirtyRatio                   float64
}

// Store holds the logs of one broker and runs their upkeep: timed flushes,
// retention, compaction and producer expiry.
type Store struct{}

// Open finds the logs under the directories, without reading them.
func Open(Options) (*Store, error) { panic("unbuilt") }

// Log opens a log, recovering it if need be, or begins a new one, whose
// files appear at its first append.
func (s *Store) Log(ID, Config) (*Log, error) { panic("unbuilt") }

// List returns every log that is open or on disk.
func (s *Store) List() []ID { panic("unbuilt") }

// Delete closes a log and removes its files.
func (s *Store) Delete(ID) error { panic("unbuilt") }

// Dirs describes each directory and the logs in it.
func (s *Store) Dirs() []DirUsage { panic("unbuilt") }

// Move carries a log to another of the store's directories while it serves.
func (s *Store) Move(id ID, dir string) error { panic("unbuilt") }

// Close syncs and closes every log. Only if it returns nil was the shutdown clean.
func (s *Store) Close() error { panic("unbuilt") }

// DirUsage describes one log directory.
type DirUsage struct {
	Path                    string
	TotalBytes, UsableBytes int64
	LogBytes                map[ID]int64
	Err                     error
}

// Log is one partition's log. Its methods may be called from any goroutine,
// and its errors carry Kafka's codes.
type Log struct{}

// Offsets are a log's bounds at one moment, in rising order.
type Offsets struct{ Start, LastStable, HighWatermark, End int64 }

// Offsets returns the log's bounds.
func (l *Log) Offsets() Offsets { panic("unbuilt") }

// Configure applies changed topic settings.
func (l *Log) Configure(Config) { panic("unbuilt") }

// Append is a leader's write of one batch that has passed [protocol.Policy.Admit].
type Append struct {
	// Batch is given its offsets in place and is not kept.
	Batch       protocol.Batch
	LeaderEpoch int32
	// FromCoordinator marks a coordinator's own records and markers, which
	// carry no sequence numbers.
	FromCoordinator bool
	// TransactionV2 applies KIP-890's stricter rules for epochs and sequences.
	TransactionV2 bool
	// Guard, for the first write of a transaction, is what [Log.Guard] returned
	// before the coordinator was asked.
	Guard Guard
}

// Guard shows that no marker for a producer has landed since it was taken.
// The zero value shows nothing.
type Guard uint64

// Guard reports whether a transactional batch needs its coordinator's word
// first, and if so returns the guard to append it with.
func (l *Log) Guard(batch protocol.Batch, transactionV2 bool) (guard Guard, needed bool, err error) {
	panic("unbuilt")
}

// Appended says where a batch is. For a retry that is where it first landed.
type Appended struct {
	BaseOffset, EndOffset int64
	MaxTimestamp          int64
	Duplicate             bool
	// MustSync says that flush.messages forbids an acknowledgement before
	// Sync(EndOffset) has returned.
	MustSync bool
}

// Append checks the producer's epoch and sequence, and writes the batch.
func (l *Log) Append(Append) (Appended, error) { panic("unbuilt") }

// Replicate writes whole batches as the leader stored them. It checks their
// CRCs, ignores a partial last batch, and stops before a batch from a later
// epoch than leaderEpoch.
func (l *Log) Replicate(batches []byte, leaderEpoch int32) (Appended, error) { panic("unbuilt") }

// Sync returns once everything below endOffset is on disk. Concurrent
// callers share one fsync.
func (l *Log) Sync(endOffset int64) error { panic("unbuilt") }

// SetHighWatermark moves the high watermark, clamped to the log, and returns
// the new bounds. It does no I/O.
func (l *Log) SetHighWatermark(offset int64) Offsets { panic("unbuilt") }

// Bound says how far a read may go.
type Bound int8

// The bounds of a consumer, a read_committed consumer, and a follower.
const (
	ToHighWatermark Bound = iota
	ToLastStable
	ToEnd
)

// Read asks for whole batches, starting with the one that holds Offset.
type Read struct {
	Offset   int64
	Bound    Bound
	MaxBytes int
	// MinOneBatch lets the first batch exceed MaxBytes.
	MinOneBatch bool
}

// Fetched is the result of a read.
type Fetched struct {
	Offsets Offsets
	// Records is nil if there is nothing to send; otherwise it must be released.
	Records *Range
	// More says that further records lie within the bound, as in a later segment.
	More bool
	// Aborted lists, for ToLastStable, the aborted transactions that touch
	// Records, by first offset.
	Aborted []AbortedTransaction
}

// AbortedTransaction tells a reader which of a producer's records to drop.
type AbortedTransaction struct{ ProducerID, FirstOffset, LastOffset int64 }

// Read locates records without reading them. Offsets is set even on an error.
func (l *Log) Read(Read) (Fetched, error) { panic("unbuilt") }

// Range is a run of batches in a segment file, which stays open until Release
// even if the segment is deleted.
type Range struct{}

// Len returns the size in bytes.
func (r *Range) Len() int { panic("unbuilt") }

// AppendTo copies the batches to the end of dst.
func (r *Range) AppendTo(dst []byte) ([]byte, error) { panic("unbuilt") }

// File returns where the bytes lie, for sendfile; nil if they may only be copied.
func (r *Range) File() (file *os.File, position int64) { panic("unbuilt") }

// Release ends the use of the range.
func (r *Range) Release() { panic("unbuilt") }

// Found is the result of a lookup by time.
type Found struct {
	Offset, Timestamp int64
	LeaderEpoch       int32
}

// FindTimestamp returns the first record at or after the time.
func (l *Log) FindTimestamp(timestamp int64) (found Found, ok bool, err error) { panic("unbuilt") }

// FindMaxTimestamp returns the first record that bears the latest time.
func (l *Log) FindMaxTimestamp() (found Found, ok bool, err error) { panic("unbuilt") }

// BeginEpoch records that a leader epoch starts at the log's end.
func (l *Log) BeginEpoch(leaderEpoch int32) error { panic("unbuilt") }

// LatestEpoch returns the last leader epoch that the log knows, or -1.
func (l *Log) LatestEpoch() int32 { panic("unbuilt") }

// EpochAt returns the leader epoch that covers an offset, or -1.
func (l *Log) EpochAt(offset int64) int32 { panic("unbuilt") }

// EpochEnd returns the latest known epoch at or below leaderEpoch and the
// offset at which it ends, or -1 and -1.
func (l *Log) EpochEnd(leaderEpoch int32) (epoch int32, endOffset int64) { panic("unbuilt") }

// Truncate removes the batch that holds offset and all after it.
func (l *Log) Truncate(offset int64) error { panic("unbuilt") }

// Reset empties the log and has it start at offset.
func (l *Log) Reset(offset int64) error { panic("unbuilt") }

// AdvanceStart durably hides the records below offset, which must not pass the
// high watermark.
func (l *Log) AdvanceStart(offset int64) error { panic("unbuilt") }

// ProducerState is what a log remembers of one producer.
type ProducerState struct {
	ID                                    int64
	Epoch                                 int16
	LastSequence, CoordinatorEpoch        int32
	LastTimestamp, TransactionStartOffset int64
}

// Producers returns the producers that the log remembers.
func (l *Log) Producers() []ProducerState { panic("unbuilt") }

// Usage returns the log's size and its number of segments.
func (l *Log) Usage() (sizeBytes int64, segments int) { panic("unbuilt") }
