package protocol

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
)

// rewrite copies the records of a batch that has been read through once into a
// new batch from the same producer. They stream from one codec into the other,
// so memory follows the compressed sizes alone.
type rewrite struct {
	codec Codec
	level int
	// verdicts says of each record whether it is kept; nil keeps all.
	verdicts []bool
	// renumber counts the records from 0, where they would keep their offsets.
	renumber bool
	// baseTimestamp is the first record's unless pinned.
	baseTimestamp int64
	pinned        bool
	maxBytes      int

	out *deflation
	// pending gathers small pieces, which would each be a block of snappy.
	pending []byte
}

// apply leaves the new batch's CRC unset.
func (r *rewrite) apply(batch Batch) (Batch, error) {
	header := Builder{baseTimestamp: r.baseTimestamp, maxTimestamp: noTimestamp, Producer: &Producer{
		ID: batch.ProducerID(), Epoch: batch.ProducerEpoch(), BaseSequence: batch.BaseSequence(), Transactional: batch.IsTransactional(),
	}}
	r.out = beginDeflation(make([]byte, BatchHeaderSize), r.codec, r.level)
	records := batch.Skim()
	w := &records.window
	for index := int32(0); index < batch.RecordCount() && w.err == nil && r.fits(); index++ {
		size := w.varint32()
		end := w.position() + size
		if r.verdicts != nil && !r.verdicts[index] {
			w.take(size)
			continue
		}
		w.take(1) // attributes
		timestamp, offsetDelta := batch.baseTimestamp()+w.varint(), int32(w.varint32())
		if batch.HasLogAppendTime() {
			timestamp = batch.MaxTimestamp()
		}
		if r.renumber {
			offsetDelta = header.count
		}
		if header.count == 0 && !r.pinned {
			header.baseTimestamp = timestamp
		}
		header.count, header.maxTimestamp = header.count+1, max(header.maxTimestamp, timestamp)
		r.copyRecord(w, timestamp-header.baseTimestamp, offsetDelta, end-w.position())
	}
	r.out.write(r.pending)
	rewritten := r.out.finish()
	if err := records.Close(); err != nil {
		return nil, err
	}
	if len(rewritten) > r.maxBytes {
		return nil, Errorf(kerr.MessageTooLarge, "record batch exceeds the topic's max.message.bytes once it is encoded with compression %s", r.codec)
	}
	return header.putHeader(rewritten, r.codec), nil
}

// copyRecord writes a record whose key, value and headers are the next bytes of w.
func (r *rewrite) copyRecord(w *window, timestampDelta int64, offsetDelta int32, fieldBytes int) {
	size := 1 + kbin.VarlongLen(timestampDelta) + kbin.VarintLen(offsetDelta) + fieldBytes
	r.pending = append(kbin.AppendVarint(r.pending, int32(size)), 0)
	r.pending = kbin.AppendVarint(kbin.AppendVarlong(r.pending, timestampDelta), offsetDelta)
	w.pass(fieldBytes, func(piece []byte) bool {
		if r.pending = append(r.pending, piece...); len(r.pending) >= windowBytes {
			r.out.write(r.pending)
			r.pending = r.pending[:0]
		}
		return r.fits()
	})
}

func (r *rewrite) fits() bool { return r.out.out.Len() <= r.maxBytes }
