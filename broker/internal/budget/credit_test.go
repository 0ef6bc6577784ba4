package budget

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSteadyTrafficLeavesThePoolsCountAlone(t *testing.T) {
	b := newBudget()
	share := &connect(t, b, Client, mib).share
	for range 3 {
		share.Release()
		require.EqualValues(t, mib, b.pools[medium].used.Load())
		require.True(t, share.Try(mib))
		require.EqualValues(t, mib, b.pools[medium].used.Load())
	}
}

func TestCreditNeitherTakesRoomNorGivesAny(t *testing.T) {
	b := newBudget()
	limit := int(b.pools[large].limit)
	idle, busy := &connect(t, b, Client, limit).share, &connect(t, b, Client, 0).share
	idle.Release()
	require.True(t, busy.Try(limit), "an idle connection holds nothing")
	busy.Release()
	require.False(t, b.Short())

	require.True(t, idle.Try(4*mib))
	idle.Release()
	busy.Set(limit)
	require.False(t, idle.Try(4*mib), "the pool is full")
	require.EqualValues(t, limit, b.Used())
}
