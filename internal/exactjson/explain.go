package exactjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"unicode/utf8"
)

// Explain turns encoding/json's error for data into words for whoever wrote the data, who need know no Go.
func Explain(data []byte, err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		path, value := valueAt(data, mismatch.Offset)
		// The offset in an error from a type's own UnmarshalJSON counts from that value, and leads elsewhere.
		// The rest of its Field may name embedded Go types.
		if field := mismatch.Field[strings.LastIndexByte(mismatch.Field, '.')+1:]; !strings.Contains(strings.ToLower(path), strings.ToLower(field)) {
			return fmt.Errorf("%s must be %s", field, kindWanted(mismatch.Type))
		}
		return fmt.Errorf("%s must be %s", path, mismatchOf(mismatch.Type, value))
	}
	syntax, malformed := errors.AsType[*json.SyntaxError](err)
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("it is empty")
	case errors.Is(err, io.ErrUnexpectedEOF), malformed && strings.HasPrefix(syntax.Error(), "unexpected end"):
		return errors.New("it ends before its last quote or bracket is closed")
	case malformed && json.Valid(data):
		return errors.New("it has text where another kind of value belongs")
	case malformed:
		at := max(min(int(syntax.Offset), len(data))-1, 0)
		found, _ := utf8.DecodeRune(data[at:])
		line := data[bytes.LastIndexByte(data[:at], '\n')+1 : at]
		return fmt.Errorf("%q does not belong at line %d, column %d", found, 1+bytes.Count(data[:at], []byte("\n")), 1+utf8.RuneCount(line))
	case err != nil && strings.HasPrefix(err.Error(), "json: unknown field"):
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return err
}

// valueAt returns the token that ends at an offset, and a path to it such as headers[2].key.
// The error's own path lacks indexes and the keys of maps, and has the names of embedded Go types.
func valueAt(data []byte, offset int64) (path string, value json.Token) {
	// Each level counts the tokens that it has had; in an object, every other one is a key.
	type level struct {
		isObject bool
		tokens   int
		key      json.Token
	}
	var levels []level
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	for {
		var err error
		if value, err = decoder.Token(); err != nil {
			break
		}
		if value == json.Delim('}') || value == json.Delim(']') {
			levels = levels[:len(levels)-1]
			continue
		}
		if len(levels) > 0 {
			top := &levels[len(levels)-1]
			if top.tokens++; top.isObject && top.tokens%2 == 1 {
				top.key = value
				continue
			}
		}
		if decoder.InputOffset() >= offset {
			break
		}
		if opening, opens := value.(json.Delim); opens {
			levels = append(levels, level{isObject: opening == '{'})
		}
	}
	for _, l := range levels {
		if l.isObject {
			path += fmt.Sprintf(".%.100s", l.key)
		} else {
			path += fmt.Sprintf("[%d]", l.tokens-1)
		}
	}
	if path == "" {
		return "it", value
	}
	return strings.TrimPrefix(path, "."), value
}

// mismatchOf says what a value should have been. It repeats only a number where one belongs, since anything else may be a password.
func mismatchOf(t reflect.Type, given json.Token) string {
	number, isNumber := given.(json.Number)
	switch zero := reflect.Zero(t); {
	case isNumber && zero.CanInt() && strings.ContainsAny(string(number), ".eE"):
		return fmt.Sprintf("a whole number in plain digits, not %.30s", number)
	case isNumber && zero.CanInt() && number[0] == '-':
		return fmt.Sprintf("at least %d, not %.30s", int64(-1)<<(t.Bits()-1), number)
	case isNumber && zero.CanInt():
		return fmt.Sprintf("at most %d, not %.30s", ^(int64(-1) << (t.Bits() - 1)), number)
	case isNumber && (zero.CanUint() || zero.CanFloat()):
		return fmt.Sprintf("within its range, which %.30s is not", number)
	}
	return kindWanted(t) + ", not " + kindGiven(given)
}

func kindWanted(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case zero.CanInt(), zero.CanUint():
		return "a whole number"
	case zero.CanFloat():
		return "a number"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Struct, t.Kind() == reflect.Map:
		return "an object"
	case t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8, t.Kind() == reflect.Array:
		return "a list"
	}
	return "text in double quotes"
}

func kindGiven(value json.Token) string {
	switch value := value.(type) {
	case json.Delim:
		if value == '{' {
			return "an object"
		}
		return "a list"
	case json.Number:
		return "a number"
	case string:
		return "text"
	}
	return fmt.Sprint(value)
}
