package protocol

import (
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
)

// HeldBytes returns the most memory that decompressing the batch may take, if
// that is more than a pooled codec has: a large block of snappy and a wide zstd
// window are held whole. Otherwise it returns 0. The batch need not have been checked.
func (b Batch) HeldBytes() int {
	if len(b) <= BatchHeaderSize {
		return 0
	}
	switch compressed := b[BatchHeaderSize:]; b.Codec() {
	case Snappy:
		return largestSnappyBlock(compressed)
	case Zstd:
		return widestZstdWindow(compressed)
	default:
		return 0
	}
}

func largestSnappyBlock(compressed []byte) (largest int) {
	if len(compressed)*maxSnappyRatio <= maxPooledBytes {
		return 0
	}
	var blocks snappyInflater
	for err := blocks.reset(compressed, new(inflation)); err == nil; {
		var block []byte
		block, err = blocks.nextBlock()
		// A block with no size, or one that it cannot fill, is refused before anything is allocated.
		if size, _ := snappy.DecodedLen(block); size > maxPooledBytes && size/maxSnappyRatio <= len(block) {
			largest = max(largest, size)
		}
	}
	return largest
}

func widestZstdWindow(compressed []byte) (widest int) {
	var header zstd.Header
	for len(compressed) > 0 && header.Decode(compressed) == nil {
		size, maxContent := measureZstdFrame(compressed, &header)
		window := header.WindowSize
		if header.SingleSegment {
			window = header.FrameContentSize
		} else {
			window = min(window, 2*uint64(maxContent)) // it is narrowed to a power of two
		}
		if window > maxUsualZstdWindow {
			widest = max(widest, int(min(window, maxZstdWindow)))
		}
		compressed = compressed[min(size, int64(len(compressed))):]
	}
	return widest
}
