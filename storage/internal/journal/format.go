package journal

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/format"
)

const (
	frameHeaderBytes = 16
	entryFixedBytes  = 44
)

// FileName is the name of a journal file. Files are replayed in order of generation.
type FileName struct {
	generation int64
	salt       uint64
}

const journalNameFormat = "klamm-journal.%d.%016x"

func (n FileName) String() string { return fmt.Sprintf(journalNameFormat, n.generation, n.salt) }

// ParseFileName reports whether name is that of a journal file.
func ParseFileName(name string) (n FileName, ok bool) {
	_, err := fmt.Sscanf(name, journalNameFormat, &n.generation, &n.salt)
	return n, err == nil && n.String() == name
}

// Entry says that batches belong at a position in a segment. One with no
// batches revokes the log's earlier entries.
type Entry struct {
	// DirName is the name of the log's directory.
	DirName string
	TopicID protocol.UUID
	// BaseOffset names the segment, and EndOffset is the log's after the batches.
	BaseOffset, Position, EndOffset int64
	Batches                         []byte
}

// beginFrame returns a frame with no entries, in the memory of buffer.
func beginFrame(buffer []byte) []byte { return append(buffer[:0], make([]byte, frameHeaderBytes)...) }

// appendTo adds the entry to a frame, with room for length bytes of batches.
func (e Entry) appendTo(frame []byte, length int) (grown, batches []byte) {
	frame = append(append(append(frame, byte(len(e.DirName))), e.DirName...), e.TopicID[:]...)
	frame = kbin.AppendInt32(kbin.AppendInt64(kbin.AppendInt64(kbin.AppendInt64(frame, e.BaseOffset), e.Position), e.EndOffset), int32(length))
	grown = slices.Grow(frame, length)[:len(frame)+length]
	return grown, grown[len(frame):]
}

// finishFrame fills in the header of a frame for the file of this name.
func (n FileName) finishFrame(frame []byte) {
	entries := frame[frameHeaderBytes:]
	kbin.AppendInt32(kbin.AppendInt32(kbin.AppendInt64(frame[:0], int64(n.salt)), int32(len(entries))), int32(crc32.Checksum(entries, format.Castagnoli)))
}

// Decode returns the entries of a file's sound frames, and the position
// of the first damage, or -1. Only the last frame can be torn, so what is not a
// frame is damage if a frame follows it.
func Decode(name FileName, data []byte) (entries []Entry, damagedAt int) {
	salt, expected := kbin.AppendInt64(nil, int64(name.salt)), 0
	damagedAt = -1
	for position := 0; ; {
		skipped := bytes.Index(data[position:], salt)
		if skipped < 0 {
			return entries, damagedAt
		}
		position += skipped
		framed, length, err := decodeFrame(data[position:])
		if err != nil {
			position++
			continue
		}
		if position != expected && damagedAt < 0 {
			damagedAt = expected
		}
		entries, position = append(entries, framed...), position+length
		expected = position
	}
}

// ErrNoFrame says what is wrong where [Decode] finds damage.
var ErrNoFrame = errors.New("no sound frame begins here")

func decodeFrame(data []byte) (entries []Entry, length int, err error) {
	if len(data) < frameHeaderBytes {
		return nil, 0, ErrNoFrame
	}
	size, rest := int(format.Int32At(data, 8)), data[frameHeaderBytes:]
	if size <= 0 || size > len(rest) || crc32.Checksum(rest[:size], format.Castagnoli) != uint32(format.Int32At(data, 12)) {
		return nil, 0, ErrNoFrame
	}
	for rest = rest[:size]; len(rest) > 0; {
		nameEnd := 1 + int(rest[0])
		if len(rest) < nameEnd+entryFixedBytes {
			return nil, 0, ErrNoFrame
		}
		fixed, after := rest[nameEnd:], rest[nameEnd+entryFixedBytes:]
		entry := Entry{
			DirName: string(rest[1:nameEnd]), TopicID: protocol.UUID(fixed),
			BaseOffset: format.Int64At(fixed, 16), Position: format.Int64At(fixed, 24), EndOffset: format.Int64At(fixed, 32),
		}
		count := int(format.Int32At(fixed, 40))
		if _, isPartition := format.ParsePartitionDir(entry.DirName); !isPartition || count < 0 || count > len(after) {
			return nil, 0, ErrNoFrame
		}
		entry.Batches, rest = after[:count:count], after[count:]
		entries = append(entries, entry)
	}
	return entries, frameHeaderBytes + size, nil
}
