package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// format is a schema in testdata, the one that it refers to, and a value.
type format struct {
	file            string
	kind            sr.SchemaType
	message         string
	reference, from string
	value           string
}

const order = `{"id": "o-1", "quantity": 3, "address": {"city": "Zürich"}}`

var formats = []format{
	{file: "order.avsc", kind: sr.TypeAvro, reference: "shop.Address", from: "address.avsc", value: order},
	{file: "order.json", kind: sr.TypeJSON, reference: "address.json", from: "address.json", value: order},
	{file: "order.proto", kind: sr.TypeProtobuf, message: "shop.Order", reference: "address.proto", from: "address.proto", value: order},
	{file: "delivery.proto", kind: sr.TypeProtobuf, message: "shop.Delivery", reference: "address.proto", from: "address.proto",
		value: `{"address": {"city": "Zürich"}, "due": "2030-01-02T03:04:05Z", "parcels": {"small": 2}, "note": "", "courier": {"name": "bike"}}`},
}

// job has a client serialize each record's Value, or deserialize its Payload and Header.
type job struct {
	endpoint
	// Descriptors is the path of testdata's Protobuf files, as a FileDescriptorSet.
	Descriptors string   `json:"descriptors"`
	Write       bool     `json:"write"`
	Records     []record `json:"records"`
}

// record is also a client's result, in which it sets only what it has made.
type record struct {
	Topic string `json:"topic"`
	// Way is how the writer comes by the id: it may register the schema, normalize
	// it too, look it up, or use the subject's latest. With "header" the id goes there.
	Way     string          `json:"way"`
	Schema  sr.Schema       `json:"schema"`
	Message string          `json:"message"`
	Value   json.RawMessage `json:"value"`
	Payload []byte          `json:"payload"`
	Header  []byte          `json:"header"`
	Error   string          `json:"error"`
}

type driver func(*testing.T, job) []record

type client struct {
	name    string
	install func(*testing.T) driver
	// ways maps each way of writing to whether the subject must have the schema already.
	ways map[string]bool
	// cannot says what the library is unable to write or read, with any registry.
	cannot func(write bool, r record) bool
}

// The versions are pinned by requirements.txt, package.json and go.mod.
var clients = []client{
	{name: "confluent-kafka", install: installPython, ways: map[string]bool{"register": false, "normalize": false, "header": false, "look-up": true, "latest": true}},
	{name: "confluent-js", install: installNode("confluent.cjs"), ways: map[string]bool{"register": false, "normalize": false, "header": true, "latest": true}},
	{name: "franz-go", install: func(*testing.T) driver { return franzGo }, ways: map[string]bool{"register": false, "normalize": false, "header": false, "look-up": true, "latest": true}},
	{name: "kafkajs", install: installNode("kafkajs.cjs"), ways: map[string]bool{"register": false, "latest": true},
		// It knows no header, no well-known import and no message index, which it leaves out of what it writes.
		cannot: func(write bool, r record) bool {
			return len(r.Header) > 0 || r.Message == "shop.Delivery" || write && r.Message != ""
		}},
}

func (c client) able(write bool, records []record) []record {
	return slices.DeleteFunc(slices.Clone(records), func(r record) bool { return c.cannot != nil && c.cannot(write, r) })
}

func TestClientsReadEachOthersRecords(t *testing.T) {
	t.Parallel()
	descriptors := filepath.Join(t.TempDir(), "descriptors")
	rig.Run(t, exec.Command(python(t), "-m", "grpc_tools.protoc", "-Itestdata", "--include_imports", "-o"+descriptors, "order.proto", "delivery.proto"))
	for _, login := range []bool{false, true} {
		t.Run(fmt.Sprint("login=", login), func(t *testing.T) {
			t.Parallel()
			b := startBroker(t, login)
			writeAt, readAt := b.at(b.httpURL), b.at(b.ownURL)
			if login {
				writeAt, readAt = readAt, writeAt
			}
			var written []record
			for _, c := range clients {
				t.Run(c.name+" writes", func(t *testing.T) {
					records := c.able(true, c.prepare(t, writeAt.client(t)))
					for i, result := range c.run(t, job{writeAt, descriptors, true, records}) {
						if r := records[i]; assert.Empty(t, result.Error, r.Topic) {
							assert.Equal(t, r.Way == "header", len(result.Header) > 0, r.Topic)
							r.Payload, r.Header = result.Payload, result.Header
							written = append(written, r)
						}
					}
				})
			}
			written = throughTopics(t, b, written)
			for _, c := range clients {
				t.Run(c.name+" reads", func(t *testing.T) {
					records := c.able(false, written)
					blind := slices.Clone(records)
					for i := range blind {
						blind[i].Value, blind[i].Schema = nil, sr.Schema{Type: blind[i].Schema.Type}
					}
					for i, result := range c.run(t, job{readAt, descriptors, false, blind}) {
						if r := records[i]; assert.Empty(t, result.Error, r.Topic) {
							assert.JSONEq(t, string(r.Value), string(result.Value), r.Topic)
						}
					}
					t.Logf("%d records", len(records))
				})
			}
		})
	}
}

// prepare returns a record for each format and way, and registers what its writer counts on.
func (c client) prepare(t *testing.T, registry *sr.Client) (records []record) {
	register := func(subject string, schema sr.Schema, params ...sr.Param) {
		_, err := registry.RegisterSchema(sr.WithParams(t.Context(), params...), subject, schema, -1, -1)
		require.NoError(t, err, subject)
	}
	for _, f := range formats {
		register(f.from, sr.Schema{Type: f.kind, Schema: testdata(t, f.from)})
		schema := sr.Schema{Type: f.kind, Schema: testdata(t, f.file), References: []sr.SchemaReference{{Name: f.reference, Subject: f.from, Version: 1}}}
		for way, registered := range c.ways {
			r := record{Topic: c.name + "." + way + "." + f.file, Way: way, Schema: schema, Message: f.message, Value: json.RawMessage(f.value)}
			if records = append(records, r); way == "look-up" {
				// A descriptor and the text that it was compiled from are one schema only once both are normalized.
				register(r.Topic+"-value", schema, sr.Normalize)
			} else if registered {
				register(r.Topic+"-value", schema)
			}
		}
	}
	return records
}

// throughTopics returns the records as they come out of topics that take only what decodes with their subject's schema.
func throughTopics(t *testing.T, b *broker, records []record) (consumed []record) {
	const idHeader = "__value_schema_id"
	byTopic := map[string]record{}
	var sent []*kgo.Record
	for _, r := range records {
		message := &kgo.Record{Topic: r.Topic, Value: r.Payload}
		if len(r.Header) > 0 {
			message.Headers = []kgo.RecordHeader{{Key: idHeader, Value: r.Header}}
		}
		byTopic[r.Topic], sent = r, append(sent, message)
	}
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	topics := slices.Collect(maps.Keys(byTopic))
	kafka := rig.Client(t, []string{b.Addr})
	created, err := kadm.NewClient(kafka).CreateTopics(ctx, 1, 1, map[string]*string{"klamm.schema.validation": new("full")}, topics...)
	require.NoError(t, errors.Join(err, created.Error()))
	for _, result := range kafka.ProduceSync(ctx, sent...) {
		require.NoError(t, result.Err, result.Record.Topic)
	}
	consumer := rig.Client(t, []string{b.Addr}, kgo.ConsumeTopics(topics...))
	for len(consumed) < len(records) {
		fetches := consumer.PollFetches(ctx)
		require.NoError(t, fetches.Err())
		for message := range fetches.RecordsAll() {
			r := byTopic[message.Topic]
			r.Payload, r.Header = message.Value, nil
			for _, header := range message.Headers {
				r.Header = header.Value
			}
			consumed = append(consumed, r)
		}
	}
	return consumed
}

func (c client) run(t *testing.T, j job) []record {
	require.NotEmpty(t, j.Records)
	results := c.install(t)(t, j)
	require.Len(t, results, len(j.Records))
	return results
}

func testdata(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return string(text)
}

func TestAdminCallsOfConfluentKafka(t *testing.T) {
	t.Parallel()
	b := startBroker(t, true)
	rig.Run(t, exec.Command(python(t), "-B", "python/admin.py", b.httpURL, b.user+":"+b.password))
}
