package promised

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// JSONLines returns a line for each value in the JSON form of a sample's type.
// It follows the subject with the value's path, as jq writes it, and its kind.
func JSONLines(subject string, sample any) (lines []string) {
	var visit func(path string, t reflect.Type, note string)
	visit = func(path string, t reflect.Type, note string) {
		if t.Kind() == reflect.Pointer {
			t, note = t.Elem(), " or null"+note
		}
		kind := jsonKind(t)
		lines = append(lines, subject+" ."+strings.TrimPrefix(path, ".")+" "+kind+note)
		switch kind {
		case "array", "map":
			visit(path+"[]", t.Elem(), "")
		case "object":
			for _, field := range reflect.VisibleFields(t) {
				tag := strings.Split(field.Tag.Get("json"), ",")
				if field.Anonymous || !field.IsExported() || tag[0] == "-" {
					continue
				}
				note := ""
				if slices.Contains(tag[1:], "omitempty") || slices.Contains(tag[1:], "omitzero") {
					note = ", if any"
				}
				visit(path+"."+cmp.Or(tag[0], field.Name), field.Type, note)
			}
		}
	}
	visit("", reflect.TypeOf(sample), "")
	return lines
}

func jsonKind(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Interface, t.Implements(reflect.TypeFor[json.Marshaler]()):
		return "value" // its type does not tell which
	case kind == reflect.String, t == reflect.TypeFor[[]byte](), t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return "string"
	case kind == reflect.Struct:
		return "object"
	case kind == reflect.Map:
		return "map"
	case kind == reflect.Slice, kind == reflect.Array:
		return "array"
	case kind == reflect.Bool:
		return "boolean"
	case kind == reflect.Float32, kind == reflect.Float64:
		return "number"
	}
	return "integer"
}
