package protocol

import (
	"bytes"
	"cmp"
	"io"
	"strconv"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kerr"
)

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

var codecNames = [...]string{"none", "gzip", "snappy", "lz4", "zstd"}

func (c Codec) known() bool { return Uncompressed <= c && c <= Zstd }

// String returns the name that a producer's compression.type gives the codec.
func (c Codec) String() string {
	if !c.known() {
		return "codec " + strconv.Itoa(int(c))
	}
	return codecNames[c]
}

// inflater decompresses one batch at a time, and is pooled between them.
type inflater interface {
	io.Reader
	// reset starts on a batch. An inflater that cannot stream fails rather than
	// hold more than limit bytes.
	reset(compressed []byte, limit int) error
	// release drops the batch, and any buffer too large to keep.
	release()
}

var inflaters = [...]sync.Pool{
	Gzip:   {New: func() any { return new(gzipInflater) }},
	Snappy: {New: func() any { return new(snappyInflater) }},
	LZ4:    {New: func() any { return &lz4Inflater{Reader: lz4.NewReader(nil)} }},
	Zstd:   {New: func() any { return new(zstdInflater) }},
}

func errInflatesPast(limit int) error {
	return Errorf(kerr.MessageTooLarge, "record batch decompresses to more than the limit of %d bytes", limit)
}

type gzipInflater struct {
	gzip.Reader
	source bytes.Reader
}

func (g *gzipInflater) reset(compressed []byte, _ int) error {
	g.source.Reset(compressed)
	return g.Reset(&g.source)
}

func (g *gzipInflater) release() { g.source.Reset(nil) }

type lz4Inflater struct {
	*lz4.Reader
	source bytes.Reader
}

func (l *lz4Inflater) reset(compressed []byte, _ int) error {
	l.source.Reset(compressed)
	l.Reset(&l.source)
	return nil
}

func (l *lz4Inflater) release() { l.source.Reset(nil) }

// deflater is what the three stream compressors have in common.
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

// compress appends data to dst in a known codec. Level 0 is the codec's default.
func compress(dst, data []byte, codec Codec, level int) []byte {
	switch codec {
	case Uncompressed:
		return append(dst, data...)
	case Snappy:
		return appendFramedSnappy(dst, data)
	}
	kind := deflaterKind{codec, level}
	pool, ok := deflaters.Load(kind)
	if !ok {
		pool, _ = deflaters.LoadOrStore(kind, &sync.Pool{New: func() any { return newDeflater(kind) }})
	}
	writer := pool.(*sync.Pool).Get().(deflater)
	defer pool.(*sync.Pool).Put(writer)

	// Writes to memory cannot fail.
	out := bytes.NewBuffer(dst)
	writer.Reset(out)
	_, _ = writer.Write(data)
	_ = writer.Close()
	compressed := out.Bytes()
	*out = bytes.Buffer{} // the pooled writer still points here
	return compressed
}

// newDeflater clamps the level to the codec's range, which leaves its
// constructor nothing to refuse.
func newDeflater(kind deflaterKind) deflater {
	switch kind.codec {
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
