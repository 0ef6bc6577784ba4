package checkpoint

import (
	"encoding/binary"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/format"
	"github.com/klamm/klamm/storage/internal/segment"
)

// Tail follows the [Watermarks] in their file, under a CRC of its own. It guards what has
// been synced since the last checkpoint, or in a log that has none, against flipped bits.
type Tail struct {
	TopicID protocol.UUID
	// The first Size bytes of the segment at BaseOffset are synced, end at EndOffset and have HeaderSum.
	BaseOffset, EndOffset, Size int64
	HeaderSum                   segment.HeaderSum
}

// TailOf describes a segment as it is now.
func TailOf(topicID protocol.UUID, s *segment.Segment) Tail {
	return Tail{topicID, s.BaseOffset, s.EndOffset, s.Size, s.HeaderSum}
}

const tailVersion = 0

func (t Tail) encode() []byte {
	body, _ := binary.Append(nil, binary.BigEndian, t) // fails only for types of no fixed size
	return format.AddChecksum(tailVersion, body)
}

// decodeTail takes the whole file.
func decodeTail(data []byte) (t Tail, err error) {
	body, err := format.StripChecksum(tailVersion, data[min(len(data), watermarksBytes):])
	if err == nil {
		_, err = binary.Decode(body, binary.BigEndian, &t)
	}
	return t, err
}

// DecodeWatermarksFile is [DecodeWatermarks] that also fails for a damaged tail.
func DecodeWatermarksFile(data []byte) (Watermarks, error) {
	marks, err := DecodeWatermarks(data)
	if err == nil && len(data) > watermarksBytes {
		_, err = decodeTail(data)
	}
	return marks, err
}

// CheckHeaders returns damage if a segment that is being read has reached a size for which
// the checkpoint or the tail has another sum.
func (v *Listing) CheckHeaders(baseOffset, size int64, read segment.HeaderSum) error {
	var written segment.HeaderSum
	if v.Tail.BaseOffset == baseOffset && v.Tail.Size == size {
		written = v.Tail.HeaderSum
	} else if saved, _ := v.listed(baseOffset); saved.Size == size {
		written = saved.HeaderSum
	}
	if written.Admits(read) {
		return nil
	}
	return segment.HeadersChanged(v.Dir.Join(format.OffsetFile(baseOffset, format.LogSuffix)))
}
