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
