package protocol

import (
	"encoding/binary"
	"hash/crc32"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
)

// Batch is one record batch (magic 2), exactly as it is on the wire and on
// disk. The accessors read the header in place, so they work on the first
// [BatchHeaderSize] bytes alone.
//
//	 0 baseOffset   int64     21 attributes      int16     43 producerId    int64
//	 8 length       int32     23 lastOffsetDelta int32     51 producerEpoch int16
//	12 leaderEpoch  int32     27 baseTimestamp   int64     53 baseSequence  int32
//	16 magic        int8      35 maxTimestamp    int64     57 recordCount   int32
//	17 crc          uint32                                 61 records
//
// The length counts the bytes after itself. The CRC covers the attributes and
// all that follows, so a broker assigns offsets and epochs without touching it.
type Batch []byte

// BatchHeaderSize is the size of a batch that holds no records.
const BatchHeaderSize = 61

const (
	atBaseOffset      = 0
	atLength          = 8
	atLeaderEpoch     = 12
	atMagic           = 16
	atCRC             = 17
	atAttributes      = 21
	atLastOffsetDelta = 23
	atBaseTimestamp   = 27
	atMaxTimestamp    = 35
	atProducerID      = 43
	atProducerEpoch   = 51
	atBaseSequence    = 53
	atRecordCount     = 57

	batchMagic = 2

	codecMask         = 0x07
	logAppendTimeFlag = 0x08
	transactionalFlag = 0x10
	controlFlag       = 0x20
	deleteHorizonFlag = 0x40
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// NextBatch splits the first batch off data. It checks the framing and the
// magic, not the CRC.
func NextBatch(data []byte) (batch Batch, rest []byte, err error) {
	if len(data) > atMagic && data[atMagic] != batchMagic {
		return nil, data, Errorf(kerr.InvalidRecord, "record batch has magic %d; only magic 2 (Kafka 0.11 and later) is served", data[atMagic])
	}
	if len(data) < BatchHeaderSize {
		return nil, data, Errorf(kerr.CorruptMessage, "%d bytes are too few for a record batch", len(data))
	}
	size := Batch(data).Size()
	if size < BatchHeaderSize || size > len(data) {
		return nil, data, Errorf(kerr.CorruptMessage, "record batch claims %d bytes where %d are left", size, len(data))
	}
	return Batch(data[:size:size]), data[size:], nil
}

func (b Batch) int16At(at int) int16 { return int16(binary.BigEndian.Uint16(b[at:])) }
func (b Batch) int32At(at int) int32 { return int32(binary.BigEndian.Uint32(b[at:])) }
func (b Batch) int64At(at int) int64 { return int64(binary.BigEndian.Uint64(b[at:])) }
func (b Batch) has(flag int16) bool  { return b.int16At(atAttributes)&flag != 0 }

// Size returns the size that the header claims for the whole batch.
func (b Batch) Size() int { return atLeaderEpoch + int(b.int32At(atLength)) }

// Magic returns the version of the batch format.
func (b Batch) Magic() int8 { return int8(b[atMagic]) }

// BaseOffset returns the offset from which the records' deltas count.
func (b Batch) BaseOffset() int64 { return b.int64At(atBaseOffset) }

// LastOffset returns the last offset that the batch covers, even if
// compaction has removed that record.
func (b Batch) LastOffset() int64 { return b.BaseOffset() + int64(b.int32At(atLastOffsetDelta)) }

// LeaderEpoch returns the epoch of the leader that appended the batch.
func (b Batch) LeaderEpoch() int32 { return b.int32At(atLeaderEpoch) }

// baseTimestamp returns the time from which the records' deltas count.
func (b Batch) baseTimestamp() int64 { return b.int64At(atBaseTimestamp) }

// MaxTimestamp returns the latest timestamp in the batch.
func (b Batch) MaxTimestamp() int64 { return b.int64At(atMaxTimestamp) }

// ProducerID returns the id of an idempotent producer, or -1.
func (b Batch) ProducerID() int64 { return b.int64At(atProducerID) }

// ProducerEpoch returns the epoch of an idempotent producer, or -1.
func (b Batch) ProducerEpoch() int16 { return b.int16At(atProducerEpoch) }

// BaseSequence returns the sequence number of the first record, or -1.
func (b Batch) BaseSequence() int32 { return b.int32At(atBaseSequence) }

// LastSequence returns the sequence number of the last record, or -1. The
// number after the largest int32 is 0.
func (b Batch) LastSequence() int32 {
	if b.BaseSequence() < 0 {
		return -1
	}
	return (b.BaseSequence() + b.int32At(atLastOffsetDelta)) & math.MaxInt32
}

// RecordCount returns the number of records that the header claims.
func (b Batch) RecordCount() int32 { return b.int32At(atRecordCount) }

// Codec returns how the records are compressed.
func (b Batch) Codec() Codec { return Codec(b.int16At(atAttributes) & codecMask) }

// HasLogAppendTime reports whether every record bears the broker's time,
// [Batch.MaxTimestamp], in place of its own.
func (b Batch) HasLogAppendTime() bool { return b.has(logAppendTimeFlag) }

// IsTransactional reports whether the batch is part of a transaction.
func (b Batch) IsTransactional() bool { return b.has(transactionalFlag) }

// IsControl reports whether the batch holds a marker in place of data.
func (b Batch) IsControl() bool { return b.has(controlFlag) }

// DeleteHorizon returns the time after which compaction may drop the batch's
// tombstones or marker, if an earlier pass stamped one.
func (b Batch) DeleteHorizon() (timestamp int64, ok bool) {
	return b.baseTimestamp(), b.has(deleteHorizonFlag)
}

// CRC returns the checksum that the header claims.
func (b Batch) CRC() uint32 { return binary.BigEndian.Uint32(b[atCRC:]) }

// CheckCRC returns CORRUPT_MESSAGE unless the batch matches its checksum.
func (b Batch) CheckCRC() error {
	if actual := b.checksum(); actual != b.CRC() {
		return Errorf(kerr.CorruptMessage, "record batch has CRC %08x but its header says %08x", actual, b.CRC())
	}
	return nil
}

// Place gives the batch its position in a log. The CRC stays valid.
func (b Batch) Place(baseOffset int64, leaderEpoch int32) {
	binary.BigEndian.PutUint64(b[atBaseOffset:], uint64(baseOffset))
	binary.BigEndian.PutUint32(b[atLeaderEpoch:], uint32(leaderEpoch))
}

func (b Batch) checksum() uint32 { return crc32.Checksum(b[atAttributes:], castagnoli) }
