package mirroradmin

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPatternsMatchWholeNames(t *testing.T) {
	patterns, err := ParsePatterns([]string{"orders-.*", "a|b", "x[0-9]{1,2}"})
	require.NoError(t, err)
	for topic, matches := range map[string]bool{"orders-eu": true, "my-orders-eu": false, "b": true, "ab": false, "x12": true} {
		require.Equal(t, matches, patterns.Match(topic), topic)
	}
	require.True(t, Patterns(nil).Match("any"))
}

func TestShellPatternOrListIsRefusedWithItsCause(t *testing.T) {
	for text, cause := range map[string]string{
		"orders*": "write .*", "orders-*": "write .*", "*": "regular expression", "a,b": "once for each", "a b": "once for each", "": "from 1 to", "a)|(b": "regular expression",
		strings.Repeat("a{999}", 300): "too large",
	} {
		_, err := ParsePatterns([]string{text})
		require.ErrorContains(t, err, cause, text)
	}
}
