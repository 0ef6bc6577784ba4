package format

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/klamm/klamm/protocol"
)

// The files of a partition. Those with a suffix are named for an offset.
const (
	LogSuffix         = ".log"
	OffsetIndexSuffix = ".index"
	TimeIndexSuffix   = ".timeindex"
	AbortIndexSuffix  = ".txnindex"
	SnapshotSuffix    = ".snapshot"

	EpochsFile  = "leader-epoch-checkpoint"
	TopicIDFile = "partition.metadata"

	// These are Klamm's own; Kafka ignores them.
	CheckpointFile = "klamm-checkpoint"
	WatermarksFile = "klamm-watermarks"
	MovedFile      = "klamm-moved"
	// DamagedFile says why the log was found damaged, and has the next recovery read all of it.
	DamagedFile = "klamm-damaged"
)

// Further suffixes mark what is not yet, or no longer, part of a log.
const (
	TemporarySuffix = ".tmp"
	CleanedSuffix   = ".cleaned"
	DeletedSuffix   = ".deleted"
	// KafkaSwapSuffix marks a compaction that Kafka has committed but not finished.
	KafkaSwapSuffix = ".swap"
)

const offsetDigits = 20

// OffsetFile returns the name of the file for an offset.
func OffsetFile(offset int64, suffix string) string {
	return fmt.Sprintf("%0*d%s", offsetDigits, offset, suffix)
}

// ParseOffsetFile undoes [OffsetFile].
func ParseOffsetFile(name string) (offset int64, suffix string, ok bool) {
	if len(name) <= offsetDigits {
		return 0, "", false
	}
	number, err := strconv.ParseUint(name[:offsetDigits], 10, 63)
	return int64(number), name[offsetDigits:], err == nil
}

// DamagedSuffix marks what is kept for a person to look at.
const DamagedSuffix = ".damaged"

// NumberSign sets a number off from the name of a partition's directory.
//
// That directory is named <topic>-<partition>, as in Kafka. A disk that
// ignores letter case has only one such name for Orders and orders, so whichever
// is written later gets <topic>-<partition>+<number>. No topic's name holds the sign.
const NumberSign = "+"

// IsNumbered reports whether the name of a partition's directory ends in a number; see [NumberSign].
func IsNumbered(name string) bool { return strings.Contains(name, NumberSign) }

// ParsePartitionDir reads the name of a partition's directory.
func ParsePartitionDir(name string) (protocol.TopicPartition, bool) {
	name, suffix, numbered := strings.Cut(name, NumberSign)
	if _, err := strconv.ParseUint(suffix, 10, 31); numbered && err != nil {
		return protocol.TopicPartition{}, false
	}
	dash := strings.LastIndexByte(name, '-')
	number, err := strconv.ParseUint(name[dash+1:], 10, 31)
	if dash < 0 || err != nil {
		return protocol.TopicPartition{}, false
	}
	partition := protocol.TopicPartition{Topic: name[:dash], Partition: int32(number)}
	return partition, protocol.CheckTopicName(partition.Topic) == nil && partition.String() == name
}
