package protocol

import (
	"bytes"
	"errors"
	"io"
	"math/bits"

	"github.com/klauspost/compress/zstd"
)

const (
	zstdMagic = "\x28\xb5\x2f\xfd"

	// A decoder allocates the window that a frame claims. Levels up to 19 claim at
	// most this much.
	maxUsualZstdWindow = 8 << 20
	// Level 22 claims this much, however small the batch, and Kafka takes no more.
	maxZstdWindow = 128 << 20
	// Kafka does not look at the window of a frame that says it holds only this much.
	zstdOnePassBytes = 16 << 10
	// maxZstdWindowClaim is where the C library gives up on a header.
	maxZstdWindowClaim = 1<<32 - 1
	maxZstdBlock       = 128 << 10
)

// zstdInflater streams a batch frame by frame, so that each frame's window can be
// narrowed to what its blocks could fill.
type zstdInflater struct {
	job  *inflation
	rest []byte
	// frame is what decodes the present frame, or nil between frames.
	frame  *zstd.Decoder
	frames int
	source bytes.Reader
	// usual is kept between batches, and wide only between frames.
	usual, wide *zstd.Decoder
	// held counts what came through the wide decoder.
	held int
}

func (z *zstdInflater) reset(compressed []byte, job *inflation) error {
	z.job, z.rest, z.frame, z.frames, z.held = job, compressed, nil, 0, 0
	return nil
}

func (z *zstdInflater) release() {
	z.job, z.rest, z.frame, z.wide = nil, nil, nil, nil
	z.source.Reset(nil)
}

func (z *zstdInflater) Read(p []byte) (n int, err error) {
	switch {
	case z.frame != nil:
		n, err = z.readFrame(p)
	case len(z.rest) == 0:
		return 0, io.EOF
	default:
		z.job.irregular = z.frames > 0
		err = z.beginFrame()
	}
	// Once one frame is whole, Kafka does not notice that a later one is cut short.
	if z.frames > 1 && errors.Is(err, io.ErrUnexpectedEOF) && len(z.rest) == 0 {
		return n, io.EOF
	}
	return n, err
}

func (z *zstdInflater) readFrame(p []byte) (int, error) {
	n, err := z.frame.Read(p)
	if z.frame == z.wide {
		if z.held += n; z.held > z.job.heldLimit() {
			return 0, errInflatesPast(z.job.heldLimit())
		}
	}
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a stream cut short
		z.frame, err = nil, nil
	}
	return n, err
}

func (z *zstdInflater) beginFrame() error {
	data := z.rest
	z.rest = nil
	z.frames++
	if !beginsLikeZstd(data) {
		return zstd.ErrMagicMismatch
	}
	var header zstd.Header
	if err := header.Decode(data); err != nil {
		return err
	}
	size, maxContent := measureZstdFrame(data, &header)
	frame := data[:min(size, int64(len(data)))]
	z.rest = data[len(frame):]
	switch {
	case !header.Skippable:
		return z.decode(frame, &header, maxContent)
	case size > int64(len(data)):
		return io.ErrUnexpectedEOF
	}
	return nil
}

// decode starts a decoder whose memory follows the frame's real size, not its claim.
func (z *zstdInflater) decode(frame []byte, header *zstd.Header, maxContent int64) (err error) {
	const atWindow, leastWindowLog = 5, 10
	window := header.WindowSize
	if header.SingleSegment {
		window = header.FrameContentSize
	}
	if window > maxZstdWindow && z.job.strict {
		if !header.HasFCS || header.FrameContentSize > zstdOnePassBytes || window > maxZstdWindowClaim {
			return zstd.ErrWindowSizeExceeded
		}
		z.job.irregular = true
	}
	z.source.Reset(frame)
	source, decoder := io.Reader(&z.source), &z.usual
	if limit := z.job.heldLimit(); window > maxUsualZstdWindow {
		if header.HasFCS && header.FrameContentSize > uint64(limit) {
			return errInflatesPast(limit)
		}
		// No match can reach further back than the frame is long.
		windowLog := bits.Len64(uint64(max(min(maxContent, int64(limit)), maxZstdBlock) - 1))
		if !header.SingleSegment && window > 1<<windowLog {
			head := append(bytes.Clone(frame[:atWindow]), byte(windowLog-leastWindowLog)<<3)
			z.source.Reset(frame[len(head):])
			source, window = io.MultiReader(bytes.NewReader(head), source), 1<<windowLog
		}
	}
	if window > maxUsualZstdWindow {
		decoder, z.job.wideWindowBytes = &z.wide, max(z.job.wideWindowBytes, int(window))
	}
	if *decoder == nil {
		if *decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)); err != nil {
			return err
		}
	}
	z.frame = *decoder
	return z.frame.Reset(source)
}

// beginsLikeZstd reports whether data has the magic of a frame, skippable or not,
// or as much of one as fits.
func beginsLikeZstd(data []byte) bool {
	const skippableMagicEnd = "\x2a\x4d\x18"
	n := min(len(data), len(zstdMagic))
	return string(data[:n]) == zstdMagic[:n] || data[0]>>4 == 5 && string(data[1:n]) == skippableMagicEnd[:n-1]
}

// measureZstdFrame returns the size of the first frame, which exceeds that of data
// if it is cut short, and the most that its blocks can decompress to.
func measureZstdFrame(data []byte, header *zstd.Header) (size, maxContent int64) {
	const blockHeaderBytes, checksumBytes, runLengthBlock, compressedBlock = 3, 4, 1, 2
	size = int64(header.HeaderSize)
	if header.Skippable {
		return size + int64(header.SkippableSize), 0
	}
	for last := false; !last; {
		if size+blockHeaderBytes > int64(len(data)) {
			return size + blockHeaderBytes, maxContent
		}
		word := int64(data[size]) | int64(data[size+1])<<8 | int64(data[size+2])<<16
		stored, content := word>>3, word>>3
		switch word >> 1 & 3 {
		case runLengthBlock:
			stored = 1
		case compressedBlock:
			content = maxZstdBlock
		}
		size, maxContent, last = size+blockHeaderBytes+stored, maxContent+content, word&1 != 0
	}
	if header.HasCheckSum {
		size += checksumBytes
	}
	return size, maxContent
}
