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
)

// jsonRecord is a line that consume --json writes and produce --json reads.
// Bytes that are not UTF-8 go in a Base64 field, so that a copy is exact.
type jsonRecord struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	// Timestamp is in milliseconds, as Kafka's is.
	Timestamp *int64 `json:"timestamp"`
	jsonPair
	Headers []jsonPair `json:"headers"`
	// PartitionCount is the topic's. It tells a copy, at its first line, how many partitions it needs.
	PartitionCount int32 `json:"partitionCount"`
}

type jsonPair struct {
	Key         jsonText `json:"key"`
	KeyBase64   []byte   `json:"keyBase64,omitempty"`
	Value       jsonText `json:"value"`
	ValueBase64 []byte   `json:"valueBase64,omitempty"`
}

// jsonText is written as a string or null. Any other JSON is read as its own text.
type jsonText []byte

func (t jsonText) MarshalJSON() ([]byte, error) {
	if t == nil {
		return []byte("null"), nil
	}
	var out bytes.Buffer
	err := terminal.PrintJSON(&out, string(t), "")
	return out.Bytes(), err
}

func (t *jsonText) UnmarshalJSON(data []byte) (err error) {
	switch data[0] {
	case 'n':
	case '"':
		var text string
		err = json.Unmarshal(data, &text)
		*t = append(jsonText{}, text...)
	default:
		*t = bytes.Clone(data)
	}
	return err
}

func newJSONPair(key, value []byte) jsonPair {
	pair := jsonPair{Key: key, Value: value}
	if !utf8.Valid(key) {
		pair.Key, pair.KeyBase64 = nil, key
	}
	if !utf8.Valid(value) {
		pair.Value, pair.ValueBase64 = nil, value
	}
	return pair
}

func (p jsonPair) bytes() (key, value []byte) {
	if key = p.Key; p.KeyBase64 != nil {
		key = p.KeyBase64
	}
	if value = p.Value; p.ValueBase64 != nil {
		value = p.ValueBase64
	}
	return key, value
}

func printJSONRecord(out io.Writer, r *kgo.Record, partitionCount int32) error {
	// Partitions may have been added since they were counted.
	partitionCount = max(partitionCount, r.Partition+1)
	line := jsonRecord{r.Topic, r.Partition, r.Offset, new(r.Timestamp.UnixMilli()), newJSONPair(r.Key, r.Value), []jsonPair{}, partitionCount}
	for _, header := range r.Headers {
		line.Headers = append(line.Headers, newJSONPair([]byte(header.Key), header.Value))
	}
	return terminal.PrintJSON(out, line, "")
}

// parseJSONRecord returns nil for a blank line. The topic and offset that the record
// came from are left behind, and partitionCount is 0 if the line does not give it.
func parseJSONRecord(line []byte) (record *kgo.Record, partitionCount int32, err error) {
	if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte(stream.ByteOrderMark))); len(line) == 0 {
		return nil, 0, nil
	}
	parsed := jsonRecord{Partition: anyPartition}
	err = exactjson.Decode(line, &parsed)
	if errors.Is(err, exactjson.ErrNotUTF8) {
		return nil, 0, fmt.Errorf("is %w\nconvert the input, or put such bytes in keyBase64 or valueBase64", err)
	}
	if err != nil && bytes.IndexByte(line, 0) >= 0 {
		return nil, 0, errors.New("has NUL bytes, as UTF-16 with no byte-order mark does\nsave the file as UTF-8")
	}
	if err == nil && line[0] != '{' {
		err = errors.New("it must be an object")
	}
	if err != nil {
		return nil, 0, fmt.Errorf("is not a record such as {\"key\":\"k\",\"value\":\"v\"}: %s\nto send each line as it is, leave out --json", err.Error())
	}
	record = &kgo.Record{Partition: parsed.Partition}
	if record.Partition < anyPartition || parsed.PartitionCount < 0 {
		return nil, 0, errors.New("has a negative partition or partitionCount")
	}
	if parsed.PartitionCount > 0 && record.Partition >= parsed.PartitionCount {
		return nil, 0, fmt.Errorf("has partition %d, which its partitionCount of %d does not reach", record.Partition, parsed.PartitionCount)
	}
	if record.Key, record.Value = parsed.bytes(); parsed.Timestamp != nil {
		record.Timestamp = time.UnixMilli(*parsed.Timestamp)
	}
	for _, header := range parsed.Headers {
		key, value := header.bytes()
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: string(key), Value: value})
	}
	return record, parsed.PartitionCount, nil
}
