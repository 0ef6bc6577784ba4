package storage

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRemainsEndAtTheLastSoundBatch(t *testing.T) {
	t.Parallel()
	const batchBytes = 70
	for damaged, want := range map[int]int64{1: 3, 2: 2} {
		f := newFixture(t, Config{})
		f.put("a=1", "b=2", "c=3")
		epoch := f.EpochAt(0)
		f.stop()
		f.flip(firstSegment, (damaged+1)*batchBytes-2)
		store, err := Open(f.options)
		require.NoError(t, err)
		endOffset, leaderEpoch, err := store.Remains(t.Context(), testID)
		require.NoError(t, err)
		require.Equal(t, []any{want, epoch}, []any{endOffset, leaderEpoch})
		require.NoError(t, store.Close())
	}
}
