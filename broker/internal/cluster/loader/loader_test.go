package loader

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// next returns an entry that creates a topic, leaving a gap for Raft's own entries.
func next(l *Loader) Entry {
	base := l.Image().Index()
	topic := &metadata.TopicRecord{Name: fmt.Sprint("topic-", base), ID: protocol.NewUUID()}
	return Entry{Base: base, Index: base + 2, Records: metadata.Encode([]metadata.Record{topic})}
}

func TestDecisionAgainstAnOlderImageHasNoEffect(t *testing.T) {
	l := New()
	first, second := next(l), next(l)
	second.Index++
	require.NoError(t, l.Apply(first))
	image := l.Image()
	assert.ErrorIs(t, l.Apply(second), ErrOvertaken)
	assert.Same(t, image, l.Image())
}

func TestFollowerGetsEntriesUnlessItIsFarBehind(t *testing.T) {
	leader, follower := New(), New()
	for _, behind := range []int{1, maxRecentEntries, maxRecentEntries + 1, 3} {
		before := follower.Image()
		for range behind {
			require.NoError(t, leader.Apply(next(leader)))
		}
		update, err := leader.After(t.Context(), before.Index())
		require.NoError(t, err)
		assert.Equal(t, behind > maxRecentEntries, update.Snapshot != nil)
		require.NoError(t, follower.Follow(update))

		assert.Equal(t, leader.Image().Index(), follower.Image().Index())
		assert.Empty(t, metadata.Diff(leader.Image(), follower.Image()).Topics)
		change, _, err := follower.Since(before)
		require.NoError(t, err)
		assert.Same(t, before, change.Old)
		assert.Len(t, change.Topics, behind)
	}
}

func TestControllerThatFollowsMeanwhileTakesEachEntryOnce(t *testing.T) {
	leader, stalled := New(), New()
	var entries []Entry
	var images []*metadata.Image
	for i := range 4 {
		entries = append(entries, next(leader))
		require.NoError(t, leader.Apply(entries[i]))
		images = append(images, leader.Image())
	}
	require.NoError(t, stalled.Apply(entries[0]))
	require.NoError(t, stalled.Follow(Update{Entries: entries[:3]}))
	followed := stalled.Image()

	require.ErrorIs(t, stalled.Apply(entries[1]), ErrOvertaken)
	stalled.Restore(images[1])
	require.Same(t, followed, stalled.Image(), "Raft must not take the image back")
	require.NoError(t, stalled.Apply(entries[3]))
	require.Empty(t, metadata.Diff(leader.Image(), stalled.Image()).Topics)
}

func TestOlderSnapshotIsOfAnotherHistory(t *testing.T) {
	l := New()
	require.NoError(t, l.Apply(next(l)))
	older := l.Image()
	require.NoError(t, l.Apply(next(l)))
	actedOn := l.Image()

	l.Restore(older)
	_, _, err := l.Since(actedOn)
	assert.ErrorIs(t, err, ErrDiverged, "the broker would delete the later topic's logs")
}

func TestChangeSaysWhetherASnapshotLiesWithinIt(t *testing.T) {
	restored, follower := New(), New()
	require.NoError(t, follower.Apply(next(follower)))
	before := follower.Image()
	entry := next(restored)
	entry.Index = before.Index() + 1
	require.NoError(t, restored.Apply(entry))

	update, err := restored.After(t.Context(), before.Index())
	require.NoError(t, err)
	require.NoError(t, follower.Follow(update))
	snapshot := follower.Image()
	require.NoError(t, follower.Apply(next(follower)))
	require.NoError(t, follower.Apply(next(follower)))

	change, _, err := follower.Since(before)
	require.NoError(t, err)
	assert.True(t, change.ViaSnapshot)
	change, _, err = follower.Since(snapshot)
	require.NoError(t, err)
	assert.False(t, change.ViaSnapshot, "skipping ahead over entries forgets nothing")
}
