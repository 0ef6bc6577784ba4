package storage

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/klamm/klamm/protocol"
)

// A journal file is a row of frames, each of which was synced before the next
// was written. All numbers are big-endian.
//
//	frame: salt uint64, length int32, crc uint32 (Castagnoli), and that many bytes of entries
//	entry: nameLength uint8, name, topicId [16]byte,
//	       baseOffset int64, position int64, endOffset int64, length int32, and that many bytes of batches
//
// The salt is a random number from the file's name. It tells the file's frames
// from those of its earlier uses, and from anything that a record can contain.
const (
	frameHeaderBytes = 16
	entryFixedBytes  = 44
)

// journalName is the name of a journal file. Files are replayed in order of generation.
type journalName struct {
	generation int64
	salt       uint64
}

const journalNameFormat = "klamm-journal.%d.%016x"

func (n journalName) String() string { return fmt.Sprintf(journalNameFormat, n.generation, n.salt) }

func parseJournalName(name string) (n journalName, ok bool) {
	_, err := fmt.Sscanf(name, journalNameFormat, &n.generation, &n.salt)
	return n, err == nil && n.String() == name
}

// journalEntry says that batches belong at a position in a segment. One with no
// batches revokes the log's earlier entries.
type journalEntry struct {
	// dirName is the name of the log's directory.
	dirName string
	topicID protocol.UUID
	// baseOffset names the segment, and endOffset is the log's after the batches.
	baseOffset, position, endOffset int64
	batches                         []byte
}

// beginFrame returns a frame with no entries, in the memory of buffer.
func beginFrame(buffer []byte) []byte { return append(buffer[:0], make([]byte, frameHeaderBytes)...) }

// appendTo adds the entry to a frame, with room for length bytes of batches.
func (e journalEntry) appendTo(frame []byte, length int) (grown, batches []byte) {
	frame = append(append(append(frame, byte(len(e.dirName))), e.dirName...), e.topicID[:]...)
	frame = appendInt32(appendInt64(appendInt64(appendInt64(frame, e.baseOffset), e.position), e.endOffset), int32(length))
	grown = slices.Grow(frame, length)[:len(frame)+length]
	return grown, grown[len(frame):]
}

// finishFrame fills in the header of a frame for the file of this name.
func (n journalName) finishFrame(frame []byte) {
	entries := frame[frameHeaderBytes:]
	appendInt32(appendInt32(appendInt64(frame[:0], int64(n.salt)), int32(len(entries))), int32(crc32.Checksum(entries, castagnoli)))
}

// decodeJournal returns the entries of a file's sound frames, and the position
// of the first damage, or -1. Only the last frame can be torn, so what is not a
// frame is damage if a frame follows it.
func decodeJournal(name journalName, data []byte) (entries []journalEntry, damagedAt int) {
	salt, expected := appendInt64(nil, int64(name.salt)), 0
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

var errNoFrame = errors.New("no sound frame begins here")

func decodeFrame(data []byte) (entries []journalEntry, length int, err error) {
	if len(data) < frameHeaderBytes {
		return nil, 0, errNoFrame
	}
	size, rest := int(int32At(data, 8)), data[frameHeaderBytes:]
	if size <= 0 || size > len(rest) || crc32.Checksum(rest[:size], castagnoli) != uint32(int32At(data, 12)) {
		return nil, 0, errNoFrame
	}
	for rest = rest[:size]; len(rest) > 0; {
		nameEnd := 1 + int(rest[0])
		if len(rest) < nameEnd+entryFixedBytes {
			return nil, 0, errNoFrame
		}
		fixed, after := rest[nameEnd:], rest[nameEnd+entryFixedBytes:]
		entry := journalEntry{
			dirName: string(rest[1:nameEnd]), topicID: protocol.UUID(fixed),
			baseOffset: int64At(fixed, 16), position: int64At(fixed, 24), endOffset: int64At(fixed, 32),
		}
		count := int(int32At(fixed, 40))
		if _, isPartition := parsePartitionDir(entry.dirName); !isPartition || count < 0 || count > len(after) {
			return nil, 0, errNoFrame
		}
		entry.batches, rest = after[:count:count], after[count:]
		entries = append(entries, entry)
	}
	return entries, frameHeaderBytes + size, nil
}
