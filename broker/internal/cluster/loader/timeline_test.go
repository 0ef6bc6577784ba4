package loader

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/metadata"
)

// extend commits entries after an image, as a new active controller does.
func extend(t *testing.T, image *metadata.Image, entries int) *metadata.Image {
	for records := BeginTimeline(image); entries > 0; entries, records = entries-1, nil {
		change, err := image.Apply(image.Index()+1, records)
		require.NoError(t, err)
		image = change.New
	}
	return image
}

func TestPositionIsInEveryLaterImageOfItsHistoryAndNoOther(t *testing.T) {
	backup := extend(t, metadata.Empty(), 2)
	sameTerm, err := backup.Apply(backup.Index()+1, nil)
	require.NoError(t, err)
	laterTerm := extend(t, backup, 2)

	for _, restored := range []*metadata.Image{backup, extend(t, backup, 2), extend(t, extend(t, backup, 1), 50)} {
		require.Equal(t, Ancestor, PositionOf(metadata.Empty()).In(restored))
		require.Equal(t, Ancestor, PositionOf(backup).In(restored))
		require.Equal(t, Ancestor, PositionOf(restored).In(restored))
		require.Equal(t, Diverged, PositionOf(sameTerm.New).In(restored))
		require.Equal(t, Diverged, PositionOf(laterTerm).In(restored))
	}
}

func TestOnlyTheLatestTimelinesAreKept(t *testing.T) {
	first := extend(t, metadata.Empty(), 1)
	second := extend(t, first, 1)
	image := second
	for range maxTimelines - 1 {
		image = extend(t, image, 1)
	}
	require.Len(t, timelines(image), maxTimelines)
	require.Equal(t, Forgotten, PositionOf(first).In(image))
	require.Equal(t, Ancestor, PositionOf(second).In(image))
}

func TestSnapshotOfAnotherHistoryIsNotActedOn(t *testing.T) {
	backup := extend(t, metadata.Empty(), 2)
	actedOn := extend(t, backup, 2)
	for snapshot, want := range map[*metadata.Image]error{extend(t, actedOn, 5): nil, extend(t, backup, 7): ErrDiverged} {
		l := New()
		l.Restore(snapshot)
		_, _, err := l.Since(actedOn)
		require.Equal(t, want, err)

		require.NoError(t, l.Apply(next(l)))
		_, _, err = l.Since(actedOn)
		require.Equal(t, want, err, "entries on top of the snapshot change nothing")
	}
}
