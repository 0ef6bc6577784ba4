package protocol

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
)

const (
	// maxStoredInflatedBytes bounds a batch that is already in a log, which
	// another broker may have admitted under other limits.
	maxStoredInflatedBytes = 1 << 30
	// maxHeaders is as many as fit a megabyte. Each takes two bytes of a record
	// and 48 of a reader's memory.
	maxHeaders = 1 << 19
)

// Record is one record of a batch, with absolute offset and timestamp. A nil
// Key or Value is Kafka's null, which differs from empty.
type Record struct {
	Offset    int64
	Timestamp int64
	Key       []byte
	Value     []byte
	Headers   []Header
}

// Header is one header of a record.
type Header struct {
	Key   []byte
	Value []byte
}

// LastHeader returns the value of the record's last header with a key, or nil.
func (r *Record) LastHeader(key string) (value []byte) {
	for _, header := range r.Headers {
		if string(header.Key) == key {
			value = header.Value
		}
	}
	return value
}

// RecordReader walks the records of a batch, decompressing as it goes.
//
//	length varint, attributes int8, timestampDelta varlong, offsetDelta varint,
//	key bytes, value bytes, headerCount varint, (key bytes, value bytes)...
type RecordReader struct {
	window         window
	batch          Batch
	left           int32
	detail         detail
	maxRecordBytes int
	record         Record
	key            []byte
	headers        []Header
}

// detail is how much of each record a reader holds. A key or a value that it
// gives up shows only whether it is null, and headers are left out.
type detail int8

const (
	noBytes detail = iota
	keyBytes
	allBytes
)

// storedBatch reads whatever Kafka, or any release of Klamm, may have stored.
var storedBatch = inflation{limit: maxStoredInflatedBytes}

var recordReaders = sync.Pool{New: func() any { return new(RecordReader) }}

// Records returns a reader at the first record. The caller must Close it, once.
func (b Batch) Records() *RecordReader { return b.read(storedBatch, allBytes) }

// Keys is like [Batch.Records], but holds no value in memory, however large. A
// Value shows only whether it is null, and Headers are left out.
func (b Batch) Keys() *RecordReader { return b.read(storedBatch, keyBytes) }

// Skim is like [Batch.Keys], but a Key too shows only whether it is null.
func (b Batch) Skim() *RecordReader { return b.read(storedBatch, noBytes) }

func (b Batch) read(job inflation, detail detail) *RecordReader {
	r := recordReaders.Get().(*RecordReader)
	r.batch, r.detail, r.maxRecordBytes = b, detail, math.MaxInt32
	if len(b) < BatchHeaderSize || b.RecordCount() < 0 {
		r.window.err = Errorf(kerr.InvalidRecord, "record batch has no valid header")
		return r
	}
	r.left = b.RecordCount()
	r.window.open(b, job)
	return r
}

// Next returns the next record, which is valid until the following call, or
// nil at the end or on an error.
func (r *RecordReader) Next() *Record {
	w := &r.window
	if w.err != nil {
		return nil
	}
	if r.left == 0 {
		w.expectEnd()
		return nil
	}
	r.left--

	size := w.varint32()
	if size > r.maxRecordBytes {
		w.fail(Errorf(kerr.InvalidRecord, "a record of %d bytes exceeds the topic's max.decompressed.message.bytes of %d", size, r.maxRecordBytes))
	}
	if r.detail == allBytes {
		// With room for one more number, no field makes the window slide.
		w.fill(min(size, w.job.limit) + binary.MaxVarintLen64)
	}
	end := w.position() + size
	w.take(1) // attributes, of which none is defined
	record := &r.record
	record.Timestamp = r.batch.baseTimestamp() + w.varint()
	record.Offset = r.batch.BaseOffset() + int64(w.varint32())
	record.Key = r.takeKey()
	record.Value = w.take(w.varint32())
	record.Headers = nil
	if count := w.varint32(); count != 0 {
		r.readHeaders(count, end)
	}
	if w.position() != end {
		w.malformed("a record's fields do not add up to its length")
	}
	if w.err != nil {
		return nil
	}
	if r.batch.HasLogAppendTime() {
		record.Timestamp = r.batch.MaxTimestamp()
	}
	return record
}

func (r *RecordReader) takeKey() []byte {
	w := &r.window
	size := w.varint32()
	if r.detail != keyBytes || size <= 0 || w.inflater == nil {
		return w.take(size)
	}
	// The window will slide on over the value, so the key needs a copy.
	r.key = r.key[:0]
	w.pass(size, func(piece []byte) bool {
		r.key = append(r.key, piece...)
		return true
	})
	return r.key
}

func (r *RecordReader) readHeaders(count, end int) {
	w := &r.window
	if count < 0 || count > min(end-w.position(), maxHeaders) {
		w.malformed("a record has an impossible number of headers")
	}
	r.headers = r.headers[:0]
	for ; count > 0 && w.err == nil; count-- {
		header := Header{Key: w.take(w.varint32()), Value: w.take(w.varint32())}
		if header.Key == nil {
			w.malformed("a header has a null key")
		}
		if r.detail == allBytes {
			r.headers = append(r.headers, header)
		}
	}
	r.record.Headers = r.headers
}

// Close releases the reader and returns the error that ended it early, if any.
func (r *RecordReader) Close() error {
	err := r.window.err
	r.window.close()
	*r = RecordReader{window: window{buffer: r.window.buffer}}
	recordReaders.Put(r)
	return err
}
