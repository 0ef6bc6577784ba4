package protocol

import (
	"errors"
	"io"
	"sync"

	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kerr"
)

// inflation holds the terms on which one batch is decompressed, and what the
// inflater found.
type inflation struct {
	// limit bounds the decompressed bytes.
	limit int
	// strict refuses every framing that Kafka refuses. Without it, the framings
	// that Klamm's first release stored are read as well.
	strict bool

	// irregular says that Kafka takes the framing, but that some client other than
	// Java's fails on it or stops early.
	irregular bool
	// wideWindowBytes is the memory that a zstd window of unusual size took.
	wideWindowBytes int
}

// heldLimit bounds the bytes of a form that cannot be checked in little memory.
func (job *inflation) heldLimit() int { return job.limit / 4 }

// snappyBlockLimit is more generous than heldLimit under a small limit, because
// librdkafka sends every batch as one block.
func (job *inflation) snappyBlockLimit() int {
	if !job.strict {
		return job.limit
	}
	return max(job.heldLimit(), minInflatedLimit)
}

// inflater decompresses one batch at a time, and is pooled between them.
type inflater interface {
	io.Reader
	// reset starts on a batch.
	reset(compressed []byte, job *inflation) error
	// release drops the batch, and any buffer too large to keep.
	release()
}

var inflaters = [...]sync.Pool{
	Gzip:   {New: func() any { return new(gzipInflater) }},
	Snappy: {New: func() any { return new(snappyInflater) }},
	LZ4:    {New: func() any { return &lz4Inflater{frames: lz4.NewReader(nil)} }},
	Zstd:   {New: func() any { return new(zstdInflater) }},
}

func errInflatesPast(limit int) error {
	return Errorf(kerr.MessageTooLarge, "record batch decompresses to more than the limit of %d bytes", limit)
}

// refusal gives an inflater's error the code that Kafka answers a broken stream with.
func (c Codec) refusal(err error) error {
	if errors.Is(err, kerr.MessageTooLarge) {
		return err
	}
	return Errorf(kerr.UnknownServerError, "record batch is not valid %s: %w", c, err)
}

// Decompress returns the records of a stored batch, given the bytes after its
// header. It reads every framing that Kafka or Klamm may have stored, up to 1 GiB.
func (c Codec) Decompress(compressed []byte) ([]byte, error) {
	switch {
	case c == Uncompressed:
		return compressed, nil
	case !c.known():
		return nil, c.refusal(errors.ErrUnsupported)
	}
	records, err := c.inflateAll(compressed, storedBatch)
	if err != nil && c == LZ4 {
		// Kafka reads one frame, whatever follows it.
		return c.inflateAll(compressed, inflation{limit: storedBatch.limit, strict: true})
	}
	return records, err
}

func (c Codec) inflateAll(compressed []byte, job inflation) ([]byte, error) {
	source := inflaters[c].Get().(inflater)
	defer inflaters[c].Put(source)
	defer source.release()
	if err := source.reset(compressed, &job); err != nil {
		return nil, c.refusal(err)
	}
	records, err := io.ReadAll(io.LimitReader(source, int64(job.limit)+1))
	switch {
	case err != nil:
		return nil, c.refusal(err)
	case len(records) > job.limit:
		return nil, errInflatesPast(job.limit)
	}
	return records, nil
}
