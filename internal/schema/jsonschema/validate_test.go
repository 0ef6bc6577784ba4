package jsonschema

import (
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/schema"
)

var validationCases = []struct{ schema, fits, misfit, cause string }{
	{`{"type":["integer","null"]}`, `1.20e1`, `1.25e1`, "the value must be of type integer or null, not number"},
	{`{"maximum":9007199254740992}`, `9007199254740992`, `9007199254740993`, "at most 9007199254740992"},
	{`{"exclusiveMinimum":0}`, `1e-999999999`, `-0.0`, "above 0"},
	{v4 + `"maximum":3,"exclusiveMaximum":true,"const":7}`, `2`, `3`, "below 3"},
	{`{"multipleOf":0.01}`, `19.99`, `19.999`, "a multiple of 0.01"},
	{`{"enum":[{"a":1,"b":[2]},"x"]}`, `{"b":[2.0],"a":1}`, `{"a":1}`, "enum"},
	{v6 + `"const":null,"if":true,"then":false}`, `null`, `false`, "const"},
	{`{"maxLength":2}`, `"é😀"`, `"abc"`, "at most 2 characters, not 3"},
	{`{"pattern":"^(?=.*\\d)(?!x)\\w+$"}`, `"ab1"`, `"xb1"`, "must match the pattern"},
	{`{"items":[{"type":"string"}],"additionalItems":false}`, `["a"]`, `["a",1]`, `field "[1]" is not allowed`},
	{`{"additionalItems":false,"uniqueItems":true}`, `[1,"1"]`, `[1,1.0]`, `field "[1]" repeats`},
	{v2020 + `"prefixItems":[true],"items":{"type":"null"}}`, `[1,null]`, `[1,2]`, `field "[1]" must be of type null`},
	{v2019 + `"contains":{"const":1},"maxContains":1}`, `[1,2]`, `[1,1]`, "at most 1 items"},
	{`{"properties":{"lines":{"items":{"required":["sku"]}}}}`, `{"lines":[{"sku":1}]}`, `{"lines":[{}]}`, `field "lines[0].sku" is required`},
	{`{"patternProperties":{"^x-":true},"additionalProperties":false}`, `{"x-a":1}`, `{"y\n":1}`, `field "y\n" is not allowed`},
	{`{"propertyNames":{"maxLength":1}}`, `{"a":1}`, `{"ab":1}`, `field "ab" has a name`},
	{`{"dependencies":{"card":["zip"],"zip":{"minProperties":2}}}`, `{"card":1,"zip":2}`, `{"card":1}`, `field "zip" is required`},
	{v2020 + `"dependentSchemas":{"zip":{"minProperties":2}}}`, `{"a":1}`, `{"zip":1}`, "at least 2 properties"},
	{`{"oneOf":[{"type":"null"},{"properties":{"a":false},"type":"object"}]}`, `null`, `{"a":1}`, `field "a" is not allowed`},
	{`{"oneOf":[{"minimum":1},{"maximum":5}]}`, `9`, `3`, "fits 2 branches"},
	{`{"if":{"type":"string"},"then":{"not":{"const":""}},"else":{"minimum":0}}`, `"a"`, `-1`, "at least 0"},
	{`{"items":{"$ref":"#","maxItems":0},"type":"array"}`, `[[[]]]`, `[[1]]`, `field "[0][0]"`},
	{v2019 + `"items":{"$ref":"#","maxItems":0}}`, `[[]]`, `[[[]]]`, "at most 0 items"},
	{v2019 + `"anyOf":[{"properties":{"a":true}},{"properties":{"b":{"const":1}}}],"unevaluatedProperties":false}`,
		`{"a":0,"b":1}`, `{"a":0,"b":2}`, `field "b" is not allowed`},
	{v2020 + `"allOf":[{"prefixItems":[true]}],"contains":{"const":7},"unevaluatedItems":false}`, `[0,7]`, `[0,7,1]`, `field "[2]"`},
	{v2020 + `"$ref":"list","$defs":{"mine":{"$dynamicAnchor":"item","type":"string"},
		"list":{"$id":"list","items":{"$dynamicRef":"#item"},"$defs":{"any":{"$dynamicAnchor":"item"}}}}}`, `["a"]`, `[1]`, "type string"},
	{v2019 + `"$recursiveAnchor":true,"$ref":"nest","maxItems":1,
		"$defs":{"n":{"$id":"nest","$recursiveAnchor":true,"items":{"$recursiveRef":"#"}}}}`, `[[1]]`, `[[1,2]]`, `field "[0]" must have at most`},
	{`true`, `0`, "\"\xff\"", "not UTF-8"},
}

func TestValidation(t *testing.T) {
	for _, c := range validationCases {
		s := parse(t, c.schema)
		encoded, err := s.Encode([]byte(" "+c.fits+"\r\n"), nil)
		require.NoError(t, err, c.schema)
		assert.Equal(t, c.fits, string(encoded))
		assert.ErrorContains(t, s.Check([]byte(c.misfit), nil), c.cause, c.schema)
		_, err = s.Decode([]byte(c.misfit), nil)
		assert.ErrorContains(t, err, c.cause, c.schema)
	}
}

func TestCostlyValidationIsRefused(t *testing.T) {
	t.Parallel()
	for name, c := range map[string][2]string{
		"doubling":     {doubling(60, `{"allOf":[NEXT,NEXT]}`, `{}`), `1`},
		"negated":      {doubling(40, `{"not":{"oneOf":[NEXT,NEXT]}}`, `{}`), `1`},
		"depth":        {`{}`, strings.Repeat("[", 300)},
		"backtracking": {`{"pattern":"^(?!b)(a|aa|a+a)+\\1$"}`, `"` + strings.Repeat("a", 200) + `!"`},
		"dynamic circle": {v2020 + `"$dynamicAnchor":"a","$ref":"o",
			"$defs":{"o":{"$id":"o","$dynamicRef":"#a","$defs":{"a":{"$dynamicAnchor":"a"}}}}}`, `1`},
	} {
		assert.ErrorIs(t, parse(t, c[0]).Check([]byte(c[1]), nil), schema.ErrTooComplex, name)
	}
}

func TestLargeRecordIsWithinTheBudget(t *testing.T) {
	s := parse(t, `{"items":{"properties":{"id":{"pattern":"^.{1,1000}$"},"n":{"multipleOf":0.5}},"required":["id"]}}`)
	assert.NoError(t, s.Check([]byte("["+strings.Repeat(`{"id":"a","n":1.5},`, 50_000)+`{"id":"b"}]`), nil))
}

func TestDecimalsAgreeWithRationals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func() (decimal, *big.Rat) {
		text := fmt.Sprintf("%d.%02de%d", random.IntN(41)-20, random.IntN(5)*20, random.IntN(5)-2)
		exact, _ := new(big.Rat).SetString(text)
		return parseDecimal(json.Number(text)), exact
	}
	for range 5000 {
		a, exactA := number()
		b, exactB := number()
		require.Equal(t, exactA.Cmp(exactB), a.compare(b), "%s and %s", a.text, b.text)
		require.Equal(t, exactA.IsInt(), a.isInteger(), a.text)
		if b.sign > 0 {
			require.Equal(t, new(big.Rat).Quo(exactA, exactB).IsInt(), a.isMultipleOf(b), "%s and %s", a.text, b.text)
		}
	}
}
