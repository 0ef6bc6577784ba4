// Package jsonrecord is a record as one line of JSON, for the command line and for seed files.
package jsonrecord

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/internal/exactjson"
	"github.com/klamm/klamm/internal/registryclient"
)

// AnyPartition is the partition of a line that names none.
const AnyPartition = -1

// ErrNoRecord is wrapped by the error for a line of another form.
var ErrNoRecord = errors.New(`is not a record such as {"key":"k","value":"v"}`)

// ErrNULBytes is the error for a line that is most likely UTF-16.
var ErrNULBytes = errors.New("has NUL bytes, as UTF-16 with no byte-order mark does\nsave the file as UTF-8")

// Line is a line that consume --json writes and produce --json reads.
// Bytes that are not UTF-8 go in a Base64 field, so that a copy is exact.
type Line struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	// Timestamp is in milliseconds, as Kafka's is.
	Timestamp *int64 `json:"timestamp"`
	Pair
	// A key or a value that was decoded has a schema, and one that could not be has an error.
	KeySchema   *registryclient.Label `json:"keySchema,omitempty"`
	KeyError    string                `json:"keyError,omitempty"`
	ValueSchema *registryclient.Label `json:"valueSchema,omitempty"`
	ValueError  string                `json:"valueError,omitempty"`
	Headers     []Pair                `json:"headers"`
	// PartitionCount is the topic's. It tells a copy, at its first line, how many partitions it needs.
	PartitionCount int32 `json:"partitionCount"`
}

// Pair holds a key and a value as they stand in the line: a string, null, or any JSON if it was decoded.
type Pair struct {
	Key         json.RawMessage `json:"key"`
	KeyBase64   []byte          `json:"keyBase64,omitempty"`
	Value       json.RawMessage `json:"value"`
	ValueBase64 []byte          `json:"valueBase64,omitempty"`
}

// NewPair holds a key and a value exactly.
func NewPair(key, value []byte) (pair Pair) {
	pair.Key, pair.KeyBase64 = toJSON(key)
	pair.Value, pair.ValueBase64 = toJSON(value)
	return pair
}

func toJSON(data []byte) (text json.RawMessage, binary []byte) {
	if data == nil || !utf8.Valid(data) {
		return nil, data
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(string(data)) // a string always goes into a buffer
	return out.Bytes(), nil
}

// fromJSON returns the bytes of a field. Any JSON but a string or null is read as its own text.
func fromJSON(text json.RawMessage, binary []byte) []byte {
	switch {
	case binary != nil, text == nil, text[0] == 'n':
		return binary
	case text[0] == '"':
		var unquoted string
		_ = json.Unmarshal(text, &unquoted) // it was checked with its line
		return append([]byte{}, unquoted...)
	}
	return text
}

// Fields points to the fields of a line for its key, or for its value.
type Fields struct {
	JSON    *json.RawMessage
	Base64  *[]byte
	Label   **registryclient.Label
	Problem *string
}

// Part returns the fields for the key, or for the value.
func (r *Line) Part(part registryclient.Part) Fields {
	if part == registryclient.Key {
		return Fields{&r.Key, &r.KeyBase64, &r.KeySchema, &r.KeyError}
	}
	return Fields{&r.Value, &r.ValueBase64, &r.ValueSchema, &r.ValueError}
}

// Parse returns nil for a blank line. PartitionCount is 0 if the line does not give it.
func Parse(line []byte) (*Line, error) {
	if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(line) == 0 {
		return nil, nil
	}
	parsed := Line{Partition: AnyPartition}
	err := exactjson.Decode(line, &parsed)
	if errors.Is(err, exactjson.ErrNotUTF8) {
		return nil, fmt.Errorf("is %w\nconvert the input, or put such bytes in keyBase64 or valueBase64", err)
	}
	if err != nil && bytes.IndexByte(line, 0) >= 0 {
		return nil, ErrNULBytes
	}
	if err == nil && line[0] != '{' {
		err = errors.New("it must be an object")
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %s", ErrNoRecord, err.Error())
	}
	if parsed.Partition < AnyPartition || parsed.PartitionCount < 0 {
		return nil, errors.New("has a negative partition or partitionCount")
	}
	if parsed.PartitionCount > 0 && parsed.Partition >= parsed.PartitionCount {
		return nil, fmt.Errorf("has partition %d, which its partitionCount of %d does not reach", parsed.Partition, parsed.PartitionCount)
	}
	return &parsed, nil
}

// Record leaves behind the topic and the offset that the record came from.
func (r *Line) Record() *kgo.Record {
	record := &kgo.Record{Partition: r.Partition, Key: fromJSON(r.Key, r.KeyBase64), Value: fromJSON(r.Value, r.ValueBase64)}
	if r.Timestamp != nil {
		record.Timestamp = time.UnixMilli(*r.Timestamp)
	}
	for _, h := range r.Headers {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: string(fromJSON(h.Key, h.KeyBase64)), Value: fromJSON(h.Value, h.ValueBase64)})
	}
	return record
}
