package groups_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/offsets"
	"github.com/klamm/klamm/protocol"
)

func (f *fixture) mirror(index int32, offset int64) error {
	return f.CommitMirrored(f.Context(), group, offsetCommit(f.topic, index, offset).Partitions, func() error { return nil })
}

func (f *fixture) mirrored() map[int32]int64 {
	found := map[int32]int64{}
	f.VisitMirrored(func(_ string, at protocol.TopicPartition, entry offsets.Entry) {
		assert.EqualValues(f, -1, entry.LeaderEpoch)
		found[at.Partition] = entry.Offset
	})
	return found
}

func TestMirroredOffsetsAreKnownAsSuchAfterAFailoverAndCanBeDeleted(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		require.NoError(f, f.mirror(0, 5))
		require.NoError(f, f.mirror(1, 6))
		f.failOver()
		require.Equal(f, map[int32]int64{0: 5, 1: 6}, f.mirrored())
		require.NoError(f, f.mirror(0, -1))
		require.NoError(f, f.mirror(1, 7))
		assert.Equal(f, []int64{-1, 7}, []int64{f.offset("t", 0), f.offset("t", 1)})
	})
}

func TestMirrorLeavesAGroupThatIsInUseHere(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		require.NoError(f, f.mirror(0, 5))
		m := f.classic().alone()
		require.ErrorContains(f, f.mirror(0, 6), "has members here")
		m.leave("")
		require.NoError(f, f.mirror(0, 7))

		require.NoError(f, f.commit(offsetCommit(f.topic, 1, 1)))
		f.failOver()
		require.ErrorIs(f, f.mirror(0, 8), kerr.NonEmptyGroup)
		require.ErrorContains(f, f.mirror(1, -1), "has committed here by itself")
		assert.Equal(f, []int64{7, 1}, []int64{f.offset("t", 0), f.offset("t", 1)})
	})
}

func TestMirroredOffsetsBeginToExpireOnlyWithThePromotion(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		f.broker.SetReadOnly("t", true)
		require.NoError(f, f.mirror(0, 5))
		f.classic().alone().leave("")
		pass(3 * retention)
		f.broker.SetReadOnly("t", false)
		pass(retention * 3 / 4)
		require.EqualValues(f, 5, f.offset("t", 0))
		pass(retention / 2)
		assert.Empty(f, f.listing())
	})
}
