package web

import (
	"math/rand/v2"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestACursorOfTenThousandPartitionsFitsInARequest(t *testing.T) {
	random, c := rand.New(rand.NewPCG(26, 2)), cursor{at: positions{}, all: true}
	for partition := range int32(10_000) {
		c.at[partition] = 5e9 + random.Int64N(1e8)
	}
	c.at[7], c.at[8] = unknownOffset, logEnd
	require.Less(t, len(url.QueryEscape(c.String())), maxHeaderBytes-8<<10)

	// The console's tail moves single partitions by naming them after the rest.
	parsed, ok := parseCursor(c.String() + ",9:1")
	require.True(t, ok)
	c.at[9] = 1
	require.Equal(t, c, parsed)

	for _, damaged := range []string{"packed:!,all", "packed:gA,all", "packed:Aw,all", "0:-2"} {
		_, ok := parseCursor(damaged)
		require.False(t, ok, damaged)
	}
}
