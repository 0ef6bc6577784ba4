package protocol

import (
	"fmt"
	"math"
	"runtime"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
)

const (
	// A producer's batch may decompress to minInflatedLimit, or to
	// inflatedLimitRatio times the topic's largest batch if that is more.
	minInflatedLimit   = 64 << 20
	inflatedLimitRatio = 64
	// readAheadBytes is how far a codec may have got beyond a fault: one block of lz4.
	readAheadBytes = 4 << 20

	// maxRegrowth bounds the growth of a batch that is compressed again in its own codec.
	maxRegrowth = 2

	// maxRecordErrors keeps a reply from dwarfing the batch that it refuses.
	maxRecordErrors = 10_000
)

// codecSlots bounds the batches being decompressed for admission, and with them
// the memory that codecs hold. The work never blocks, so more would be no faster.
var codecSlots atomic.Pointer[chan struct{}]

func init() { LimitCodecMemory(math.MaxInt64) }

// LimitCodecMemory has the process decompress no more batches at once than fit
// into so many bytes. What a batch takes beyond the usual is for its caller to
// count: see [Batch.HeldBytes].
func LimitCodecMemory(bytes int64) {
	const usualBytes = maxUsualZstdWindow + maxPooledBytes
	codecSlots.Store(new(make(chan struct{}, max(min(int64(runtime.GOMAXPROCS(0)), bytes/usualBytes), 1))))
}

// Policy is what a topic demands of the batches that producers send.
type Policy struct {
	MaxBatchBytes int
	// MaxDecompressedRecordBytes bounds each record of a compressed batch; 0 is no bound.
	MaxDecompressedRecordBytes int
	RequireKeys                bool
	LogAppendTime              bool
	// MaxPastMs and MaxFutureMs bound a record's distance from the broker's clock.
	MaxPastMs, MaxFutureMs int64
	// Recompress stores every batch in Codec, whatever the producer chose.
	Recompress bool
	Codec      Codec
	// Levels holds the compression level for each codec; 0 is its default.
	Levels [Zstd + 1]int
	// Inspection, unless nil, must pass every record too.
	Inspection *Inspection
}

// Admit checks a producer's batch as Kafka does (size, CRC, every record) and
// returns what the log should store: the same bytes, corrected in place, unless
// the policy has it recompressed, or it is framed in a way that Kafka takes and
// some consumers cannot read. Bad records are listed in a [*RecordErrors].
//
// Unless inflated is nil, it adds about as many bytes as it decompressed, even on
// an error, for a caller that bounds its work on many batches.
func (p *Policy) Admit(batch Batch, nowMs int64, inflated *int64) (Batch, error) {
	return p.admit(batch, nowMs, true, inflated)
}

// AdmitInternal is Admit for a coordinator's own batches, which may be markers
// and need no sequence numbers.
func (p *Policy) AdmitInternal(batch Batch, nowMs int64) (Batch, error) {
	return p.admit(batch, nowMs, false, nil)
}

func (p *Policy) admit(batch Batch, nowMs int64, fromClient bool, inflated *int64) (Batch, error) {
	if err := p.checkHeader(batch, fromClient); err != nil {
		return nil, err
	}
	codec := batch.Codec()
	if p.Recompress && p.Codec.known() && !batch.IsControl() {
		codec = p.Codec
	}
	if codec != Uncompressed || batch.Codec() != Uncompressed {
		slots := *codecSlots.Load()
		slots <- struct{}{}
		defer func() { <-slots }()
	}
	maxTimestamp, regular, err := p.checkRecords(batch, nowMs, inflated)
	if err != nil {
		return nil, err
	}
	if codec != batch.Codec() || !regular {
		if batch, err = p.rebuild(batch, codec); err != nil {
			return nil, err
		}
	}

	// Some clients leave the latest timestamp unset, so it is never trusted.
	attributes := batch.int16At(atAttributes) &^ (logAppendTimeFlag | deleteHorizonFlag)
	if p.LogAppendTime {
		attributes, maxTimestamp = attributes|logAppendTimeFlag, nowMs
	}
	if attributes != batch.int16At(atAttributes) || maxTimestamp != batch.MaxTimestamp() {
		batch.putInt16(atAttributes, attributes)
		batch.putInt64(atMaxTimestamp, maxTimestamp)
		batch.seal()
	}
	return batch, nil
}

// checkHeader keeps Kafka's order, which decides the code for a batch with two faults.
func (p *Policy) checkHeader(batch Batch, fromClient bool) error {
	_, rest, err := NextBatch(batch)
	switch {
	case err != nil:
		return err
	case len(rest) > 0:
		return Errorf(kerr.InvalidRecord, "a partition takes exactly one record batch a request")
	case fromClient && batch.BaseOffset() != 0:
		return Errorf(kerr.InvalidRecord, "a producer's batch starts at offset 0, not %d", batch.BaseOffset())
	}
	if err := p.checkSize(batch); err != nil {
		return err
	}
	if err := batch.CheckCRC(); err != nil {
		return err
	}
	switch count, offsets := batch.RecordCount(), batch.LastOffset()-batch.BaseOffset()+1; {
	case count <= 0 || int64(count) != offsets:
		return Errorf(kerr.InvalidRecord, "record batch counts %d records and spans %d offsets", count, offsets)
	case fromClient && batch.IsControl():
		return Errorf(kerr.InvalidRecord, "only a coordinator may write a control batch")
	case fromClient && batch.ProducerID() >= 0 && batch.BaseSequence() < 0:
		return Errorf(kerr.InvalidRecord, "the batch of producer %d has the negative sequence %d", batch.ProducerID(), batch.BaseSequence())
	}
	return nil
}

func (p *Policy) checkSize(batch Batch) error {
	if len(batch) > p.MaxBatchBytes {
		return Errorf(kerr.MessageTooLarge, "record batch of %d bytes exceeds the topic's max.message.bytes of %d", len(batch), p.MaxBatchBytes)
	}
	return nil
}

func (p *Policy) inflatedLimit() int {
	limit := min(p.MaxBatchBytes, maxStoredInflatedBytes/inflatedLimitRatio) * inflatedLimitRatio
	// Whole MiB, or the few bytes by which the default batch limit exceeds one would
	// double the window that zstd is given.
	return max(minInflatedLimit, limit>>20<<20)
}

// checkRecords also reports whether the batch can be stored as it is: its records'
// offsets count up from its own, and its framing is one that every consumer reads.
func (p *Policy) checkRecords(batch Batch, nowMs int64, inflated *int64) (maxTimestamp int64, regular bool, err error) {
	var refused *RecordErrors
	maxTimestamp, regular = noTimestamp, true
	held := noBytes
	if p.Inspection != nil {
		held = allBytes
	}
	records := batch.read(inflation{limit: p.inflatedLimit(), strict: true}, held)
	if batch.Codec() != Uncompressed && p.MaxDecompressedRecordBytes > 0 {
		records.maxRecordBytes = p.MaxDecompressedRecordBytes
	}
	want, maySkip := p.wholesomeAt(nowMs)
	for {
		if maySkip && !batch.HasLogAppendTime() {
			maxTimestamp = max(maxTimestamp, records.skipWholesome(want))
		}
		index := batch.RecordCount() - records.left
		record := records.Next()
		if record == nil {
			break
		}
		maxTimestamp = max(maxTimestamp, record.Timestamp)
		regular = regular && record.Offset == batch.BaseOffset()+int64(index)

		age := nowMs - record.Timestamp
		switch {
		case p.RequireKeys && record.Key == nil && !batch.IsControl():
			refused = refused.add(index, kerr.InvalidRecord, "a compacted topic takes no record without a key")
			continue
		case !p.LogAppendTime && record.Timestamp != noTimestamp:
			if age > p.MaxPastMs || -age > p.MaxFutureMs {
				refused = refused.add(index, kerr.InvalidTimestamp,
					"timestamp %d is too far from the broker's clock, %d: the topic allows %d ms before and %d ms after",
					record.Timestamp, nowMs, p.MaxPastMs, p.MaxFutureMs)
				continue
			}
		case batch.HasLogAppendTime():
			refused = refused.add(index, kerr.InvalidTimestamp, "only the broker may give a batch log-append time")
			continue
		}
		if p.Inspection != nil && !refused.full() {
			if refusal, err := p.Inspection.Inspect(record); err != nil {
				records.window.fail(err)
			} else if refusal != "" {
				refused = refused.add(index, kerr.InvalidRecord, "%s", refusal)
			}
		}
	}
	if inflated != nil && batch.Codec() != Uncompressed {
		*inflated += int64(max(records.window.end, records.window.job.wideWindowBytes))
		if records.window.err != nil {
			*inflated += readAheadBytes
		}
	}
	regular = regular && !records.window.job.irregular
	if err := records.Close(); err != nil {
		return 0, false, err
	}
	if refused != nil {
		return 0, false, refused
	}
	return maxTimestamp, regular, nil
}

// wholesomeAt describes records that are sure to pass checkRecords.
func (p *Policy) wholesomeAt(nowMs int64) (want wholesome, ok bool) {
	want = wholesome{span: math.MaxUint64, needsKey: p.RequireKeys, inspection: p.Inspection}
	if p.LogAppendTime {
		return want, true
	}
	// Half the range keeps the sums from overflowing.
	past, future := min(p.MaxPastMs, math.MaxInt64/2), min(p.MaxFutureMs, math.MaxInt64/2)
	want.earliest, want.span = nowMs-past, uint64(past+future)
	return want, past >= 0 && future >= 0
}

// rebuild encodes checked records afresh, numbered from 0.
func (p *Policy) rebuild(batch Batch, codec Codec) (Batch, error) {
	plan := rewrite{codec: codec, level: p.Levels[codec], renumber: true, maxBytes: p.MaxBatchBytes}
	if codec == batch.Codec() {
		// The producer kept to the limit, and is not to blame if it compresses better.
		plan.maxBytes = max(plan.maxBytes, maxRegrowth*len(batch))
	}
	rebuilt, err := plan.apply(batch)
	if err != nil {
		return nil, err
	}
	rebuilt.set(batch.int16At(atAttributes) & controlFlag)
	return rebuilt.seal(), nil
}

// RecordErrors lists the records for which a batch was refused. Its code is
// INVALID_TIMESTAMP if any has a bad timestamp, and otherwise INVALID_RECORD.
type RecordErrors struct {
	Records []RecordError

	badTimestamp bool
}

// RecordError says what is wrong with the record at Index in its batch.
type RecordError struct {
	Index   int32
	Message string
}

func (e *RecordErrors) add(index int32, code *kerr.Error, format string, args ...any) *RecordErrors {
	if e == nil {
		e = new(RecordErrors)
	}
	e.badTimestamp = e.badTimestamp || code == kerr.InvalidTimestamp
	if !e.full() {
		e.Records = append(e.Records, RecordError{index, fmt.Sprintf(format, args...)})
	}
	return e
}

func (e *RecordErrors) full() bool { return e != nil && len(e.Records) >= maxRecordErrors }

func (e *RecordErrors) Error() string {
	if len(e.Records) == 0 {
		return "the batch has invalid records"
	}
	first := e.Records[0]
	return fmt.Sprintf("%d of the batch's records cannot be taken; the first is record %d: %s", len(e.Records), first.Index, first.Message)
}

// Unwrap returns the error code.
func (e *RecordErrors) Unwrap() error {
	if e.badTimestamp {
		return kerr.InvalidTimestamp
	}
	return kerr.InvalidRecord
}
