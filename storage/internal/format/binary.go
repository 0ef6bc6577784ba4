package format

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kbin"
)

// Int16At reads the big-endian number at a position, which must lie within data.
func Int16At(data []byte, at int) int16 { return int16(binary.BigEndian.Uint16(data[at:])) }

// Int32At is like [Int16At].
func Int32At(data []byte, at int) int32 { return int32(binary.BigEndian.Uint32(data[at:])) }

// Int64At is like [Int16At].
func Int64At(data []byte, at int) int64 { return int64(binary.BigEndian.Uint64(data[at:])) }

// Castagnoli is the table of every CRC in a log's files.
var Castagnoli = crc32.MakeTable(crc32.Castagnoli)

// AddChecksum puts a version and a CRC before body, as Kafka does for a snapshot
// and Klamm for its own files.
func AddChecksum(version int16, body []byte) []byte {
	head := kbin.AppendInt16(make([]byte, 0, 6+len(body)), version)
	return append(kbin.AppendInt32(head, int32(crc32.Checksum(body, Castagnoli))), body...)
}

// StripChecksum undoes [AddChecksum], and fails unless the version and the CRC match.
func StripChecksum(version int16, data []byte) (body []byte, err error) {
	switch {
	case len(data) < 6:
		return nil, fmt.Errorf("%d bytes are too few", len(data))
	case Int16At(data, 0) != version:
		return nil, fmt.Errorf("the version is %d, not %d", Int16At(data, 0), version)
	case uint32(Int32At(data, 2)) != crc32.Checksum(data[6:], Castagnoli):
		return nil, errors.New("the content does not match its checksum")
	}
	return data[6:], nil
}
