package web

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/registryclient"
)

// maxComposedBytes bounds the records of a batch, which copies can make far larger than its body.
const maxComposedBytes = 16 << 20

// newRecord is a record to produce. What it leaves out is null, or that of the record that it copies.
type newRecord struct {
	Partition *int32       `json:"partition"`
	Key       optionalText `json:"key"`
	Value     optionalText `json:"value"`
	Headers   []newHeader  `json:"headers"`
	// Encoding is that of the key, the value and the headers' values, unless they have their own.
	Encoding      string        `json:"encoding"`
	KeyEncoding   string        `json:"keyEncoding"`
	ValueEncoding string        `json:"valueEncoding"`
	KeySchema     *schemaChoice `json:"keySchema"`
	ValueSchema   *schemaChoice `json:"valueSchema"`
	CopyOf        *recordPlace  `json:"copyOf"`
}

type newHeader struct {
	Key      string  `json:"key"`
	Value    *string `json:"value"`
	Encoding string  `json:"encoding"`
	// Copy is the index of a header of the copied record, and stands for the other fields.
	Copy *int `json:"copy"`
}

// optionalText tells a field that is null from one that was left out.
type optionalText struct {
	given bool
	text  *string
}

// UnmarshalJSON implements json.Unmarshaler.
func (o *optionalText) UnmarshalJSON(data []byte) error {
	o.given = true
	return json.Unmarshal(data, &o.text)
}

// composer turns the records of one request into bytes.
type composer struct {
	*visit
	// encoders is nil until a record names a schema.
	encoders *registryclient.Encoders
	copies   int
}

// compose also places the records: one with neither a partition nor a key goes to keyless.
func (v *visit) compose(topic *metadata.Topic, given []*newRecord, keyless int32) ([]*kgo.Record, error) {
	c, records, bytes := &composer{visit: v}, make([]*kgo.Record, len(given)), 0
	byKey, work := kgo.StickyKeyPartitioner(nil).ForTopic(topic.Name), &connOf(v.request).work
	for i := range given {
		record, err := c.record(given[i])
		switch {
		case err != nil:
		case given[i].Partition != nil:
			record.Partition = *given[i].Partition
		case record.Key != nil:
			record.Partition = int32(byKey.Partition(record, len(topic.Partitions)))
		default:
			record.Partition = keyless
		}
		if err == nil && topic.Partition(record.Partition) == nil {
			err = errorf(http.StatusNotFound, "topic %s has no partition %d", topic.Name, record.Partition)
		}
		if err != nil && len(given) > 1 {
			err = fmt.Errorf("nothing was sent, because of records[%d]: %w", i, err)
		}
		if err != nil {
			return nil, err
		}
		if bytes += sizeOf(record); i > 0 && bytes > maxComposedBytes {
			return nil, errorf(http.StatusRequestEntityTooLarge, "the records come to more than %d bytes; send them in smaller batches", maxComposedBytes)
		}
		work.Set(max(work.Bytes(), bodyCopies*bytes))
		records[i] = record
	}
	return records, nil
}

func sizeOf(record *kgo.Record) int {
	bytes := len(record.Key) + len(record.Value)
	for _, header := range record.Headers {
		bytes += 2 + len(header.Key) + len(header.Value)
	}
	return bytes
}

// anyPartition picks one at random, and one that has a leader if it can.
func anyPartition(topic *metadata.Topic) int32 {
	first := rand.IntN(len(topic.Partitions))
	for i := range topic.Partitions {
		if partition := (first + i) % len(topic.Partitions); topic.Partitions[partition].Leader != metadata.NoLeader {
			return int32(partition)
		}
	}
	return int32(first)
}

func (c *composer) record(n *newRecord) (record *kgo.Record, err error) {
	for _, encoding := range []string{n.Encoding, n.KeyEncoding, n.ValueEncoding} {
		if err := checkEncoding(encoding); err != nil {
			return nil, err
		}
	}
	original := &kgo.Record{}
	if n.CopyOf != nil {
		if original, err = c.original(*n.CopyOf); err != nil {
			return nil, err
		}
	}
	record = &kgo.Record{Key: original.Key, Value: original.Value, Headers: append([]kgo.RecordHeader(nil), original.Headers...)}
	if n.Headers != nil {
		if record.Headers, err = n.headers(original); err != nil {
			return nil, err
		}
	}
	for _, field := range []struct {
		optionalText
		part     registryclient.Part
		encoding string
		schema   *schemaChoice
	}{{n.Key, registryclient.Key, n.KeyEncoding, n.KeySchema}, {n.Value, registryclient.Value, n.ValueEncoding, n.ValueSchema}} {
		switch data := field.part.Of(record); {
		case field.schema == nil && field.given:
			*data, err = bytesOf("the "+string(field.part), field.text, cmp.Or(field.encoding, n.Encoding))
		case field.schema == nil:
		case !field.given:
			err = errorf(http.StatusBadRequest, "%sSchema needs a %[1]s to encode", field.part)
		case field.encoding == "hex":
			err = errorf(http.StatusBadRequest, "a %s with a schema is JSON, so %[1]sEncoding cannot be hex", field.part)
		case field.text == nil:
			*data = nil
		default:
			*data = []byte(*field.text)
			err = c.encode(record, field.part, *field.schema, original)
		}
		if err != nil {
			return nil, err
		}
	}
	return record, nil
}

func (n *newRecord) headers(original *kgo.Record) (headers []kgo.RecordHeader, err error) {
	for i, given := range n.Headers {
		header := kgo.RecordHeader{Key: given.Key}
		switch {
		case given.Copy == nil:
			header.Value, err = bytesOf(fmt.Sprintf("the value of headers[%d]", i), given.Value, cmp.Or(given.Encoding, n.Encoding))
		case given != newHeader{Copy: given.Copy}:
			err = errorf(http.StatusBadRequest, "headers[%d] has copy, so it can have no other field", i)
		case *given.Copy < 0 || *given.Copy >= len(original.Headers):
			err = errorf(http.StatusBadRequest, "headers[%d] copies header %d, but copyOf names no record that has it", i, *given.Copy)
		default:
			header = original.Headers[*given.Copy]
		}
		if err = cmp.Or(err, checkEncoding(given.Encoding)); err != nil {
			return nil, err
		}
		headers = append(headers, header)
	}
	return headers, nil
}

func checkEncoding(encoding string) error {
	if encoding != "" && encoding != "text" && encoding != "hex" {
		return errorf(http.StatusBadRequest, "encoding must be text or hex, not %.50q", encoding)
	}
	return nil
}

// bytesOf returns nil only for null.
func bytesOf(what string, text *string, encoding string) ([]byte, error) {
	if text == nil {
		return nil, nil
	}
	if encoding != "hex" {
		return []byte(*text), nil
	}
	data, err := hex.AppendDecode([]byte{}, []byte(strings.Join(strings.Fields(*text), "")))
	if err != nil {
		return nil, errorf(http.StatusBadRequest, "%s is not pairs of hex digits", what)
	}
	return data, nil
}
