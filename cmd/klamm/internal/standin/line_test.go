package standin

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzLine(f *testing.F) {
	f.Add("h:1,i:2\tkey\tvalue", "\t")
	f.Add("h,:\t", "")
	f.Fuzz(func(t *testing.T, line, afterKey string) {
		format, err := newLineFormat([]string{"parse.key=true", "parse.headers=true", "key.separator=" + afterKey})
		require.NoError(t, err)
		record, err := format.parse([]byte(line))
		if err != nil {
			format.lenient = true
			_, err = format.parse([]byte(line))
			require.NoError(t, err)
			return
		}
		var headers []string
		for _, h := range record.Headers {
			headers = append(headers, h.Key+":"+string(h.Value))
		}
		require.Equal(t, line, strings.Join(headers, ",")+"\t"+string(record.Key)+afterKey+string(record.Value))
	})
}
