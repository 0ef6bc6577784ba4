package web

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"github.com/klamm/klamm/protocol"
)

// maxConditions bounds the work that a request can ask for on each record.
const maxConditions = 20

// recordFilter is the conditions that a record must all meet.
type recordFilter []func(*decodedRecord) bool

func (f recordFilter) matches(record *decodedRecord) bool {
	return !slices.ContainsFunc(f, func(meets func(*decodedRecord) bool) bool { return !meets(record) })
}

// parseRecordFilter reads the parameters filter, key, header and field, each of which may be repeated.
func parseRecordFilter(q *query) (filter recordFilter) {
	given := func(name string) []string {
		return slices.DeleteFunc(slices.Clone(q.Values[name]), func(text string) bool { return text == "" })
	}
	for _, text := range given("key") {
		filter = append(filter, hasKey(text))
	}
	for _, text := range given("header") {
		filter = append(filter, hasHeader(text))
	}
	for _, text := range given("filter") {
		filter = append(filter, holdsText(text))
	}
	for _, text := range given("field") {
		condition, err := parseFieldCondition(text)
		if err != nil {
			q.fail("the field filter %.100q %v", text, err)
		}
		filter = append(filter, func(r *decodedRecord) bool {
			if r.decodedValue.JSON != nil {
				return condition.holdsIn(r.decodedValue.JSON)
			}
			return condition.holdsIn(r.Value)
		})
	}
	if len(filter) > maxConditions {
		q.fail("a request may have %d filters, not %d", maxConditions, len(filter))
	}
	return filter
}

func holdsText(text string) func(*decodedRecord) bool {
	lower := bytes.ToLower([]byte(text))
	holds := func(data []byte) bool { return bytes.Contains(bytes.ToLower(data), lower) }
	return func(r *decodedRecord) bool {
		return slices.ContainsFunc([][]byte{r.decodedKey.JSON, r.decodedValue.JSON, r.Key, r.Value}, holds) ||
			slices.ContainsFunc(r.Headers, func(h protocol.Header) bool { return holds(h.Key) || holds(h.Value) })
	}
}

func hasKey(text string) func(*decodedRecord) bool {
	equals := equalsTextOrHex(text)
	return func(r *decodedRecord) bool {
		decoded := r.decodedKey.JSON
		var unquoted string
		return equals(r.Key) || equals(decoded) || len(decoded) > 0 && json.Unmarshal(decoded, &unquoted) == nil && unquoted == text
	}
}

// hasHeader takes NAME or NAME=VALUE.
func hasHeader(text string) func(*decodedRecord) bool {
	name, value, hasValue := strings.Cut(text, "=")
	equals := equalsTextOrHex(value)
	return func(r *decodedRecord) bool {
		return slices.ContainsFunc(r.Headers, func(h protocol.Header) bool { return string(h.Key) == name && (!hasValue || equals(h.Value)) })
	}
}

// equalsTextOrHex also reads text as the console writes bytes, such as 0x00ff. Null equals nothing.
func equalsTextOrHex(text string) func([]byte) bool {
	digits, prefixed := strings.CutPrefix(text, "0x")
	binary, err := hex.DecodeString(digits)
	return func(data []byte) bool {
		return data != nil && (string(data) == text || prefixed && err == nil && bytes.Equal(data, binary))
	}
}
