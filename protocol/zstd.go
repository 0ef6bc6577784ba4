package protocol

import (
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
)

const (
	// A streaming decoder allocates the window that a frame claims. Levels up to
	// 19 claim at most this much.
	maxStreamedZstdWindow = 8 << 20
	// Level 22 claims this much, however small the batch.
	maxZstdWindow = 128 << 20
)

// zstdInflater streams a batch unless it claims a wide window. Then it decodes
// it whole, so that memory follows the real size and not the claim, and under
// a quarter of the limit, since all of it is held at once.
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
		return z.decodeWhole(compressed, limit/4)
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

func (z *zstdInflater) decodeWhole(compressed []byte, limit int) (err error) {
	if z.whole == nil {
		z.whole, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecodeAllCapLimit(true))
		if err != nil {
			return err
		}
	}
	for _, size := range [...]int{limit >> 8, limit >> 4, limit} {
		inflated, err := z.whole.DecodeAll(compressed, make([]byte, 0, size))
		if !errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			z.source.Reset(inflated)
			z.Reader = &z.source
			return err
		}
	}
	return errInflatesPast(limit)
}

func (z *zstdInflater) release() { z.source.Reset(nil) }
