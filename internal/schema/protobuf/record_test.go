package protobuf

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/klamm/klamm/internal/schema"
)

const event = `import "google/protobuf/any.proto"; import "google/protobuf/timestamp.proto"; import "google/protobuf/struct.proto";
	message Event {
		optional int64 big_id = 1; repeated Event children = 2; optional google.protobuf.Timestamp at = 3;
		optional google.protobuf.Any detail = 4; optional google.protobuf.Value free = 5; optional string text = 6;
		map<string, int32> counts = 7;
		message Inner { required bool flag = 1; }
	}`

func roundTrip(t *testing.T, s schema.Schema, text string, indexes ...int) string {
	t.Helper()
	payload, err := s.Encode([]byte(text), indexes)
	require.NoError(t, err)
	require.NotNil(t, payload)
	require.NoError(t, s.Check(payload, indexes))
	decoded, err := s.Decode(payload, indexes)
	require.NoError(t, err)
	return string(decoded)
}

func TestRecordsRoundTrip(t *testing.T) {
	s := parse(t, event)
	assert.Equal(t, `{"children":[],"counts":{}}`, roundTrip(t, s, `{}`))
	assert.Equal(t, `{"bigId":"9007199254740993","children":[],"at":"2020-01-02T03:04:05Z","counts":{"a":1}}`,
		roundTrip(t, s, `{"big_id":9007199254740993,"at":"2020-01-02T03:04:05Z","counts":{"a":1}}`))
	assert.Contains(t, roundTrip(t, s, `{"detail":{"@type":"x/Event.Inner","flag":true}}`), `{"@type":"x/Event.Inner","flag":true}`)
}

func TestAnyOfAnUnknownTypeIsShownAsBytes(t *testing.T) {
	s, payload := parse(t, event), []byte("\x22\x09\x0a\x03x/Y\x12\x02\x08\x01")
	text, err := s.Decode(payload, nil)
	require.NoError(t, err)
	assert.Contains(t, string(text), `"detail":{"@type":"x/Y","value":"CAE="}`)
	again, err := s.Encode(text, nil)
	require.NoError(t, err)
	assert.Equal(t, payload, again)
}

func TestMessageIndexesCountTheMessagesInTheText(t *testing.T) {
	s := parse(t, event)
	assert.Equal(t, `{"flag":true}`, roundTrip(t, s, `{"flag":true}`, 0, 0))
	for _, indexes := range [][]int{{1}, {-1}, {0, 1}, {0, 0, 0}} {
		assert.ErrorContains(t, s.Check(nil, indexes), "has no message with the index", indexes)
	}
	generated := parse(t, proto3+`message M { repeated AEntry a = 1;
		message AEntry { option map_entry = true; string key = 1; string value = 2; } message Second { int32 n = 1; } }`)
	for _, s := range []schema.Schema{generated, parse(t, format(t, generated, "serialized"))} {
		assert.Equal(t, `{"n":0}`, roundTrip(t, s, `{}`, 0, 1))
	}
}

func TestEncodeNamesTheField(t *testing.T) {
	s := parse(t, event)
	for text, want := range map[string]string{
		`{"text":"é", "children":[{},` + "\n" + `{"at":"noon"}]}`: `field "children[1].at": `,
		`{"counts":{"a":1.5}}`: `field "counts.a": `,
		`{"text":"","nope":1}`: `unknown field "nope"`,
		`{"children":7}`:       `field "children": `,
	} {
		_, err := s.Encode([]byte(text), nil)
		assert.ErrorContains(t, err, want)
	}
	_, err := s.Encode([]byte(`{"text":"",nope}`), nil)
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "<nil>")
	_, err = s.Encode([]byte(`{}`), []int{0, 0})
	assert.ErrorContains(t, err, "Event.Inner.flag")
}

func TestBadRecordFailsCheckAndDecodeAlike(t *testing.T) {
	s := parse(t, event)
	for payload, want := range map[string]string{
		"\x08":                             "not a valid Event",
		"\x32\x01\xff":                     "field text: the string is not UTF-8",
		"\x1a\x06\x10\xff\xff\xff\xff\x07": "field at: ",
		"\x2a\x00":                         "field free: ",
	} {
		assert.ErrorContains(t, s.Check([]byte(payload), nil), want)
		_, err := s.Decode([]byte(payload), nil)
		assert.ErrorContains(t, err, want)
	}
}

func TestRecordPastALimitIsRefused(t *testing.T) {
	s := parse(t, event)
	var nested, packed []byte
	for range schema.MaxDepth + 1 {
		nested = protowire.AppendBytes([]byte{0x12}, nested)
		packed = protowire.AppendBytes([]byte{0x22}, protowire.AppendBytes([]byte("\x0a\x07x/Event\x12"), packed))
	}
	assert.ErrorIs(t, s.Check(nested, nil), schema.ErrTooComplex)
	assert.ErrorIs(t, s.Check(packed, nil), schema.ErrTooComplex)
	_, err := s.Encode([]byte(strings.Repeat(`{"children":[`, 1000)), nil)
	assert.ErrorIs(t, err, schema.ErrTooComplex)

	wide := proto3 + "message M { repeated M m = 1;"
	for i := 2; i < 1000; i++ {
		wide += fmt.Sprintf("int32 f%d = %[1]d;", i)
	}
	_, err = parse(t, wide+"}").Decode(bytes.Repeat([]byte{0x0a, 0}, 20_000), nil)
	assert.ErrorIs(t, err, schema.ErrTooComplex)
}

func FuzzRecord(f *testing.F) {
	s := parse(f, event)
	text := []byte(`{"children":[{"at":"2020-01-02T03:04:05Z"}],"detail":{"@type":"x/Event","free":{"a":[1,null]}},"counts":{"a":1}}`)
	payload, err := s.Encode(text, nil)
	require.NoError(f, err)
	f.Add(text)
	f.Add(payload)
	f.Fuzz(func(t *testing.T, data []byte) {
		decoded, err := s.Decode(data, nil)
		require.Equal(t, err == nil, s.Check(data, nil) == nil, err)
		require.True(t, err != nil || json.Valid(decoded))
		if encoded, err := s.Encode(data, nil); err == nil {
			require.NoError(t, s.Check(encoded, nil))
		}
	})
}
