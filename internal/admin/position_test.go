package admin

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/offsetreset"
)

func FuzzPosition(f *testing.F) {
	for _, seed := range []string{"", "EARLIEST", "42", "-7", "15m", "2026-01-31T12:00:00+01", "-9223372036854775808ns"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		position, err := ParsePosition(text, offsetreset.FromCommit)
		switch {
		case err != nil:
			require.ErrorContains(t, err, strconv.Quote(text))
		case position.Origin == offsetreset.FromCommit:
			require.Contains(t, "+-", text[:1])
		default:
			require.GreaterOrEqual(t, position.Distance, int64(0))
		}
	})
}
