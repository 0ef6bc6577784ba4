package avro

import (
	wire "encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/twmb/avro"

	"github.com/klamm/klamm/internal/schema"
)

const (
	// Some values take no bytes, so a payload gets this many steps for each of its own, and stepsForFree more.
	stepsPerByte = 16
	stepsForFree = 1 << 12
	// maxJSONBytes stops long field names from multiplying a payload.
	maxJSONBytes = 64 << 20
	// maxDecimalBytes holds maxDecimalDigits.
	maxDecimalBytes = 420
)

var errCutShort = errors.New("the data ends too soon")

// Decode gives plain JSON: a union is its branch's value, a decimal is a number,
// and other bytes are a string with a character for each.
func (s *Schema) Decode(payload []byte, _ []int) ([]byte, error) {
	d := decoder{rest: payload, prints: true}
	err := d.all(s.root)
	return d.json, err
}

// Check implements [schema.Schema].
func (s *Schema) Check(payload []byte, _ []int) error {
	d := decoder{rest: payload}
	return d.all(s.root)
}

// decoder walks a payload. After an error it reads zeroes.
type decoder struct {
	rest   []byte
	steps  int
	prints bool
	json   []byte
	err    error
}

func (d *decoder) all(root *node) error {
	d.steps = stepsForFree + stepsPerByte*len(d.rest)
	if d.value(root, 0); len(d.rest) > 0 {
		d.fail(fmt.Errorf("%d bytes follow the value", len(d.rest)))
	}
	if d.err != nil {
		d.json = nil
	}
	return d.err
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err, d.rest = err, nil
	}
}

func (d *decoder) value(n *node, depth int) {
	if d.steps--; d.steps < 0 || depth > schema.MaxDepth || len(d.json) > maxJSONBytes {
		d.fail(fmt.Errorf("the value is %w", schema.ErrTooComplex))
		return
	}
	switch n.kind {
	case null:
		d.print("null")
	case boolean:
		if b := d.take(1); len(b) == 1 && b[0] > 1 {
			d.fail(fmt.Errorf("%d is not a boolean", b[0]))
		} else if len(b) == 1 {
			d.print(strconv.FormatBool(b[0] == 1))
		}
	case int32s, int64s:
		if number := d.long(); n.kind == int32s && int64(int32(number)) != number {
			d.fail(fmt.Errorf("%d is too large for an int", number))
		} else if d.prints {
			d.json = strconv.AppendInt(d.json, number, 10)
		}
	case float:
		if b := d.take(4); b != nil && d.prints {
			d.printFloat(float64(math.Float32frombits(wire.LittleEndian.Uint32(b))), 32)
		}
	case double:
		if b := d.take(8); b != nil && d.prints {
			d.printFloat(math.Float64frombits(wire.LittleEndian.Uint64(b)), 64)
		}
	case text:
		d.text()
	case binary:
		d.printBytes(n, d.take(d.long()))
	case fixed:
		d.printBytes(n, d.take(int64(n.size)))
	case enum:
		if i, ok := d.index(len(n.symbols), "symbol"); ok && d.prints {
			d.json = appendString(d.json, n.symbols[i])
		}
	case union:
		if i, ok := d.index(len(n.branches), "branch"); ok {
			d.value(n.branches[i], depth)
		}
	case record:
		d.record(n, depth)
	case array:
		d.print("[")
		d.blocks(n, depth)
		d.print("]")
	case mapping:
		d.print("{")
		d.blocks(n, depth)
		d.print("}")
	}
}

func (d *decoder) record(n *node, depth int) {
	d.print("{")
	for _, f := range n.fields {
		if d.prints {
			d.json = append(appendString(separate(d.json), f.name), ':')
		}
		if d.value(f.typ, depth+1); d.err != nil {
			d.err = inField(f.name, d.err)
			return
		}
	}
	d.print("}")
}

func (d *decoder) blocks(n *node, depth int) {
	for count := d.long(); count != 0; count = d.long() {
		if count < 0 {
			count = -count
			d.long() // the block's size in bytes
		}
		for ; count != 0 && d.err == nil; count-- {
			if d.prints {
				d.json = separate(d.json)
			}
			if n.kind == mapping {
				d.text()
				d.print(":")
			}
			d.value(n.element, depth+1)
		}
	}
}

func (d *decoder) long() int64 {
	number, size := wire.Varint(d.rest)
	switch {
	case size == 0:
		d.fail(errCutShort)
	case size < 0:
		d.fail(errors.New("a number is too long"))
	default:
		d.rest = d.rest[size:]
	}
	return number
}

func (d *decoder) take(size int64) (taken []byte) {
	if size < 0 || size > int64(len(d.rest)) {
		d.fail(fmt.Errorf("%w for a length of %d", errCutShort, size))
		return nil
	}
	taken, d.rest = d.rest[:size], d.rest[size:]
	return taken
}

func (d *decoder) index(count int, noun string) (int64, bool) {
	i := d.long()
	if i < 0 || i >= int64(count) {
		d.fail(fmt.Errorf("there is no %s %d", noun, i))
	}
	return i, d.err == nil
}

func (d *decoder) text() {
	if b := d.take(d.long()); !utf8.Valid(b) {
		d.fail(errors.New("a string is not UTF-8"))
	} else if d.prints {
		d.json = appendString(d.json, string(b))
	}
}

func (d *decoder) print(s string) {
	if d.prints {
		d.json = append(d.json, s...)
	}
}

// printFloat spells what JSON has no number for as Java's Avro does.
func (d *decoder) printFloat(number float64, bits int) {
	switch size := math.Abs(number); {
	case math.IsNaN(number):
		d.print(`"NaN"`)
	case math.IsInf(number, 1):
		d.print(`"Infinity"`)
	case math.IsInf(number, -1):
		d.print(`"-Infinity"`)
	case size == 0 || 1e-6 <= size && size < 1e21:
		d.json = strconv.AppendFloat(d.json, number, 'f', -1, bits)
	default:
		d.json = strconv.AppendFloat(d.json, number, 'e', -1, bits)
	}
}

func (d *decoder) printBytes(n *node, b []byte) {
	if !d.prints {
		return
	}
	if scale, ok := n.decimalScale(); ok && len(b) <= maxDecimalBytes {
		d.print(avro.RatFromBytes(b, scale).FloatString(scale))
		return
	}
	characters := make([]rune, len(b))
	for i, one := range b {
		characters[i] = rune(one)
	}
	d.json = appendString(d.json, string(characters))
}

// fieldError says where in a value something is wrong.
type fieldError struct {
	path string
	err  error
}

func (e *fieldError) Error() string { return fmt.Sprintf("field %.300s: %v", e.path, e.err) }
func (e *fieldError) Unwrap() error { return e.err }

func inField(name string, err error) error {
	if inner, ok := errors.AsType[*fieldError](err); ok {
		return &fieldError{name + "." + inner.path, inner.err}
	}
	return &fieldError{name, err}
}
