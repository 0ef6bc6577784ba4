package client

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/cmd/klamm/internal/stream"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/exactjson"
	"github.com/klamm/klamm/internal/schemas"
)

var errNULBytes = errors.New("has NUL bytes, as UTF-16 with no byte-order mark does\nsave the file as UTF-8")

// jsonRecord is a line that consume --json writes and produce --json reads.
// Bytes that are not UTF-8 go in a Base64 field, so that a copy is exact.
type jsonRecord struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	// Timestamp is in milliseconds, as Kafka's is.
	Timestamp *int64 `json:"timestamp"`
	jsonPair
	// A key or a value that was decoded has a schema, and one that could not be has an error.
	KeySchema   *schemas.Label `json:"keySchema,omitempty"`
	KeyError    string         `json:"keyError,omitempty"`
	ValueSchema *schemas.Label `json:"valueSchema,omitempty"`
	ValueError  string         `json:"valueError,omitempty"`
	Headers     []jsonPair     `json:"headers"`
	// PartitionCount is the topic's. It tells a copy, at its first line, how many partitions it needs.
	PartitionCount int32 `json:"partitionCount"`
}

// jsonPair holds a key and a value as they stand in the line: a string, null, or any JSON if it was decoded.
type jsonPair struct {
	Key         json.RawMessage `json:"key"`
	KeyBase64   []byte          `json:"keyBase64,omitempty"`
	Value       json.RawMessage `json:"value"`
	ValueBase64 []byte          `json:"valueBase64,omitempty"`
}

func newJSONPair(key, value []byte) (pair jsonPair) {
	pair.Key, pair.KeyBase64 = toJSON(key)
	pair.Value, pair.ValueBase64 = toJSON(value)
	return pair
}

func toJSON(data []byte) (text json.RawMessage, binary []byte) {
	if data == nil || !utf8.Valid(data) {
		return nil, data
	}
	var out bytes.Buffer
	_ = terminal.PrintJSON(&out, string(data), "") // a string always goes into a buffer
	return out.Bytes(), nil
}

// fromJSON is the reverse of toJSON. Any JSON but a string or null is read as its own text.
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

// jsonPart points to the fields of a line for its key, or for its value.
type jsonPart struct {
	json    *json.RawMessage
	base64  *[]byte
	label   **schemas.Label
	problem *string
}

func (r *jsonRecord) part(part schemas.Part) jsonPart {
	if part == schemas.Key {
		return jsonPart{&r.Key, &r.KeyBase64, &r.KeySchema, &r.KeyError}
	}
	return jsonPart{&r.Value, &r.ValueBase64, &r.ValueSchema, &r.ValueError}
}

func printJSONRecord(out io.Writer, r *kgo.Record, partitionCount int32, decoded decodedParts) error {
	line := jsonRecord{
		Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Timestamp: new(r.Timestamp.UnixMilli()),
		jsonPair: newJSONPair(r.Key, r.Value), Headers: []jsonPair{},
		// Partitions may have been added since they were counted.
		PartitionCount: max(partitionCount, r.Partition+1),
	}
	for _, header := range r.Headers {
		line.Headers = append(line.Headers, newJSONPair([]byte(header.Key), header.Value))
	}
	for part, result := range decoded {
		if fields := line.part(part); result.Label != nil {
			*fields.json, *fields.base64, *fields.label = result.JSON, nil, result.Label
		} else if result.Problem != nil {
			*fields.problem = result.Problem.Error()
		}
	}
	return terminal.PrintJSON(out, line, "")
}

// parseJSONRecord returns nil for a blank line. PartitionCount is 0 if the line does not give it.
func parseJSONRecord(line []byte) (*jsonRecord, error) {
	if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte(stream.ByteOrderMark))); len(line) == 0 {
		return nil, nil
	}
	parsed := jsonRecord{Partition: anyPartition}
	err := exactjson.Decode(line, &parsed)
	if errors.Is(err, exactjson.ErrNotUTF8) {
		return nil, fmt.Errorf("is %w\nconvert the input, or put such bytes in keyBase64 or valueBase64", err)
	}
	if err != nil && bytes.IndexByte(line, 0) >= 0 {
		return nil, errNULBytes
	}
	if err == nil && line[0] != '{' {
		err = errors.New("it must be an object")
	}
	if err != nil {
		return nil, fmt.Errorf("is not a record such as {\"key\":\"k\",\"value\":\"v\"}: %s\nto send each line as it is, leave out --json", err.Error())
	}
	if parsed.Partition < anyPartition || parsed.PartitionCount < 0 {
		return nil, errors.New("has a negative partition or partitionCount")
	}
	if parsed.PartitionCount > 0 && parsed.Partition >= parsed.PartitionCount {
		return nil, fmt.Errorf("has partition %d, which its partitionCount of %d does not reach", parsed.Partition, parsed.PartitionCount)
	}
	return &parsed, nil
}

// record leaves behind the topic and the offset that the record came from.
func (r *jsonRecord) record() *kgo.Record {
	record := &kgo.Record{Partition: r.Partition, Key: fromJSON(r.Key, r.KeyBase64), Value: fromJSON(r.Value, r.ValueBase64)}
	if r.Timestamp != nil {
		record.Timestamp = time.UnixMilli(*r.Timestamp)
	}
	for _, h := range r.Headers {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: string(fromJSON(h.Key, h.KeyBase64)), Value: fromJSON(h.Value, h.ValueBase64)})
	}
	return record
}
