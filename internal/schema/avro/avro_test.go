package avro

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/schema"
)

func parse(t testing.TB, text string, imports ...string) schema.Schema {
	t.Helper()
	source := schema.Source{Text: text}
	for _, imported := range imports {
		source.Imports = append(source.Imports, schema.Import{Text: imported})
	}
	s, err := Parse(source)
	require.NoError(t, err)
	return s
}

func recordOf(fields ...string) string {
	return `{"type":"record","name":"R","fields":[` + strings.Join(fields, ",") + `]}`
}

func TestCanonicalTextIsJavas(t *testing.T) {
	for written, want := range map[string]string{
		` {"type": "string"} `: `"string"`,
		`/* A licence. */ {"fields":[{"default":1.50,"type":"double","name":"x","z":1,"a":2}],"name":"shop.Order","type":"record"} // end`: `{"type":"record","name":"Order","namespace":"shop","fields":[{"name":"x","type":"double","default":1.5,"z":1,"a":2}]}`,
		`{"type":"enum","name":"E","namespace":"a","aliases":["a.Old","b.Older"],"doc":"\u001f<é>","symbols":["X"],"default":"X"}`:         `{"type":"enum","name":"E","namespace":"a","doc":"\u001F<é>","symbols":["X"],"default":"X","aliases":["Old","b.Older"]}`,
	} {
		require.Equal(t, want, parse(t, written).Canonical())
		require.Equal(t, want, parse(t, want).Canonical())
	}
}

func TestRepeatedAliasCountsOnce(t *testing.T) {
	reader := parse(t, `{"type":"record","name":"a.R","aliases":["Old","a.Old"],"fields":[{"name":"y","type":"int","aliases":["x","x"]}]}`)
	require.Equal(t, `{"type":"record","name":"R","namespace":"a","fields":[{"name":"y","type":"int","aliases":["x"]}],"aliases":["Old"]}`, reader.Canonical())
	reasons, err := reader.Incompatibilities(t.Context(), parse(t, recordOf(`{"name":"x","type":"int"}`)))
	require.NoError(t, err)
	require.Empty(t, reasons)
}

func TestAliasThatTheStoredTextLosesMatchesNothing(t *testing.T) {
	reader := parse(t, `{"type":"record","name":"a.New","aliases":[".R"],"fields":[]}`)
	for _, form := range []schema.Schema{reader, parse(t, reader.Canonical())} {
		reasons, err := form.Incompatibilities(t.Context(), parse(t, recordOf()))
		require.NoError(t, err)
		require.Len(t, reasons, 1)
	}
}

func TestNormalizedTextIgnoresTheOrderOfProperties(t *testing.T) {
	a, b := parse(t, `{"type":"int","x":1,"logicalType":"date","a":2}`), parse(t, `{"a":2,"x":1,"type":"int","logicalType":"date"}`)
	require.NotEqual(t, a.Canonical(), b.Canonical())
	require.Equal(t, `{"type":"int","logicalType":"date","a":2,"x":1}`, a.Normalized())
	require.Equal(t, a.Normalized(), b.Normalized())
}

func TestImportsStayNamesUnlessResolved(t *testing.T) {
	const money = `{"type":"fixed","name":"Money","namespace":"pay","size":8}`
	text := recordOf(`{"name":"a","type":"pay.Money"}`, `{"name":"b","type":["null","pay.Money","R"]}`)
	s := parse(t, text, money, money)
	require.Equal(t, text, s.Canonical())
	resolved, err := s.Format("resolved")
	require.NoError(t, err)
	require.Equal(t, strings.Replace(text, `"pay.Money"`, money, 1), resolved)

	names, err := Imports(text)
	require.NoError(t, err)
	require.Equal(t, []string{"pay.Money"}, names)
}

func TestImportsMayShareATypeOnlyIfTheyAgree(t *testing.T) {
	holder := func(name string, size int) schema.Import {
		return schema.Import{Text: fmt.Sprintf(`{"type":"record","name":%q,"fields":[{"name":"r","type":%s}]}`,
			name, recordOf(fmt.Sprintf(`{"name":"f","type":{"type":"fixed","name":"F","size":%d}}`, size)))}
	}
	_, err := Parse(schema.Source{Text: `["A","B"]`, Imports: []schema.Import{holder("A", 1), holder("B", 1)}})
	require.NoError(t, err)
	_, err = Parse(schema.Source{Text: `["A","B"]`, Imports: []schema.Import{holder("A", 1), holder("B", 2)}})
	require.ErrorContains(t, err, "F is defined twice")
}

func TestInvalidSchemaIsRefusedWithItsCause(t *testing.T) {
	for text, cause := range map[string]string{
		``:                                       "invalid JSON",
		"{\n\"type\": record}":                   "line 2",
		`"int" "int"`:                            "more after",
		`7`:                                      "not a type",
		`"Order"`:                                `"Order" is not a type`,
		`["int","int"]`:                          "duplicate",
		`["int",["long"]]`:                       "union",
		`{"type":"array"}`:                       `no "items"`,
		`{"type":"fixed","name":"a-b","size":1}`: "a-b",
		recordOf(`{"name":"x"}`):                 `needs a "name" and a "type"`,
		recordOf(`{"name":"x","type":"int","default":"one"}`): "invalid default for field x",
		recordOf(`{"name":"x","type":` + recordOf() + `}`):    "R is defined twice",
		strings.Repeat("[", 1<<20):                            "too deeply nested",
	} {
		_, err := Parse(schema.Source{Text: text})
		require.ErrorContains(t, err, cause, "%.100s", text)
	}
}

func TestRegisteredSchemaMayBreakLaterRules(t *testing.T) {
	text := `{"type":"record","name":"Value","namespace":"db-1.orders","fields":[{"name":"x","type":"int","default":null}]}`
	s, err := Parse(schema.Source{Text: text, Registered: true})
	require.NoError(t, err)
	payload, err := s.Encode([]byte(`{"x":3}`), nil)
	require.NoError(t, err)
	require.Equal(t, []byte{6}, payload)
}

func TestIncompatibilitiesSayWhatAndWhere(t *testing.T) {
	enum := func(rest string) string { return `{"type":"enum","name":"E",` + rest + `}` }
	list := func(value string) string {
		return recordOf(`{"name":"v","type":"`+value+`"}`, `{"name":"next","type":["null","R"]}`)
	}
	for _, test := range []struct{ reader, writer, reason string }{
		{`"long"`, `"int"`, ""},
		{`"int"`, `"long"`, "TYPE_MISMATCH"},
		{`["null","double"]`, `["int","null"]`, ""},
		{`["null","int"]`, `["int","string"]`, "MISSING_UNION_BRANCH"},
		{recordOf(`{"name":"x","type":"int","default":0}`), recordOf(), ""},
		{recordOf(`{"name":"x","type":"int"}`), recordOf(), "The field 'x' has no default, and the writer lacks it (path '/fields/0')"},
		{recordOf(`{"name":"y","aliases":["x"],"type":"int"}`), recordOf(`{"name":"x","type":"int"}`), ""},
		{enum(`"symbols":["A"]`), enum(`"symbols":["C","B","A"]`), "[B, C]"},
		{enum(`"symbols":["A"],"default":"A"`), enum(`"symbols":["B"]`), ""},
		{`{"type":"fixed","name":"F","size":1}`, `{"type":"fixed","name":"G","size":1}`, "NAME_MISMATCH"},
		{list("long"), list("int"), ""},
		{list("int"), list("long"), "/fields/0/type"},
	} {
		reasons, err := parse(t, test.reader).Incompatibilities(t.Context(), parse(t, test.writer))
		require.NoError(t, err)
		if test.reason == "" {
			require.Empty(t, reasons, test.reader)
		} else {
			require.Len(t, reasons, 1, test.reader)
			require.Contains(t, reasons[0], test.reason)
		}
	}
}

func TestComparisonEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := parse(t, `"int"`).Incompatibilities(ctx, parse(t, `"int"`))
	require.ErrorIs(t, err, context.Canceled)
}

var order = recordOf(
	`{"name":"id","type":"long"}`,
	`{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":6,"scale":2},"default":"\u0000"}`,
	`{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"},"default":0}`,
	`{"name":"tags","type":{"type":"map","values":{"type":"array","items":["float","long","bytes"]}},"default":{}}`,
	`{"name":"pay","default":null,"type":["null",
		{"type":"record","name":"Cash","fields":[{"name":"coins","type":"boolean","default":true}]},
		{"type":"record","name":"Card","fields":[{"name":"kind","type":{"type":"enum","name":"Kind","symbols":["DEBIT","CREDIT"]}}]}]}`,
)

func TestJSONSurvivesEncoding(t *testing.T) {
	s := parse(t, order)
	for _, test := range []struct{ given, binary, want string }{
		{`{"id":1}`, "020200000000", `{"id":1,"price":0.00,"at":0,"tags":{},"pay":null}`},
		{`{"id":-1,"price":-12.5,"at":"1970-01-01T00:00:01Z","pay":{"kind":"CREDIT"}}`, "0104fb1ed00f000402",
			`{"id":-1,"price":-12.50,"at":1000,"tags":{},"pay":{"kind":"CREDIT"}}`},
		{`{"id":9007199254740993,"tags":{"k":[0.5,16777217,"ÿ\u0000"]},"pay":{"Cash":{}}}`, "",
			`{"id":9007199254740993,"price":0.00,"at":0,"tags":{"k":[0.5,16777217,"ÿ\u0000"]},"pay":{"coins":true}}`},
	} {
		payload, err := s.Encode([]byte(test.given), nil)
		require.NoError(t, err)
		if test.binary != "" {
			require.Equal(t, test.binary, hex.EncodeToString(payload))
		}
		decoded, err := s.Decode(payload, nil)
		require.NoError(t, err)
		require.Equal(t, test.want, string(decoded))
	}
}

func TestJSONThatDoesNotFitNamesItsField(t *testing.T) {
	s := parse(t, order)
	for given, cause := range map[string]string{
		`{}`:                                      "field id: it is missing",
		`{"id":1.5}`:                              "field id: 1.5 does not fit the type long",
		`{"id":1,"pirce":2}`:                      `field "pirce": R has no such field`,
		`{"id":1,"price":1.255}`:                  "field price: 1.255 does not fit",
		`{"id":1,"price":"1.25"}`:                 "field price",
		`{"id":1,"price":1e9}`:                    "price",
		`{"id":1,"tags":{"k":[1,null]}}`:          `field tags."k".1: null does not fit the type float or long or bytes`,
		`{"id":1,"pay":{"Card":{"kind":"GOLD"}}}`: `field pay.kind: "GOLD" does not fit the type Kind`,
		"{\"id\":1,\"tags\":{\"\xff\":[]}}":       "not UTF-8",
	} {
		_, err := s.Encode([]byte(given), nil)
		require.ErrorContains(t, err, cause)
	}
}

func TestPayloadThatDoesNotDecodeNamesItsField(t *testing.T) {
	s := parse(t, order)
	for payload, cause := range map[string]string{
		"":               "field id: the data ends too soon",
		"0202000000040e": "field pay.kind: there is no symbol 7",
		"02020000000000": "1 bytes follow the value",
		"027f":           "field price",
	} {
		data, _ := hex.DecodeString(payload)
		require.ErrorContains(t, s.Check(data, nil), cause)
	}
}

func TestValuesOfNoBytesAreBounded(t *testing.T) {
	doubled := `{"type":"record","name":"R0","fields":[]}`
	for i := 1; i < 60; i++ {
		doubled = fmt.Sprintf(`{"type":"record","name":"R%d","fields":[{"name":"a","type":%s,"default":{}},{"name":"b","type":"R%d","default":{}}]}`, i, doubled, i-1)
	}
	s, err := Parse(schema.Source{Text: doubled, Registered: true})
	require.NoError(t, err)
	require.ErrorIs(t, s.Check(nil, nil), schema.ErrTooComplex)
	_, err = s.Encode([]byte("{}"), nil)
	require.ErrorIs(t, err, schema.ErrTooComplex)
	require.ErrorIs(t, parse(t, `{"type":"array","items":"null"}`).Check([]byte{0xfe, 0xff, 0xff, 0xff, 0x7f, 0}, nil), schema.ErrTooComplex)
}

func FuzzSchemaAndPayload(f *testing.F) {
	f.Add(order, []byte{2, 2, 0, 0, 0, 0})
	f.Add(recordOf(`{"name":"next","type":["null","R"]}`), []byte{2, 2, 0})
	f.Fuzz(func(t *testing.T, text string, payload []byte) {
		s, err := Parse(schema.Source{Text: text, Registered: len(payload)%2 == 0})
		if err != nil {
			return
		}
		again, err := Parse(schema.Source{Text: s.Canonical(), Registered: true})
		require.NoError(t, err)
		require.Equal(t, s.Canonical(), again.Canonical())
		_, _ = s.Encode(payload, nil)
		if decoded, err := s.Decode(payload, nil); err == nil {
			require.True(t, json.Valid(decoded), "%s", decoded)
			require.NoError(t, s.Check(payload, nil))
		}
	})
}
