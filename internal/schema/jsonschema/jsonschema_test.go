package jsonschema

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/schema"
)

// These open a schema of a draft.
const (
	v4    = `{"$schema":"http://json-schema.org/draft-04/schema#",`
	v6    = `{"$schema":"http://json-schema.org/draft-06/schema#",`
	v2019 = `{"$schema":"https://json-schema.org/draft/2019-09/schema",`
	v2020 = `{"$schema":"https://json-schema.org/draft/2020-12/schema",`
)

func parse(t testing.TB, text string, imports ...schema.Import) schema.Schema {
	t.Helper()
	parsed, err := Parse(schema.Source{Text: text, Imports: imports})
	require.NoError(t, err, text)
	return parsed
}

// doubling makes a schema of levels definitions, each of which refers twice to the next.
func doubling(levels int, level, last string) string {
	text := `{"$ref":"#/definitions/0","definitions":{`
	for i := range levels {
		text += fmt.Sprintf(`"%d":%s,`, i, strings.ReplaceAll(level, "NEXT", fmt.Sprintf(`{"$ref":"#/definitions/%d"}`, i+1)))
	}
	return text + fmt.Sprintf(`"%d":%s}}`, levels, last)
}

func TestTexts(t *testing.T) {
	s := parse(t, "\ufeff{ \"title\": \"Caf\\u00e9 <\\/>\\n\",\r\n \"maximum\": 123456789012345678901234567890.50, \"enum\": [{\"b\": 1, \"a\": null}] }")
	assert.Equal(t, "Café </>\n", s.Name())
	assert.Equal(t, `{"title":"Café </>\n","maximum":123456789012345678901234567890.50,"enum":[{"b":1,"a":null}]}`, s.Canonical())
	assert.Equal(t, `{"enum":[{"a":null,"b":1}],"maximum":123456789012345678901234567890.50,"title":"Café </>\n"}`, s.Normalized())
}

func TestReferences(t *testing.T) {
	text := `{"$id":"https://shop.example/v1/order.json","properties":{
		"byName":{"$ref":"money.json#/$defs/cents"}, "byID":{"$ref":"urn:shop:sku"}, "again":{"$ref":"order.json"},
		"inner":{"$ref":"part.json"}, "tucked":{"$ref":"#/components/a"}, "meta":{"$ref":"http://json-schema.org/draft-07/schema#"}},
		"definitions":{"part":{"$id":"part.json","type":"null"}}, "components":{"a":{"$ref":"./flag.json"}}}`
	names, err := Imports(text)
	require.NoError(t, err)
	assert.Equal(t, []string{"./flag.json", "money.json", "urn:shop:sku"}, names)

	s := parse(t, text,
		schema.Import{Name: "flag.json", Text: `{"type":"boolean"}`},
		schema.Import{Name: "money.json", Text: `{"definitions":{"cents":{"type":"integer"}}}`},
		schema.Import{Name: "any name", Text: `{"$id":"urn:shop:sku","$ref":"#/definitions/s","definitions":{"s":{"type":"string"}}}`})
	require.NoError(t, s.Check([]byte(`{"byName":1,"byID":"a","again":{"inner":null},"tucked":true,"meta":{"type":"null"}}`), nil))
	for _, name := range []string{"byName", "byID", "inner", "tucked", "meta"} {
		assert.ErrorContains(t, s.Check([]byte(`{"again":{"`+name+`":[]}}`), nil), `field "again.`+name+`"`)
	}
}

func TestInvalidSchemaIsExplained(t *testing.T) {
	for _, c := range [][2]string{
		{``, "empty"},
		{"{\n\"a\":1,\n}", "line 3"},
		{`{} {}`, "more text"},
		{`[]`, "an object or a boolean"},
		{`{"properties":{"a":{"type":"text"}}}`, `at "#/properties/a/type"`},
		{`{"required":true}`, "an array of names"},
		{`{"minLength":-1}`, "zero or more"},
		{`{"multipleOf":0}`, "above zero"},
		{`{"pattern":"("}`, `at "#/pattern"`},
		{v2020 + `"items":[{}]}`, "prefixItems"},
		{`{"$ref":"#/definitions/a"}`, "nothing at this path"},
		{`{"$ref":"other.json"}`, "loads no files or URLs"},
	} {
		_, err := Parse(schema.Source{Text: c[0]})
		assert.ErrorContains(t, err, c[1], c[0])
	}
}

func TestSchemaPastALimitIsRefused(t *testing.T) {
	patterns := `{"anyOf":[{}`
	for i := range 2000 {
		patterns += fmt.Sprintf(`,{"pattern":"%d.{1000}"}`, i)
	}
	for name, text := range map[string]string{
		"bytes":    strings.Repeat(" ", schema.MaxBytes+1),
		"depth":    strings.Repeat(`{"not":`, 300) + "{}" + strings.Repeat("}", 300),
		"nodes":    `{"allOf":[` + strings.Repeat("true,", maxNodes) + "true]}",
		"exponent": `{"maximum":1e99999999999}`,
		"digits":   `{"maximum":` + strings.Repeat("9", 2000) + `}`,
		"circle":   `{"properties":{"a":{"anyOf":[{"type":"null"},{"$ref":"#/properties/a"}]}}}`,
		"chain":    doubling(300, "NEXT", "{}"),
		"patterns": patterns + "]}",
	} {
		_, err := Parse(schema.Source{Text: text})
		assert.ErrorIs(t, err, schema.ErrTooComplex, name)
	}
}

func FuzzSchemaAndRecord(f *testing.F) {
	for _, c := range validationCases {
		f.Add(c.schema, []byte(c.fits))
		f.Add(c.schema, []byte(c.misfit))
	}
	other := parse(f, `{"properties":{"a":{"oneOf":[{"type":"integer"},{"items":{"$ref":"#"}}]}}}`)
	f.Fuzz(func(t *testing.T, text string, record []byte) {
		s, err := Parse(schema.Source{Text: text})
		if err != nil {
			return
		}
		_, err = Imports(text)
		require.NoError(t, err)
		again := parse(t, s.Canonical())
		require.Equal(t, s.Canonical(), again.Canonical())
		require.Equal(t, s.Normalized(), parse(t, s.Normalized()).Normalized())
		require.Empty(t, errorTypes(t, s, again))
		errorTypes(t, s, other)
		errorTypes(t, other, s)
		if decoded, err := s.Decode(record, nil); err == nil {
			require.NoError(t, s.Check(decoded, nil))
		}
	})
}
