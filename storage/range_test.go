package storage

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRangeThatMustBeACopyIsClamped(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Config{}, func(o *Options) { o.maxOpenFiles = 2 })
	for range 10 {
		f.put("k=" + strings.Repeat("v", 100_000))
	}
	read := func() *Range {
		fetched, err := f.Read(t.Context(), Read{Bound: ToEnd, MaxBytes: 2 << 20, MinOneBatch: true})
		require.NoError(t, err)
		t.Cleanup(fetched.Records.Release)
		return fetched.Records
	}
	lent, copied := read(), read()
	require.Greater(t, lent.Len(), 1_000_000)
	require.Zero(t, lent.Resident())
	require.Equal(t, lent.Len()/5, copied.Len(), "two batches fit the clamp")
	require.Equal(t, copied.Len(), copied.Resident())

	whole, err := lent.AppendTo(nil)
	require.NoError(t, err)
	part, err := copied.AppendTo(nil)
	require.NoError(t, err)
	require.Equal(t, whole[:len(part)], part)
}
