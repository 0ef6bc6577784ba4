package jsonschema

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/schema"
)

func errorTypes(t *testing.T, reader, writer schema.Schema) string {
	t.Helper()
	reasons, err := reader.Incompatibilities(t.Context(), writer)
	require.NoError(t, err)
	for i, reason := range reasons {
		reasons[i] = strings.Split(reason, `"`)[1]
	}
	return strings.Join(reasons, " ")
}

// In each row the wide schema reads the narrow one, and the reverse fails with the given types.
func TestWideningIsCompatibleAndNarrowingIsNot(t *testing.T) {
	const closed = `"additionalProperties":false}`
	for _, c := range []struct{ narrow, wide, want string }{
		{`false`, `{"type":"null"}`, "TYPE_CHANGED"},
		{`{"type":"integer"}`, `{"type":"number"}`, "TYPE_NARROWED"},
		{`{"type":"boolean"}`, `{"type":["null","boolean"]}`, "TYPE_CHANGED"},
		{`{"type":["null","array"]}`, `{"type":["array","string","null"]}`, "SUM_TYPE_NARROWED"},
		{`{"maximum":9007199254740992}`, `{"maximum":9007199254740993}`, "MAXIMUM_DECREASED"},
		{`{"type":"number","exclusiveMinimum":0}`, `{"type":"number"}`, "EXCLUSIVE_MINIMUM_ADDED"},
		{`{"multipleOf":0.3}`, `{"multipleOf":0.1}`, "MULTIPLE_OF_EXPANDED"},
		{`{"minLength":3,"pattern":"^S"}`, `{"minLength":2}`, "MIN_LENGTH_INCREASED PATTERN_ADDED"},
		{`{"enum":[1.0]}`, `{"enum":["a",1]}`, "ENUM_ARRAY_NARROWED"},
		{`{"type":"string","enum":["eur"]}`, `{"type":"string","enum":["eur","usd"]}`, "COMBINED_TYPE_SUBSCHEMAS_CHANGED"},
		{`{"type":"string","enum":["eur"]}`, `{"type":"string"}`, "TYPE_CHANGED"},
		{`{"not":{"enum":[1,2]}}`, `{"not":{"enum":[1]}}`, "NOT_TYPE_EXTENDED"},
		{`{"oneOf":[{"maxLength":1},{"maxLength":5}]}`, `{"anyOf":[{"maxLength":9},{"maxLength":2}]}`, "COMBINED_TYPE_CHANGED"},
		{`{"allOf":[{"minItems":1},{"maxItems":4}]}`, `{"allOf":[{"maxItems":4}]}`, "PRODUCT_TYPE_EXTENDED"},
		{`{"items":{"type":"null"},"uniqueItems":true}`, `{"type":"array"}`, "SCHEMA_ADDED UNIQUE_ITEMS_ADDED"},
		{`{"items":[true,{"type":"null"}]}`, v2020 + `"prefixItems":[true]}`, "ITEM_ADDED_TO_OPEN_CONTENT_MODEL"},
		{v2020 + `"prefixItems":[true],"items":false}`, `{"items":[true,true],"additionalItems":false}`, "ITEM_REMOVED_FROM_CLOSED_CONTENT_MODEL"},
		{`{"properties":{"sku":{"type":"string"}}}`, `{"type":"object"}`, "OPTIONAL_PROPERTY_ADDED_TO_OPEN_CONTENT_MODEL"},
		{`{` + closed, `{"properties":{"sku":{"default":1}},"required":["sku"],` + closed, "PROPERTY_REMOVED_FROM_CLOSED_CONTENT_MODEL"},
		{`{"properties":{"sku":{}},"required":["sku"]}`, `{"properties":{"sku":{}}}`, "REQUIRED_ATTRIBUTE_ADDED"},
		{`{"properties":{"n1":{"type":"integer"}},"patternProperties":{"^n":{"type":"number"}}}`, `{"patternProperties":{"^n":{"type":"number"}}}`,
			"TYPE_NARROWED PROPERTY_ADDED_NOT_COVERED_BY_PARTIALLY_OPEN_CONTENT_MODEL"},
		{`{` + closed, `{"additionalProperties":{"type":"null"}}`, "ADDITIONAL_PROPERTIES_REMOVED"},
		{v2019 + `"unevaluatedProperties":{"type":"null"}}`, `{"type":"object"}`, "UNEVALUATED_PROPERTIES_NARROWED"},
		{v2019 + `"dependentRequired":{"card":["zip","name"]}}`, `{"dependencies":{"card":["zip"]}}`, "DEPENDENCY_ARRAY_EXTENDED"},
	} {
		narrow, wide := parse(t, c.narrow), parse(t, c.wide)
		assert.Empty(t, errorTypes(t, wide, narrow), c)
		assert.Equal(t, c.want, errorTypes(t, narrow, wide), c)
	}
}

func TestReasonGivesThePathThroughAReference(t *testing.T) {
	with := func(length string) schema.Schema {
		return parse(t, `{"properties":{"next":{"$ref":"#"},"a\"":{"$ref":"s"}}}`, schema.Import{Name: "s", Text: `{"maxLength":` + length + `}`})
	}
	reasons, err := with("3").Incompatibilities(t.Context(), with("4"))
	require.NoError(t, err)
	assert.Equal(t, []string{
		`{errorType:"MAX_LENGTH_DECREASED", description:"At path '#/properties/a\"/maxLength', the writer has 4 and the reader has 3"}`,
	}, reasons)
}

// The writer's A fails against the reader's A only after B was found compatible on the assumption that it would not.
func TestVerdictThatRestedOnAWrongAssumptionIsReachedAgain(t *testing.T) {
	with := func(first, kind string) schema.Schema {
		return parse(t, `{"properties":{"p":`+first+`,"q":{"$ref":"#/definitions/B"}},"definitions":{
			"A":{"properties":{"b":{"$ref":"#/definitions/B"},"z":{"type":"`+kind+`"}}},
			"B":{"properties":{"a":{"$ref":"#/definitions/A"}}}}}`)
	}
	const a = `{"$ref":"#/definitions/A"}`
	assert.Equal(t, "TYPE_CHANGED", errorTypes(t, with(`{"anyOf":[`+a+`,{}]}`, "null"), with(a, "string")))
}

func TestLargeComparisonsEnd(t *testing.T) {
	const level = `{"properties":{"a":NEXT,"b":NEXT}}`
	reasons, err := parse(t, doubling(80, level, `false`)).Incompatibilities(t.Context(), parse(t, doubling(80, level, `true`)))
	require.NoError(t, err)
	assert.Len(t, reasons, maxReasons)

	union := func(from int) schema.Schema {
		text := `{"oneOf":[false`
		for i := range 3000 {
			text += fmt.Sprintf(`,{"const":%d}`, from+i)
		}
		return parse(t, text+"]}")
	}
	assert.Empty(t, errorTypes(t, union(0), union(0)))
	_, err = union(0).Incompatibilities(t.Context(), union(5000))
	assert.ErrorIs(t, err, schema.ErrTooComplex)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = union(0).Incompatibilities(ctx, union(0))
	assert.ErrorIs(t, err, context.Canceled)
}
