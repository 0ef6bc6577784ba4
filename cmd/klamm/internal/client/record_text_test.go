package client

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestATerminalGetsEscapedText(t *testing.T) {
	printRecord, err := newPrinter(`%k %v %h{%k=%v}\n`, true)
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, printRecord(&out, &kgo.Record{Key: []byte("\a"), Value: []byte("\x1b[2J\n"), Headers: []kgo.RecordHeader{{Key: "\r", Value: []byte{0xff}}}}))
	require.Equal(t, `\a \x1b[2J\n \r=\xff`+"\n", out.String())
}

func FuzzParseJSONRecord(f *testing.F) {
	f.Add([]byte(`{"key":"k","valueBase64":"/w==","headers":[{"key":"h","value":[1]}],"timestamp":5}`))
	f.Add([]byte(`{"value":null} x`))
	f.Fuzz(func(t *testing.T, line []byte) {
		parsed, err := parseJSONRecord(line)
		if err != nil || parsed == nil {
			return
		}
		var out strings.Builder
		record := parsed.Record()
		record.Partition = 0
		require.NoError(t, printJSONRecord(&out, record, 1, nil))
		parsed, err = parseJSONRecord([]byte(out.String()))
		require.NoError(t, err)
		again := parsed.Record()
		require.Equal(t, []any{record.Key, record.Value, record.Headers}, []any{again.Key, again.Value, again.Headers})
	})
}
