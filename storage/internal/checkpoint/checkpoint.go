package checkpoint

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/format"
	"github.com/klamm/klamm/storage/internal/producers"
	"github.com/klamm/klamm/storage/internal/segment"
)

// Checkpoint describes a log up to an offset: the segments that it lists are on
// disk as described, and so are the epochs and a snapshot of the producers.
//
// A segment that it leaves out is read when the log opens. So whatever is about
// to change a synced segment first saves a checkpoint without it.
type Checkpoint struct {
	Head
	Segments []segment.Saved
	Decided  []producers.Decision
	// Epochs is the history of leaders, as in leader-epoch-checkpoint, which
	// has no checksum. If it is empty, that file is all there is.
	Epochs string
}

// Head is the part of a checkpoint that has a fixed size.
type Head struct {
	TopicID protocol.UUID
	Watermarks
	DirtyOffset int64
}

// Version 0 lacks the epochs, and the header sum at the end of each segment.
const version = 1

// Encode returns the content of the file.
func (c Checkpoint) Encode() []byte {
	var body []byte
	for _, part := range []any{c.Head, [2]int32{int32(len(c.Segments)), int32(len(c.Decided))}, c.Segments, c.Decided} {
		body, _ = binary.Append(body, binary.BigEndian, part) // fails only for types of no fixed size
	}
	return format.AddChecksum(version, append(body, c.Epochs...))
}

// Decode undoes [Checkpoint.Encode].
func Decode(data []byte) (c Checkpoint, err error) {
	entry := make([]byte, binary.Size(segment.Saved{}))
	stored := entry
	body, err := format.StripChecksum(version, data)
	if old, notOld := format.StripChecksum(0, data); notOld == nil {
		body, err, stored = old, nil, entry[:len(entry)-binary.Size(segment.HeaderSum(0))]
	}
	if err != nil {
		return c, err
	}
	var counts [2]uint32
	reader := bytes.NewBuffer(body)
	read := func(part any) error { return binary.Read(reader, binary.BigEndian, part) }
	if err := errors.Join(read(&c.Head), read(&counts)); err != nil {
		return c, err
	}
	epochBytes := int64(reader.Len()) - int64(counts[0])*int64(len(stored)) - int64(counts[1])*int64(binary.Size(producers.Decision{}))
	if epochBytes < 0 || epochBytes > 0 && len(stored) < len(entry) {
		return c, errors.New("the number of entries does not match the size")
	}
	c.Segments, c.Decided = make([]segment.Saved, counts[0]), make([]producers.Decision, counts[1])
	for i := range c.Segments {
		copy(stored, reader.Next(len(stored)))
		if _, err := binary.Decode(entry, binary.BigEndian, &c.Segments[i]); err != nil {
			return c, err
		}
	}
	err = read(c.Decided)
	c.Epochs = reader.String()
	return c, err
}

// Last returns the last segment that the checkpoint lists, if it lists any.
func (c Checkpoint) Last() (segment.Saved, bool) {
	if len(c.Segments) == 0 {
		return segment.Saved{}, false
	}
	return c.Segments[len(c.Segments)-1], true
}

// Without leaves out the segments that begin from from up to to.
func (c Checkpoint) Without(from, to int64) Checkpoint {
	c.Segments = slices.DeleteFunc(slices.Clone(c.Segments), func(s segment.Saved) bool { return from <= s.BaseOffset && s.BaseOffset < to })
	return c
}
