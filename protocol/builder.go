package protocol

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kbin"
)

// noTimestamp is the timestamp of a record that has none.
const noTimestamp = -1

// Builder encodes one batch. Its zero value builds a plain, uncompressed one.
type Builder struct {
	Codec Codec
	// Producer, if set, makes the batch idempotent or transactional.
	Producer *Producer

	// plain is room for the header, and then the records.
	plain                       []byte
	compressed                  []byte
	count                       int32
	baseTimestamp, maxTimestamp int64
}

// Producer identifies the writer of an idempotent batch.
type Producer struct {
	ID            int64
	Epoch         int16
	BaseSequence  int32
	Transactional bool
}

// Add copies a record into the batch at the next offset; record.Offset is ignored.
func (b *Builder) Add(record Record) { b.addAt(b.count, &record) }

func (b *Builder) addAt(offsetDelta int32, record *Record) {
	if b.count == 0 {
		b.plain = append(b.plain[:0], make([]byte, BatchHeaderSize)...)
		b.baseTimestamp, b.maxTimestamp = record.Timestamp, noTimestamp
	}
	b.count++
	b.maxTimestamp = max(b.maxTimestamp, record.Timestamp)

	timestampDelta := record.Timestamp - b.baseTimestamp
	size := 1 + kbin.VarlongLen(timestampDelta) + kbin.VarintLen(offsetDelta) +
		fieldSize(record.Key) + fieldSize(record.Value) + kbin.VarintLen(int32(len(record.Headers)))
	for _, header := range record.Headers {
		size += fieldSize(header.Key) + fieldSize(header.Value)
	}

	out := append(kbin.AppendVarint(b.plain, int32(size)), 0)
	out = kbin.AppendVarlong(out, timestampDelta)
	out = kbin.AppendVarint(out, offsetDelta)
	out = kbin.AppendVarintBytes(out, record.Key)
	out = kbin.AppendVarintBytes(out, record.Value)
	out = kbin.AppendVarint(out, int32(len(record.Headers)))
	for _, header := range record.Headers {
		out = append(kbin.AppendVarint(out, int32(len(header.Key))), header.Key...) // never null
		out = kbin.AppendVarintBytes(out, header.Value)
	}
	b.plain = out
}

// fieldSize holds for null too, whose length of -1 takes one byte as 0 does.
func fieldSize(field []byte) int { return kbin.VarintLen(int32(len(field))) + len(field) }

// Size returns the size of the batch so far, before compression.
func (b *Builder) Size() int {
	if b.count == 0 {
		return BatchHeaderSize
	}
	return len(b.plain)
}

// Finish returns the batch, with base offset 0, and empties the builder. The
// batch is valid until the next Add.
func (b *Builder) Finish() Batch {
	batch, codec := Batch(b.plain), Uncompressed
	switch {
	case b.count == 0:
		batch = make(Batch, BatchHeaderSize)
	case b.Codec != Uncompressed && b.Codec.known():
		b.compressed = append(b.compressed[:0], b.plain[:BatchHeaderSize]...)
		b.compressed = compress(b.compressed, b.plain[BatchHeaderSize:], b.Codec, 0)
		batch, codec = b.compressed, b.Codec
	}
	return b.putHeader(batch, codec).seal()
}

// putHeader describes the records counted so far, and empties the builder. It
// leaves the CRC unset, for callers that go on to change the header.
func (b *Builder) putHeader(batch Batch, codec Codec) Batch {
	if b.count == 0 {
		b.baseTimestamp, b.maxTimestamp = noTimestamp, noTimestamp
	}
	attributes := int16(codec)
	producer := Producer{ID: -1, Epoch: -1, BaseSequence: -1}
	if b.Producer != nil {
		producer = *b.Producer
	}
	if producer.Transactional {
		attributes |= transactionalFlag
	}

	batch.Place(0, -1)
	batch.putInt32(atLength, int32(len(batch)-atLeaderEpoch))
	batch[atMagic] = batchMagic
	batch.putInt16(atAttributes, attributes)
	batch.putInt32(atLastOffsetDelta, b.count-1)
	batch.putInt64(atBaseTimestamp, b.baseTimestamp)
	batch.putInt64(atMaxTimestamp, b.maxTimestamp)
	batch.putInt64(atProducerID, producer.ID)
	batch.putInt16(atProducerEpoch, producer.Epoch)
	batch.putInt32(atBaseSequence, producer.BaseSequence)
	batch.putInt32(atRecordCount, b.count)
	b.count = 0
	return batch
}

func (b Batch) putInt16(at int, value int16) { binary.BigEndian.PutUint16(b[at:], uint16(value)) }
func (b Batch) putInt32(at int, value int32) { binary.BigEndian.PutUint32(b[at:], uint32(value)) }
func (b Batch) putInt64(at int, value int64) { binary.BigEndian.PutUint64(b[at:], uint64(value)) }
func (b Batch) set(flags int16)              { b.putInt16(atAttributes, b.int16At(atAttributes)|flags) }

// seal makes the CRC match the batch.
func (b Batch) seal() Batch {
	binary.BigEndian.PutUint32(b[atCRC:], b.checksum())
	return b
}
