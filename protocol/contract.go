package protocol

// RequestHeader precedes the body of every request.
type RequestHeader struct {
	Key           int16
	Version       int16
	CorrelationID int32
	ClientID      string
}

// Codec is a compression algorithm, numbered as in a batch's attributes.
type Codec int8

// The codecs that Kafka defines.
const (
	Uncompressed Codec = iota
	Gzip
	Snappy
	LZ4
	Zstd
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

// RecordReader walks the records of a batch, decompressing as it goes.
type RecordReader struct{}

// Records returns a reader at the first record. The caller must Close it.
func (b Batch) Records() *RecordReader { panic("unbuilt") }

// Next returns the next record, which is valid until the following call, or
// nil at the end or on an error.
func (r *RecordReader) Next() *Record { panic("unbuilt") }

// Close releases the reader and returns the error that ended it early, if any.
func (r *RecordReader) Close() error { panic("unbuilt") }

// Builder encodes one batch. Its zero value builds a plain, uncompressed one.
type Builder struct {
	Codec Codec
	// Producer, if set, makes the batch idempotent or transactional.
	Producer *Producer
}

// Producer identifies the writer of an idempotent batch.
type Producer struct {
	ID            int64
	Epoch         int16
	BaseSequence  int32
	Transactional bool
}

// Add copies a record into the batch at the next offset; record.Offset is ignored.
func (b *Builder) Add(record Record) { panic("unbuilt") }

// Size returns the size of the batch so far, before compression.
func (b *Builder) Size() int { panic("unbuilt") }

// Finish returns the batch, with base offset 0, and empties the builder. The
// batch is valid until the next Add.
func (b *Builder) Finish() Batch { panic("unbuilt") }

// Marker ends a transaction in one partition.
type Marker struct {
	ProducerID       int64
	ProducerEpoch    int16
	CoordinatorEpoch int32
	Commit           bool
}

// Batch encodes the marker as a control batch.
func (m Marker) Batch(timestamp int64) Batch { panic("unbuilt") }

// Marker decodes a control batch. It reports false for data, for a control
// batch of another kind, and for one that compaction has emptied.
func (b Batch) Marker() (marker Marker, ok bool, err error) { panic("unbuilt") }

// Policy is what a topic demands of the batches that producers send.
type Policy struct {
	MaxBatchBytes int
	RequireKeys   bool
	LogAppendTime bool
	// MaxPastMs and MaxFutureMs bound a record's distance from the broker's clock.
	MaxPastMs, MaxFutureMs int64
	// Recompress stores every batch in Codec, whatever the producer chose.
	Recompress bool
	Codec      Codec
	// Levels holds the compression level for each codec; 0 is its default.
	Levels [Zstd + 1]int
}

// Admit checks a producer's batch as Kafka does (size, CRC, every record) and
// returns what the log should store: the same bytes, corrected in place, unless
// the policy has it recompressed. Bad records are listed in a [*RecordErrors].
func (p *Policy) Admit(batch Batch, nowMs int64) (Batch, error) { panic("unbuilt") }

// RecordErrors lists the records for which a batch was refused.
type RecordErrors struct{ Records []RecordError }

// RecordError says what is wrong with the record at Index in its batch.
type RecordError struct {
	Index   int32
	Message string
}

func (e *RecordErrors) Error() string { panic("unbuilt") }

// Retain returns the batch with only the records that keep accepts, at their
// old offsets and with the header's producer and offset range intact, as
// compaction needs. A deleteHorizon of 0 or more is stamped on a batch that has
// none. If nothing changes it returns b itself; if nothing is kept, an empty batch.
func (b Batch) Retain(keep func(*Record) bool, deleteHorizon int64) (Batch, error) {
	panic("unbuilt")
}
