package protocol

import (
	"bytes"
	"errors"
	"io"
	"math/bits"

	"github.com/klauspost/compress/zstd"
)

const (
	// A streaming decoder allocates the window that a frame claims. Levels up to
	// 19 claim at most this much.
	maxStreamedZstdWindow = 8 << 20
	// Level 22 claims this much, however small the batch.
	maxZstdWindow = 128 << 20
	maxZstdBlock  = 128 << 10
)

// zstdInflater streams a batch unless it claims a wide window. Then all of it
// is held at once, so it gets a quarter of the limit, and a small one is decoded
// whole, so that memory follows the real size and not the claim.
type zstdInflater struct {
	io.Reader
	source        bytes.Reader
	stream, whole *zstd.Decoder
}

func (z *zstdInflater) reset(compressed []byte, limit int) (err error) {
	var header zstd.Header
	if err := header.Decode(compressed); err != nil {
		return err
	}
	if header.WindowSize > maxStreamedZstdWindow || header.SingleSegment && header.FrameContentSize > maxStreamedZstdWindow {
		return z.decodeWide(compressed, &header, limit/4)
	}
	if z.stream == nil {
		z.stream, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxStreamedZstdWindow))
		if err != nil {
			return err
		}
	}
	z.source.Reset(compressed)
	z.Reader = z.stream
	return z.stream.Reset(&z.source)
}

func (z *zstdInflater) decodeWide(compressed []byte, header *zstd.Header, limit int) (err error) {
	if z.whole == nil {
		z.whole, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecodeAllCapLimit(true))
		if err != nil {
			return err
		}
	}
	for _, size := range [...]int{limit >> 8, limit >> 4} {
		inflated, err := z.whole.DecodeAll(compressed, make([]byte, 0, size))
		// A block that does not fit can also fail with an error that has no name.
		outOfRoom := errors.Is(err, zstd.ErrDecoderSizeExceeded) || err != nil && len(inflated)+2*maxZstdBlock > size
		if !outOfRoom {
			z.source.Reset(inflated)
			z.Reader = &z.source
			return err
		}
	}
	return z.streamNarrowed(compressed, header, limit)
}

// streamNarrowed reads a frame as if it had claimed a window of the limit, which
// no match can reach beyond. Decoding it whole would cost twice that, since the
// library copies a buffer that overflows.
func (z *zstdInflater) streamNarrowed(compressed []byte, header *zstd.Header, limit int) error {
	const atWindow, leastWindowLog = 5, 10
	if header.HasFCS && header.FrameContentSize > uint64(limit) {
		return errInflatesPast(limit)
	}
	head, windowLog := bytes.Clone(compressed[:atWindow+1]), max(bits.Len(uint(limit-1)), leastWindowLog)
	if !header.SingleSegment && header.WindowSize > 1<<windowLog {
		head[atWindow] = byte(windowLog-leastWindowLog) << 3
	}
	frame := io.MultiReader(bytes.NewReader(head), bytes.NewReader(compressed[len(head):]))
	decoder, err := zstd.NewReader(frame, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(1<<windowLog))
	z.Reader = &boundedReader{source: decoder, limit: limit}
	return err
}

func (z *zstdInflater) release() {
	z.source.Reset(nil)
	z.Reader = nil
}

// boundedReader fails once its source has given more than limit bytes.
type boundedReader struct {
	source      io.Reader
	read, limit int
}

func (b *boundedReader) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	if b.read += n; b.read > b.limit {
		return 0, errInflatesPast(b.limit)
	}
	return n, err
}
