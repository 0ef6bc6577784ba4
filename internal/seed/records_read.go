package seed

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/klamm/klamm/internal/jsonrecord"
	"github.com/klamm/klamm/internal/registryclient"
	"github.com/klamm/klamm/internal/textfile"
)

var parts = []registryclient.Part{registryclient.Key, registryclient.Value}

// record is one that is not encoded yet.
type record struct {
	place
	*jsonrecord.Line
	// bare says which of key and value is a YAML scalar with no quotes. The line has it as
	// text, and a schema gets it as the number or the boolean that it looks like.
	bareKey, bareValue *yaml.Node
}

// encoding is what a topic says of the schema of its keys, or of its values.
type encoding struct {
	place
	subject, message string
}

func (r *reader) encodings(f fields) map[registryclient.Part]encoding {
	encodings := map[registryclient.Part]encoding{}
	for _, part := range parts {
		var e encoding
		for key, into := range map[string]*string{string(part) + "Message": &e.message, string(part) + "Schema": &e.subject} {
			if node := f[key]; node != nil {
				*into, e.place = r.text(node, key), place{r.path, max(e.line, node.Line)}
			}
		}
		encodings[part] = e
	}
	return encodings
}

// records takes the path of a file of JSON lines, or a list of records.
func (r *reader) records(node *yaml.Node) (records []record) {
	if node != nil && node.Kind == yaml.ScalarNode && !isNull(node) {
		return r.jsonLines(node)
	}
	for _, item := range r.list(node, "records") {
		records = append(records, r.record(item))
	}
	return records
}

func (r *reader) jsonLines(node *yaml.Node) (records []record) {
	at := place{path: r.beside(node, "records")}
	text, err := textfile.ReadUpTo(at.path, maxRecordsBytes)
	if err != nil {
		r.fail(node, "%w", err)
	}
	for line := range strings.Lines(text) {
		at.line++
		switch parsed, err := jsonrecord.Parse([]byte(line)); {
		case r.full():
			return nil
		case !textfile.Valid(line):
			r.add(at.errorf("the line has bytes that are not UTF-8, or U+FFFD in their place; save the file as UTF-8"))
		case err != nil:
			r.add(at.errorf("the line %w", err))
		case parsed == nil:
		case parsed.Value == nil && parsed.ValueBase64 == nil:
			r.add(at.errorf(`the record has no value; a tombstone has "value":null`))
		default:
			records = append(records, record{place: at, Line: parsed})
		}
	}
	return records
}

func (r *reader) record(node *yaml.Node) record {
	f := r.fields(node, "a record", "key", "keyBase64", "value", "valueBase64", "headers", "partition", "timestamp")
	line := &jsonrecord.Line{Partition: jsonrecord.AnyPartition, Pair: r.pair(f)}
	if f["value"] == nil && f["valueBase64"] == nil && (node.Kind == yaml.MappingNode || isNull(node)) {
		r.fail(node, "the record has no value; a tombstone has value: null")
	}
	if f["partition"] != nil {
		line.Partition = int32(r.number(f["partition"], "partition", 0, math.MaxInt32))
	}
	if f["timestamp"] != nil {
		line.Timestamp = new(r.number(f["timestamp"], "timestamp, in milliseconds since 1970,", 0, math.MaxInt64))
	}
	if headers := f["headers"]; headers != nil && headers.Kind == yaml.SequenceNode {
		for _, item := range headers.Content {
			header := r.fields(item, "a header in a list", "key", "value", "valueBase64")
			r.required(item, header, "key", "a header")
			line.Headers = append(line.Headers, r.pair(header))
		}
	} else {
		for _, e := range r.entries(headers, "headers") {
			line.Headers = append(line.Headers, r.pair(fields{"key": e.key, "value": e.value}))
		}
	}
	bare := func(node *yaml.Node) *yaml.Node {
		if node == nil || node.Kind != yaml.ScalarNode || node.Style != 0 {
			return nil
		}
		return node
	}
	return record{r.at(node), line, bare(f["key"]), bare(f["value"])}
}

func (r *reader) pair(f fields) (pair jsonrecord.Pair) {
	pair.Key, pair.KeyBase64 = r.data(f, "key")
	pair.Value, pair.ValueBase64 = r.data(f, "value")
	return pair
}

// data takes a scalar as the text that was typed, and a mapping or a list as JSON.
func (r *reader) data(f fields, key string) (json.RawMessage, []byte) {
	node, encoded := f[key], f[key+"Base64"]
	var out bytes.Buffer
	switch {
	case node != nil && encoded != nil:
		r.fail(encoded, "%s and %[1]sBase64 exclude each other", key)
	case encoded != nil:
		decoded, err := base64.StdEncoding.DecodeString(r.text(encoded, key+"Base64"))
		if err != nil {
			r.fail(encoded, "%sBase64: %w", key, err)
		}
		return nil, decoded
	case node == nil:
		return nil, nil
	case node.Kind == yaml.ScalarNode && !isNull(node):
		quote(&out, node.Value)
	default:
		r.json(&out, node)
	}
	return out.Bytes(), nil
}

// forSchema returns the JSON that a schema is to encode.
func (rec record) forSchema(part registryclient.Part) ([]byte, error) {
	bare := rec.bareValue
	if part == registryclient.Key {
		bare = rec.bareKey
	}
	if bare == nil {
		return *rec.Part(part).JSON, nil
	}
	var out bytes.Buffer
	r := reader{path: rec.path}
	r.json(&out, bare)
	return out.Bytes(), r.err()
}
