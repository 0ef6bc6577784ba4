// Package exactjson reads users' JSON without changing it. It refuses what
// encoding/json would replace or pass over without a word.
package exactjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// ErrNotUTF8 is the error for text that UTF-8 cannot hold.
var ErrNotUTF8 = errors.New("not UTF-8")

// Decode reads the one value in data. A field that into lacks is an error.
func Decode(data []byte, into any) error {
	if !utf8.Valid(data) {
		return ErrNotUTF8
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return Explain(data, err)
	}
	if len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		return errors.New("there is more after the first value")
	}
	return checkSurrogates(data)
}

// escapeSize is the length of an escape such as \u00e9.
const escapeSize = 6

// checkSurrogates takes valid JSON, in which a backslash always begins an escape.
func checkSurrogates(data []byte) error {
	for {
		at := bytes.IndexByte(data, '\\')
		if at < 0 {
			return nil
		}
		data = data[at:]
		switch first := escapedUnit(data); {
		case !utf16.IsSurrogate(first):
			data = data[2:]
		case utf16.DecodeRune(first, escapedUnit(data[escapeSize:])) != unicode.ReplacementChar:
			data = data[2*escapeSize:]
		default:
			return fmt.Errorf("%w: %s is half a surrogate pair", ErrNotUTF8, data[:escapeSize])
		}
	}
}

// escapedUnit returns the UTF-16 unit whose escape begins data, or 0.
func escapedUnit(data []byte) rune {
	if len(data) < escapeSize || data[0] != '\\' || data[1] != 'u' {
		return 0
	}
	unit, _ := strconv.ParseUint(string(data[2:escapeSize]), 16, 16)
	return rune(uint16(unit))
}
