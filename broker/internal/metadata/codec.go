package metadata

import (
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/klamm/klamm/protocol"
)

var errMalformed = errors.New("a field is cut short or out of range")

// codec writes fields or reads them, so that one function gives a record's
// layout in both directions and the two cannot drift apart. Writing modifies
// no field. Reading copies, and after an error it leaves every field zero.
type codec struct {
	written []byte
	// layout is the number of the current record's layout.
	layout int8

	reading bool
	unread  []byte
	err     error
}

func (c *codec) fail() { c.err, c.unread = errMalformed, nil }

// take consumes size bytes, or fails and returns nil.
func (c *codec) take(size int) []byte {
	if size > len(c.unread) {
		c.fail()
		return nil
	}
	taken := c.unread[:size]
	c.unread = c.unread[size:]
	return taken
}

// integer is a zigzag varint, whatever the width of the field.
func integer[T ~uint8 | ~int8 | ~int16 | ~int32 | ~int64 | ~int](c *codec, field *T) {
	if !c.reading {
		c.written = binary.AppendVarint(c.written, int64(*field))
		return
	}
	value, size := binary.Varint(c.unread)
	if size <= 0 || int64(T(value)) != value {
		c.fail()
		return
	}
	*field, c.unread = T(value), c.unread[size:]
}

// count writes a number of items and returns it, or reads one. Every item takes
// a byte at least, which bounds what a damaged count can make a reader allocate.
func (c *codec) count(items int) int {
	integer(c, &items)
	if c.reading && (items < 0 || items > len(c.unread)) {
		c.fail()
		return 0
	}
	return items
}

func (c *codec) bool(field *bool) {
	var number int8
	if *field {
		number = 1
	}
	if integer(c, &number); c.reading {
		*field = number != 0
	}
}

func (c *codec) float(field *float64) {
	bits := int64(math.Float64bits(*field))
	if integer(c, &bits); c.reading {
		*field = math.Float64frombits(uint64(bits))
	}
}

func (c *codec) string(field *string) {
	if size := c.count(len(*field)); c.reading {
		*field = string(c.take(size))
	} else {
		c.written = append(c.written, *field...)
	}
}

func (c *codec) nullableString(field **string) {
	present := *field != nil
	if c.bool(&present); !present {
		return
	}
	if c.reading {
		*field = new(string)
	}
	c.string(*field)
}

func (c *codec) bytes(field *[]byte) {
	if size := c.count(len(*field)); c.reading {
		*field = append([]byte(nil), c.take(size)...)
	} else {
		c.written = append(c.written, *field...)
	}
}

func (c *codec) uuid(field *protocol.UUID) {
	if c.reading {
		copy(field[:], c.take(len(field)))
	} else {
		c.written = append(c.written, field[:]...)
	}
}

// list is a count and then the items. An empty one reads back as nil.
func list[T any](c *codec, field *[]T, item func(*codec, *T)) {
	if size := c.count(len(*field)); c.reading && size > 0 {
		*field = make([]T, size)
	}
	for i := range *field {
		item(c, &(*field)[i])
	}
}

// dictionary is a count and then the keys and values, in the order of the keys.
// An empty one reads back as nil.
func dictionary[V any](c *codec, field *map[string]V, item func(*codec, *V)) {
	size := c.count(len(*field))
	if !c.reading {
		for _, key := range slices.Sorted(maps.Keys(*field)) {
			c.string(&key)
			item(c, new((*field)[key]))
		}
		return
	}
	if size > 0 {
		*field = make(map[string]V)
	}
	for range size {
		var key string
		var value V
		c.string(&key)
		item(c, &value)
		(*field)[key] = value
	}
}
