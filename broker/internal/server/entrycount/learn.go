package entrycount

import (
	"bytes"
	"reflect"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

type layout struct {
	root     shape
	flexible bool
}

// layouts holds a *layout for each key<<16|version that has been needed.
var layouts sync.Map

func layoutOf(key kmsg.Key, version int16) *layout {
	id := int32(key)<<16 | int32(version)
	if known, ok := layouts.Load(id); ok {
		return known.(*layout)
	}

	request := key.Request()
	request.SetVersion(version)
	l := &layout{root: learner{request}.structure(reflect.ValueOf(request).Elem()), flexible: request.IsFlexible()}
	layouts.Store(id, l)
	return l
}

// learner finds a request's layout by watching kmsg encode it, so that there is
// no second copy of the schemas to keep in step. kmsg declares fields in wire
// order; what is left to learn is which of them a version has in line.
//
// A field is absent if changing it changes nothing. It is tagged, and skipped
// with the other tags, if leaving its default costs more bytes than the change itself.
type learner struct{ request kmsg.Request }

func (l learner) encode() []byte { return l.request.AppendTo(nil) }

func (l learner) structure(value reflect.Value) shape {
	if defaulter, ok := value.Addr().Interface().(interface{ Default() }); ok {
		defaulter.Default()
	}
	s := shape{kind: structure}
	isRoot := value.Addr().Interface() == any(l.request)
	for i := range value.NumField() {
		if name := value.Type().Field(i).Name; name == "UnknownTags" || isRoot && name == "Version" {
			continue
		}
		if part, inLine := l.field(value.Field(i)); inLine {
			s.parts = append(s.parts, part)
		}
	}
	return s
}

// field leaves the value as it found it.
func (l learner) field(value reflect.Value) (s shape, inLine bool) {
	original := reflect.New(value.Type()).Elem()
	original.Set(value)
	defer value.Set(original)
	before := l.encode()
	grewBy := func(size int) bool {
		after := l.encode()
		return !bytes.Equal(before, after) && len(after) == len(before)+size
	}

	switch pointer := value.Addr().Interface().(type) {
	case *string:
		*pointer += "x"
		return shape{kind: text}, grewBy(1)
	case **string:
		*pointer = new("x")
		return shape{kind: text}, grewBy(1)
	case *[]byte:
		*pointer = []byte{0}
		return shape{kind: blob}, grewBy(1)
	}
	switch value.Kind() {
	case reflect.Struct:
		s = l.structure(value)
		return s, len(s.parts) > 0
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		s = l.structure(value.Elem())
		s.kind = nullableStructure
		return s, len(s.parts) > 0
	case reflect.Slice:
		return l.list(value, len(before))
	}
	disturb(value)
	return shape{kind: fixed, size: int(value.Type().Size())}, grewBy(0)
}

func (l learner) list(value reflect.Value, emptySize int) (s shape, inLine bool) {
	value.Set(reflect.MakeSlice(value.Type(), 2, 2))
	twoSize := len(l.encode())
	value.SetLen(1)
	oneSize := len(l.encode())
	if oneSize == emptySize || oneSize-emptySize != twoSize-oneSize {
		return shape{}, false
	}
	entry, _ := l.field(value.Index(0))
	return shape{kind: list, parts: []shape{entry}}, true
}

// disturb changes a value of fixed size.
func disturb(value reflect.Value) {
	switch {
	case value.CanInt():
		value.SetInt(value.Int() + 1)
	case value.CanUint():
		value.SetUint(value.Uint() + 1)
	case value.CanFloat():
		value.SetFloat(value.Float() + 1)
	case value.Kind() == reflect.Bool:
		value.SetBool(!value.Bool())
	default:
		disturb(value.Index(0))
	}
}
