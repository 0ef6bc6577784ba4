package terminal

import (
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
