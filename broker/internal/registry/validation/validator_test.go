package validation

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/registry/catalog"
	"github.com/klamm/klamm/internal/schema"
	"github.com/klamm/klamm/internal/schema/serde"
	"github.com/klamm/klamm/protocol"
)

type sender bool

func (s sender) MayReadSubject(string) bool { return bool(s) }

func register(t *testing.T, state *catalog.State, subject string, id int, language schema.Type, text string) {
	require.NoError(t, state.Apply(catalog.Record{
		Key:   fmt.Appendf(nil, `{"keytype":"SCHEMA","subject":%q,"version":%d,"magic":1}`, subject, id),
		Value: fmt.Appendf(nil, `{"subject":%q,"version":%d,"id":%[2]d,"schemaType":%q,"schema":%q}`, subject, id, language, text),
	}, 0))
}

func admit(request *Request, rules Rules, codec protocol.Codec, records ...protocol.Record) (refused []int32, err error) {
	builder := protocol.Builder{Codec: codec}
	for _, record := range records {
		builder.Add(record)
	}
	validator := request.Begin("orders", &rules)
	defer validator.Release()
	policy := protocol.Policy{MaxBatchBytes: math.MaxInt32, Inspection: &validator.Inspection}
	_, err = policy.Admit(builder.Finish(), 0, nil)
	if bad, ok := errors.AsType[*protocol.RecordErrors](err); ok {
		for _, record := range bad.Records {
			refused = append(refused, record.Index)
		}
	}
	return refused, err
}

func TestRememberedIDsChangeNoVerdict(t *testing.T) {
	const seed = 21
	random, state := rand.New(rand.NewPCG(seed, 0)), catalog.New(serde.Parse)
	var prefixes [][]byte
	subjects := map[string]string{}
	for id := 1; id <= 12; id++ {
		subject := []string{"orders-key", "orders-value", "orders-value", "other-value"}[id%4]
		register(t, state, subject, id, schema.Avro, fmt.Sprintf(`{"type":"fixed","name":"F","size":%d}`, id))
		for _, prefix := range [][]byte{serde.Frame(int32(id), schema.Avro, nil, nil), append([]byte{1}, state.Registered(subject, int32(id)).GUID[:]...)} {
			prefixes, subjects[string(prefix)] = append(prefixes, prefix), subject
		}
	}
	part := func() []byte {
		switch prefix := bytes.Clone(prefixes[random.IntN(1+random.IntN(len(prefixes)))]); random.IntN(20) {
		case 0, 1, 2:
			return nil
		case 3:
			return prefix[:random.IntN(5)]
		case 4:
			return append(prefix, bytes.Repeat([]byte("x"), random.IntN(40_000))...)
		default:
			return append(prefix, bytes.Repeat([]byte("x"), random.IntN(6))...)
		}
	}
	passes := func(naming strategy, data, header []byte, subject string) bool {
		if data == nil || naming == "" {
			return true
		}
		if header != nil {
			data = header
		}
		return subjects[string(data[:min(5, len(data))])] == subject || subjects[string(data[:min(17, len(data))])] == subject
	}
	for round := range 300 {
		rules := []Rules{{key: topicName}, {value: topicName}, {key: topicName, value: topicName}}[round/100]
		var records []protocol.Record
		var want []int32
		for index := range int32(1 + random.IntN(100)) {
			record, last := protocol.Record{Key: part(), Value: part()}, map[string][]byte{}
			for range random.IntN(2) * random.IntN(4) {
				name := []string{serde.KeyHeader, serde.ValueHeader, "trace", ""}[random.IntN(4)]
				last[name] = part()
				record.Headers = append(record.Headers, protocol.Header{Key: []byte(name), Value: last[name]})
			}
			if !passes(rules.key, record.Key, last[serde.KeyHeader], "orders-key") || !passes(rules.value, record.Value, last[serde.ValueHeader], "orders-value") {
				want = append(want, index)
			}
			records = append(records, record)
		}
		refused, err := admit(&Request{State: state, Confirmed: true}, rules, protocol.Codec(round%5), records...)
		require.Equal(t, want, refused, "seed %d, round %d", seed, round)
		require.Equal(t, want == nil, err == nil, "seed %d, round %d: %v", seed, round, err)
	}
}

func TestStrategiesGoByTheNameOfTheRecordOrMessage(t *testing.T) {
	state := catalog.New(serde.Parse)
	register(t, state, "shop.Order", 1, schema.Avro, `{"type":"record","name":"shop.Order","fields":[]}`)
	register(t, state, "orders-shop.Paid", 2, schema.Protobuf, `syntax = "proto3"; package shop; message Sent {} message Paid {}`)
	register(t, state, "orders-value", 3, schema.Avro, `"int"`)
	var records []protocol.Record
	for _, value := range []string{"\x00\x00\x00\x00\x01", "\x00\x00\x00\x00\x02\x02\x02", "\x00\x00\x00\x00\x02\x00", "\x00\x00\x00\x00\x03", "\x00\x00\x00\x00\x02"} {
		records = append(records, protocol.Record{Value: []byte(value)})
	}
	for naming, want := range map[strategy][]int32{topicName: {0, 1, 2, 4}, "RecordNameStrategy": {1, 2, 3, 4}, topicRecordName: {0, 2, 3, 4}} {
		refused, _ := admit(&Request{State: state, Confirmed: true}, Rules{value: naming}, protocol.Uncompressed, records...)
		require.Equal(t, want, refused, naming)
	}
}

func TestRefusalsWaitForAConfirmedStateAndKeepSecrets(t *testing.T) {
	state := catalog.New(serde.Parse)
	register(t, state, "orders-value", 1, schema.Avro, `{"type":"record","name":"R","fields":[{"name":"secret","type":"int"}]}`)
	rules := Rules{value: topicName, full: true}
	_, err := admit(&Request{State: state}, rules, protocol.Zstd, protocol.Record{Value: serde.Frame(2, schema.Avro, nil, nil)})
	require.ErrorIs(t, err, ErrUnconfirmed)

	cut := protocol.Record{Value: serde.Frame(1, schema.Avro, nil, nil)}
	_, err = admit(&Request{State: state, Sender: sender(true)}, rules, protocol.Zstd, cut)
	require.ErrorContains(t, err, "secret")
	_, err = admit(&Request{State: state, Sender: sender(false)}, rules, protocol.Zstd, cut)
	require.ErrorContains(t, err, "withheld")
	require.NotContains(t, err.Error(), "secret")
}
