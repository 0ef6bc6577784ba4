package record

import (
	"github.com/twmb/franz-go/pkg/kbin"
)

// NewValue begins a value of version 0, which is the only one of every type
// that kmsg does not know.
func NewValue() []byte { return kbin.AppendInt16(make([]byte, 0, 64), 0) }

// AppendStrings appends a compact array of compact strings.
func AppendStrings(dst []byte, values []string) []byte {
	dst = kbin.AppendCompactArrayLen(dst, len(values))
	for _, value := range values {
		dst = kbin.AppendCompactString(dst, value)
	}
	return dst
}

// AppendInt32s appends a compact array of int32.
func AppendInt32s(dst []byte, values []int32) []byte {
	dst = kbin.AppendCompactArrayLen(dst, len(values))
	for _, value := range values {
		dst = kbin.AppendInt32(dst, value)
	}
	return dst
}

// AppendTags ends a struct with its tagged fields, numbered from 0. A nil
// field has its default, and is left out.
func AppendTags(dst []byte, fields ...[]byte) []byte {
	var count uint32
	for _, field := range fields {
		if field != nil {
			count++
		}
	}
	dst = kbin.AppendUvarint(dst, count)
	for tag, field := range fields {
		if field != nil {
			dst = kbin.AppendUvarint(dst, uint32(tag))
			dst = append(kbin.AppendUvarint(dst, uint32(len(field))), field...)
		}
	}
	return dst
}

// OptionalInt64 returns the tagged field for a number whose default is zero.
func OptionalInt64(value int64) []byte {
	if value == 0 {
		return nil
	}
	return kbin.AppendInt64(nil, value)
}

// Reader reads a flexible value. After a fault every read gives zero and
// Complete gives the error.
type Reader struct{ kbin.Reader }

// NewReader returns a reader just past a value's version.
func NewReader(value []byte) *Reader {
	reader := &Reader{kbin.Reader{Src: value}}
	reader.Int16()
	return reader
}

// Each reads a compact array, calling element to read each of its elements.
func (r *Reader) Each(element func()) {
	for n := r.CompactArrayLen(); n > 0 && r.Ok(); n-- {
		element()
	}
}

// Strings reverses [AppendStrings].
func (r *Reader) Strings() (values []string) {
	r.Each(func() { values = append(values, r.CompactString()) })
	return values
}

// Int32s reverses [AppendInt32s].
func (r *Reader) Int32s() (values []int32) {
	r.Each(func() { values = append(values, r.Int32()) })
	return values
}

// Tags reads the end of a struct. It gives each tagged field to the function
// at its number, and skips those that have none.
func (r *Reader) Tags(fields ...func(*Reader)) {
	for n := r.Uvarint(); n > 0 && r.Ok(); n-- {
		tag := r.Uvarint()
		field := Reader{kbin.Reader{Src: r.Span(int(r.Uvarint()))}}
		if r.Ok() && tag < uint32(len(fields)) {
			if fields[tag](&field); !field.Ok() {
				r.Span(-1) // a field's fault is the value's
			}
		}
	}
}
