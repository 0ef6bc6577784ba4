package protocol

import (
	"encoding/binary"
	"io"

	"github.com/twmb/franz-go/pkg/kerr"
)

const (
	// windowBytes holds a whole block of Java's lz4 or snappy with room to spare.
	windowBytes = 128 << 10
	// maxPooledBytes keeps one huge batch from pinning its buffers.
	maxPooledBytes = 4 << 20
)

// window is a cursor over the records of a batch. Uncompressed records are read
// in place; compressed ones slide through a buffer, so a batch of any size can
// be checked in constant memory. After the first error it yields only zeros.
type window struct {
	// unread is the bytes at hand, and end their end's position in the records.
	unread []byte
	end    int
	err    error

	codec    Codec
	inflater inflater // nil if there is nothing more to inflate
	job      inflation
	// broken is the codec's error. It counts once the bytes before it have run out.
	broken error
	buffer []byte
}

func (w *window) open(batch Batch, job inflation) {
	*w = window{codec: batch.Codec(), job: job, buffer: w.buffer}
	records := batch[BatchHeaderSize:]
	switch {
	case !w.codec.known():
		w.fail(Errorf(kerr.UnknownServerError, "record batch is compressed with unknown %s", w.codec))
	case w.codec == Uncompressed || batch.RecordCount() == 0:
		w.unread, w.end = records, len(records)
	default:
		w.inflater = inflaters[w.codec].Get().(inflater)
		if err := w.inflater.reset(records, &w.job); err != nil {
			w.fail(w.codec.refusal(err))
		}
	}
}

func (w *window) close() {
	w.stopInflating()
	w.unread = nil
	if cap(w.buffer) > maxPooledBytes {
		w.buffer = nil
	}
}

func (w *window) stopInflating() {
	if w.inflater != nil {
		w.inflater.release()
		inflaters[w.codec].Put(w.inflater)
		w.inflater = nil
	}
}

func (w *window) fail(err error) {
	if w.err == nil {
		w.err = err
	}
	w.unread = nil
	w.stopInflating()
}

func (w *window) malformed(what string) {
	switch {
	case w.err != nil:
	case w.broken != nil:
		w.fail(w.broken)
	default:
		w.fail(Errorf(kerr.InvalidRecord, "record batch is malformed: %s", what))
	}
}

// expectEnd checks what follows the last record. In a stored batch, compressed
// bytes there are left unread: Kafka stores some that only its own codecs pass over.
func (w *window) expectEnd() {
	if w.codec != Uncompressed && !w.job.strict {
		return
	}
	if w.fill(1); len(w.unread) > 0 || w.broken != nil {
		w.malformed("bytes follow the last record that its header counts")
	}
}

func (w *window) position() int { return w.end - len(w.unread) }

// fill brings size bytes to hand, or all that are left. Unless they already
// are, it spoils the slices taken so far.
func (w *window) fill(size int) {
	for len(w.unread) < size && w.inflater != nil {
		// The buffer grows with the bytes that came, never with the size claimed.
		if len(w.unread) == len(w.buffer) {
			w.buffer = make([]byte, max(windowBytes, min(4*len(w.buffer), size)))
		}
		held := len(w.unread)
		if held > 0 && &w.unread[0] != &w.buffer[0] {
			copy(w.buffer, w.unread)
		}
		n, err := w.inflater.Read(w.buffer[held:])
		w.unread, w.end = w.buffer[:held+n], w.end+n
		switch {
		case w.end > w.job.limit:
			w.fail(errInflatesPast(w.job.limit))
		case err == io.EOF: //nolint:errorlint // a wrapped EOF is a stream cut short
			w.stopInflating()
		case err != nil:
			w.broken = w.codec.refusal(err)
			w.stopInflating()
		}
	}
}

func (w *window) varint() int64 {
	if len(w.unread) > 0 && w.unread[0] < 0x80 {
		b := int64(w.unread[0])
		w.unread = w.unread[1:]
		return b>>1 ^ -(b & 1)
	}
	w.fill(binary.MaxVarintLen64)
	value, size := binary.Varint(w.unread)
	if size <= 0 {
		w.malformed("it ends early, or holds a number that is too long")
		return 0
	}
	w.unread = w.unread[size:]
	return value
}

// varint32 is varint for a field that consumers read as five bytes at most.
func (w *window) varint32() int {
	start := w.position()
	value := w.varint()
	if value != int64(int32(value)) || w.position()-start > binary.MaxVarintLen32 {
		w.malformed("it holds a number that is too long")
		return 0
	}
	return int(value)
}

// take returns the next size bytes, or nil if size is negative. Bytes that are
// not at hand are skipped, and an empty slice stands for them.
func (w *window) take(size int) []byte {
	if size < 0 {
		return nil
	}
	if size <= len(w.unread) && w.unread != nil {
		taken := w.unread[:size:size]
		w.unread = w.unread[size:]
		return taken
	}
	if w.pass(size, func([]byte) bool { return true }); w.err != nil {
		return nil
	}
	return []byte{}
}

// pass shows visit the next size bytes, piece by piece, while it returns true.
func (w *window) pass(size int, visit func([]byte) bool) {
	for size > 0 {
		if w.fill(1); len(w.unread) == 0 {
			w.malformed("a record reaches past its end")
			return
		}
		piece := w.unread[:min(size, len(w.unread))]
		w.unread, size = w.unread[len(piece):], size-len(piece)
		if !visit(piece) {
			return
		}
	}
}
