package avro

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/klamm/klamm/internal/schema"
)

// A JSON value is nil, a bool, a json.Number, a string, a []any or an object.

// object is a JSON object that keeps its order.
type object []member

type member struct {
	name  string
	value any
}

func (o object) lookup(name string) (any, bool) {
	for _, m := range o {
		if m.name == name {
			return m.value, true
		}
	}
	return nil, false
}

func (o object) get(name string) any {
	value, _ := o.lookup(name)
	return value
}

func (o object) text(name string) *string {
	if value, ok := o.get(name).(string); ok {
		return &value
	}
	return nil
}

func (o object) without(names ...string) object {
	return slices.DeleteFunc(slices.Clone(o), func(m member) bool { return slices.Contains(names, m.name) })
}

func (o object) sorted() object {
	return slices.SortedFunc(slices.Values(o), func(a, b member) int { return strings.Compare(a.name, b.name) })
}

func wholeNumber(value any) (int, bool) {
	number, _ := value.(json.Number)
	whole, err := strconv.ParseInt(string(number), 10, 32)
	return int(whole), err == nil
}

func readJSON(data []byte) (any, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	value, err := readValue(decoder, 0)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err == nil && len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		err = errors.New("there is more after the first value")
	}
	if err != nil {
		line := 1 + bytes.Count(data[:decoder.InputOffset()], []byte("\n"))
		if line > 1 {
			return nil, fmt.Errorf("invalid JSON on line %d: %w", line, err)
		}
		return nil, fmt.Errorf("invalid JSON: %w", err)
	}
	return value, nil
}

func readValue(decoder *json.Decoder, depth int) (any, error) {
	if depth > schema.MaxDepth {
		return nil, schema.ErrTooComplex
	}
	token, err := decoder.Token()
	if _, opens := token.(json.Delim); err != nil || !opens {
		return token, err
	}
	isObject := token == json.Delim('{')
	items, members, places := []any{}, object{}, map[string]int{}
	for decoder.More() {
		if isObject {
			if token, err = decoder.Token(); err != nil {
				return nil, err
			}
		}
		value, err := readValue(decoder, depth+1)
		if err != nil {
			return nil, err
		}
		name, _ := token.(string)
		if place, repeated := places[name]; repeated {
			members[place].value = value
		} else if isObject {
			places[name], members = len(members), append(members, member{name, value})
		} else {
			items = append(items, value)
		}
	}
	if _, err = decoder.Token(); isObject {
		return members, err
	}
	return items, err
}

// appendJSON writes a value as Java's Jackson does, because a schema's GUID is a hash of its text.
func appendJSON(dst []byte, value any) []byte {
	switch value := value.(type) {
	case nil:
		return append(dst, "null"...)
	case string:
		return appendString(dst, value)
	case json.Number:
		return appendNumber(dst, value)
	case []any:
		dst = append(dst, '[')
		for _, item := range value {
			dst = appendJSON(separate(dst), item)
		}
		return append(dst, ']')
	case object:
		dst = append(dst, '{')
		for _, m := range value {
			dst = appendJSON(append(appendString(separate(dst), m.name), ':'), m.value)
		}
		return append(dst, '}')
	}
	return fmt.Append(dst, value)
}

// separate adds a comma, unless an array or an object has just opened.
func separate(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '[' || last == '{' {
		return dst
	}
	return append(dst, ',')
}

func appendString(dst []byte, value string) []byte {
	dst = append(dst, '"')
	for _, r := range value {
		if short := strings.IndexRune("\"\\\b\f\n\r\t", r); short >= 0 {
			dst = append(dst, '\\', `"\bfnrt`[short])
		} else if r < ' ' {
			dst = fmt.Appendf(dst, `\u%04X`, r)
		} else {
			dst = append(dst, string(r)...)
		}
	}
	return append(dst, '"')
}

// appendNumber keeps a whole number, and spells any other as Java spells a double.
func appendNumber(dst []byte, number json.Number) []byte {
	value, err := number.Float64()
	if err != nil || !strings.ContainsAny(string(number), ".eE") {
		return append(dst, number...)
	}
	digits, exponent := strconv.FormatFloat(value, 'f', -1, 64), ""
	if size := math.Abs(value); size != 0 && (size < 1e-3 || size >= 1e7) {
		digits, exponent, _ = strings.Cut(strconv.FormatFloat(value, 'e', -1, 64), "e")
		power, _ := strconv.Atoi(exponent)
		exponent = "E" + strconv.Itoa(power)
	}
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	return append(dst, digits+exponent...)
}
