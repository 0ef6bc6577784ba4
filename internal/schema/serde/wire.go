package serde

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/klamm/klamm/internal/schema"
)

// The headers that name the schemas of a record's key and value. The last one
// counts, and comes before any prefix.
const (
	KeyHeader   = "__key_schema_id"
	ValueHeader = "__value_schema_id"
)

// A prefix or a header opens with a magic byte, which says what follows.
const (
	magicID   = 0
	magicGUID = 1
)

// ErrNoID is the error for data that names no schema.
var ErrNoID = errors.New("it has no schema id, in its first bytes or in a header")

// ID names a schema: by its GUID if that is not zero, and otherwise by its number.
type ID struct {
	Number int32
	GUID   [16]byte
}

// HasGUID reports which of the two names the schema.
func (id ID) HasGUID() bool { return id.GUID != [16]byte{} }

func (id ID) String() string {
	if g := id.GUID; id.HasGUID() {
		return fmt.Sprintf("%x-%x-%x-%x-%x", g[:4], g[4:6], g[6:8], g[8:10], g[10:])
	}
	return fmt.Sprint(id.Number)
}

// Framed is a key or a value that names its schema.
type Framed struct {
	ID ID
	// opening is the data, or else its header, from the magic byte on.
	opening []byte
	// rest follows the id. It opens with Protobuf's message indexes, which only the schema's type reveals.
	rest []byte
	// data is the whole payload, if the id is in a header.
	data     []byte
	inHeader bool
}

// Unframe finds the id of a key or a value. Header is the value of its record's
// [KeyHeader] or [ValueHeader], or nil. It allocates nothing.
func Unframe(data, header []byte) (Framed, error) {
	f := Framed{rest: data}
	if header != nil {
		f = Framed{rest: header, data: data, inHeader: true}
	}
	f.opening = f.rest
	switch b := f.rest; {
	case len(b) >= 5 && b[0] == magicID:
		f.ID.Number, f.rest = int32(binary.BigEndian.Uint32(b[1:])), b[5:]
	case len(b) >= 17 && b[0] == magicGUID:
		f.ID.GUID, f.rest = [16]byte(b[1:]), b[17:]
	default:
		return f, ErrNoID
	}
	return f, nil
}

// Payload returns the arguments for Decode or Check of the schema that the id names.
func (f Framed) Payload(language schema.Type) (payload []byte, message []int, err error) {
	payload = f.rest
	if language == schema.Protobuf {
		message, payload, err = readIndexes(payload)
	}
	if f.inHeader {
		payload = f.data
	}
	return payload, message, err
}

var errIndexes = errors.New("its Protobuf message indexes are missing or damaged")

// readIndexes reads a count and as many indexes. A count of 0 stands for the first message.
func readIndexes(b []byte) (indexes []int, rest []byte, err error) {
	count, size := binary.Varint(b)
	if size <= 0 || count < 0 || count > schema.MaxDepth {
		return nil, nil, errIndexes
	}
	b, indexes = b[size:], make([]int, max(count, 1))
	for i := range count {
		index, size := binary.Varint(b)
		if size <= 0 || index < 0 || index > schema.MaxBytes {
			return nil, nil, errIndexes
		}
		indexes[i], b = int(index), b[size:]
	}
	return indexes, b, nil
}

// Frame puts the prefix for a schema's id before a payload. Message is as for [schema.Schema.Encode].
func Frame(id int32, language schema.Type, message []int, payload []byte) []byte {
	framed := binary.BigEndian.AppendUint32([]byte{magicID}, uint32(id))
	if language == schema.Protobuf {
		if len(message) == 1 && message[0] == 0 {
			message = nil
		}
		framed = binary.AppendVarint(framed, int64(len(message)))
		for _, index := range message {
			framed = binary.AppendVarint(framed, int64(index))
		}
	}
	return append(framed, payload...)
}
