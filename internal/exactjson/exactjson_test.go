package exactjson

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTextIsReadAsWritten(t *testing.T) {
	for input, want := range map[string]string{
		`"café"`:                       "café",
		`"\u00e9\n"`:                   "é\n",
		`"\ud83d\uDE00"`:               "😀",
		`"\ufffd"`:                     "\ufffd",
		`"\\ud83d"`:                    `\ud83d`,
		` "\\\ud83d\ude00\""` + "\r\n": `\😀"`,
	} {
		var text string
		require.NoError(t, Decode([]byte(input), &text), input)
		require.Equal(t, want, text)
	}
}

func TestTextThatWouldBeReplacedIsRefused(t *testing.T) {
	for _, input := range []string{
		"\"caf\xe9\"", `"caf\udce9"`, `"\ud83d"`, `"\ud83d\n"`, `"\ud83d\u0041"`, `"\ude00\ud83d"`,
		`"\ud83d\ud83d\ude00"`, `"\\\ud83d"`, `["\ud83d","\ude00"]`, `{"\ud83d":1}`,
	} {
		require.ErrorIs(t, Decode([]byte(input), new(any)), ErrNotUTF8, input)
	}
}

func TestWhatWouldBePassedOverIsRefused(t *testing.T) {
	var into struct{ Key string }
	require.ErrorContains(t, Decode([]byte(`{"key":"k","value":"v"}`), &into), `unknown field "value"`)
	require.ErrorContains(t, Decode([]byte(`{"key":"k"}}`), &into), "more after")
}

func TestErrorsNameThePlaceInPlainWords(t *testing.T) {
	type embedded struct{ Replicas int16 }
	var into struct {
		embedded
		Password *string
		Rate     float64
		DryRun   bool
		Settings map[string]string
		Headers  []struct{ Key string }
	}
	for input, want := range map[string]string{
		` {"replicas":40000}`:                "replicas must be at most 32767, not 40000",
		`{"replicas":-40000}`:                "replicas must be at least -32768, not -40000",
		`{"replicas":1.5}`:                   "replicas must be a whole number in plain digits, not 1.5",
		`{"replicas":"3"}`:                   "replicas must be a whole number, not text",
		`{"rate":1e999}`:                     "rate must be within its range, which 1e999 is not",
		`{"password":123456}`:                "password must be text in double quotes, not a number",
		`{"dryRun":[true]}`:                  "dryRun must be true or false, not a list",
		`{"settings":{"a":"","b.ms":1}}`:     "settings.b.ms must be text in double quotes, not a number",
		`{"headers":{"key":"k"}}`:            "headers must be a list, not an object",
		`{"headers":[{},null,{"key":true}]}`: "headers[2].key must be text in double quotes, not true",
		`[]`:                                 "it must be an object, not a list",
		`{"colour":1}`:                       `unknown field "colour"`,
		` `:                                  "it is empty",
		`{"rate":`:                           "it ends before its last quote or bracket is closed",
		"{\n\"é\":1,}":                       "'}' does not belong at line 2, column 7",
		`{“rate”:1}`:                         "'“' does not belong at line 1, column 2",
	} {
		require.EqualError(t, Decode([]byte(input), &into), want, input)
	}
}
