package jsonschema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/klamm/klamm/internal/schema"
)

// A JSON value is nil, a bool, a string, a json.Number, an array or an object.
type (
	array  = []any
	object = map[string]any
)

const byteOrderMark = "\ufeff"

func withoutBOM(text string) []byte { return []byte(strings.TrimPrefix(text, byteOrderMark)) }

func decode(text []byte) (any, error) {
	if !utf8.Valid(text) {
		return nil, errors.New("not JSON: the text is not UTF-8")
	}
	if err := checkLimits(text); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var value any
	switch err := decoder.Decode(&value); {
	case errors.Is(err, io.EOF):
		return nil, errors.New("not JSON: the text is empty")
	case err != nil:
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("not JSON: line %d: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
		}
		return nil, fmt.Errorf("not JSON: %w", err)
	case len(bytes.Trim(text[decoder.InputOffset():], " \t\r\n")) > 0:
		return nil, errors.New("not JSON: more text follows the value")
	}
	return value, nil
}

// checkLimits bounds nesting, and the length and the exponent of numbers.
func checkLimits(text []byte) error {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			i = endOfString(text, i)
		case c == '{' || c == '[':
			if depth++; depth > schema.MaxDepth {
				return tooComplex("JSON may be nested %d deep", schema.MaxDepth)
			}
		case c == '}' || c == ']':
			depth--
		case '0' <= c && c <= '9':
			start := i
			for i+1 < len(text) && strings.IndexByte("0123456789.eE+-", text[i+1]) >= 0 {
				i++
			}
			_, exponent := splitExponent(string(text[start : i+1]))
			if i-start >= maxNumberBytes || len(strings.TrimLeft(exponent, "+-0")) > 9 {
				return tooComplex("a number may have %d characters, and 9 digits in its exponent", maxNumberBytes)
			}
		}
	}
	return nil
}

// endOfString finds the quote that closes the one at start.
func endOfString(text []byte, start int) int {
	i := start + 1
	for ; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}

func withoutSpace(text []byte) ([]byte, error) {
	var out bytes.Buffer
	err := json.Compact(&out, text)
	return out.Bytes(), err
}

// compact drops the space from valid JSON, and writes each string in one way, whatever escapes a client chose.
func compact(text []byte) string {
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '"' {
			end := endOfString(text, i)
			var s string
			_ = json.Unmarshal(text[i:end+1], &s) // The text is valid.
			out, i = appendString(out, s), end
		} else if text[i] > ' ' {
			out = append(out, text[i])
		}
	}
	return string(out)
}

// appendString escapes only what it must, as Confluent's registry does.
func appendString(out []byte, s string) []byte {
	out = append(out, '"')
	for _, c := range []byte(s) {
		if c >= ' ' && c != '"' && c != '\\' {
			out = append(out, c)
		} else if i := strings.IndexByte("\"\\\b\f\n\r\t", c); i >= 0 {
			out = append(out, '\\', `"\bfnrt`[i])
		} else {
			out = fmt.Appendf(out, `\u%04X`, c)
		}
	}
	return append(out, '"')
}

// appendSorted writes a value with its properties in order.
func appendSorted(out []byte, value any, appendNumber func([]byte, json.Number) []byte) []byte {
	switch value := value.(type) {
	case bool:
		return strconv.AppendBool(out, value)
	case string:
		return appendString(out, value)
	case json.Number:
		return appendNumber(out, value)
	case array:
		out = append(out, '[')
		for i, item := range value {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendSorted(out, item, appendNumber)
		}
		return append(out, ']')
	case object:
		out = append(out, '{')
		for i, name := range sortedKeys(value) {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendSorted(append(appendString(out, name), ':'), value[name], appendNumber)
		}
		return append(out, '}')
	}
	return append(out, "null"...)
}

func appendAsWritten(out []byte, number json.Number) []byte { return append(out, number...) }

// identity is the same for two values just if JSON Schema calls them equal, as it does 1 and 1.0.
func identity(value any) string {
	return string(appendSorted(nil, value, func(out []byte, number json.Number) []byte {
		d := parseDecimal(number)
		if d.sign < 0 {
			out = append(out, '-')
		}
		return strconv.AppendInt(append(append(out, d.digits...), 'e'), int64(d.exponent), 10)
	}))
}

func sortedKeys[V any](m map[string]V) []string {
	keys := make([]string, 0, len(m))
	for key := range m {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}
