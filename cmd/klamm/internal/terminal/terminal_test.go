package terminal

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEscapeKeepsTextAndSpellsOutControls(t *testing.T) {
	for text, want := range map[string]string{
		`plain "größe" 日本語 \ �`: `plain "größe" 日本語 \ �`,
		"a\nb\r\tc":             `a\nb\r\tc`,
		"\x1b[2J\u009b":         `\x1b[2J\u009b`,
		"\u202eright":           `\u202eright`,
		"\xff":                  `\xff`,
	} {
		require.Equal(t, want, Escape(text))
	}
}

func TestTableAlignsFiguresAndWideText(t *testing.T) {
	table := NewTable("NAME", ">LAG", "OWNER")
	table.Add("日本語", 5, "")
	table.Add("a\tb", 12345, "c")
	var out strings.Builder
	require.NoError(t, table.Print(&out))
	require.Equal(t, "NAME      LAG  OWNER\n日本語      5  -\na\\tb    12345  c\n", out.String())
}

func TestJSONSpellsOutEveryControl(t *testing.T) {
	var out strings.Builder
	require.NoError(t, PrintJSON(&out, "<é>\x1b\x7f\u009b\u202e\U000e0001", ""))
	require.Equal(t, `"<é>\u001b\u007f\u009b\u202e\udb40\udc01"`+"\n", out.String())
}
