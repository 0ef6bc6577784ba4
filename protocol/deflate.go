package protocol

import (
	"bytes"
	"cmp"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// deflater is what the stream compressors have in common.
type deflater interface {
	io.WriteCloser
	Reset(io.Writer)
}

type deflaterKind struct {
	codec Codec
	level int
}

// deflaters holds a *sync.Pool for each deflaterKind that has been used.
var deflaters sync.Map

// deflation compresses into memory, where writes cannot fail.
type deflation struct {
	out    bytes.Buffer
	writer deflater
	pool   *sync.Pool
}

// beginDeflation appends to dst in a known codec. Level 0 is the codec's default.
func beginDeflation(dst []byte, codec Codec, level int) *deflation {
	kind := deflaterKind{codec, level}
	pool, ok := deflaters.Load(kind)
	if !ok {
		pool, _ = deflaters.LoadOrStore(kind, &sync.Pool{New: func() any { return newDeflater(kind) }})
	}
	d := &deflation{out: *bytes.NewBuffer(dst), pool: pool.(*sync.Pool)}
	d.writer = d.pool.Get().(deflater)
	d.writer.Reset(&d.out)
	return d
}

func (d *deflation) write(data []byte) { _, _ = d.writer.Write(data) }

func (d *deflation) finish() []byte {
	_ = d.writer.Close()
	compressed := d.out.Bytes()
	d.out = bytes.Buffer{} // the pooled writer still points here
	d.pool.Put(d.writer)
	return compressed
}

func compress(dst, data []byte, codec Codec, level int) []byte {
	d := beginDeflation(dst, codec, level)
	d.write(data)
	return d.finish()
}

type plainDeflater struct{ io.Writer }

func (p *plainDeflater) Reset(out io.Writer) { p.Writer = out }
func (*plainDeflater) Close() error          { return nil }

// newDeflater clamps the level to the codec's range, which leaves its
// constructor nothing to refuse.
func newDeflater(kind deflaterKind) deflater {
	switch kind.codec {
	case Uncompressed:
		return new(plainDeflater)
	case Snappy:
		return new(snappyDeflater)
	case Gzip:
		level := cmp.Or(min(max(kind.level, 0), gzip.BestCompression), gzip.DefaultCompression)
		writer, _ := gzip.NewWriterLevel(nil, level)
		return writer
	case LZ4:
		// Kafka takes its default level, 9, to mean the fast compressor.
		level := lz4.Fast
		if kind.level > 0 && kind.level != 9 {
			level = lz4.Level1 << (min(kind.level, 17) / 2)
		}
		writer := lz4.NewWriter(nil)
		_ = writer.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false), lz4.CompressionLevelOption(level))
		return writer
	default:
		writer, _ := zstd.NewWriter(nil,
			zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(cmp.Or(kind.level, 3))),
			zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithEncoderCRC(false))
		return writer
	}
}
