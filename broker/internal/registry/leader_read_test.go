package registry

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/protocol"
)

func batchAt(offset int64, records int) protocol.Batch {
	var builder protocol.Builder
	for range records {
		builder.Add(protocol.Record{Key: []byte("key")})
	}
	batch := builder.Finish()
	batch.Place(offset, 0)
	return batch
}

func TestFollowerThatMayHaveMissedATombstoneStartsAgain(t *testing.T) {
	thinned, err := batchAt(5, 3).Retain(func(record *protocol.Record) bool { return record.Offset != 6 }, -1)
	require.NoError(t, err)
	for _, compacted := range []protocol.Batch{batchAt(6, 2), thinned} {
		following := answer{Cursor: cursor{Offset: 5, CaughtUp: true}}
		require.NoError(t, following.take(compacted, nil))
		require.Equal(t, answer{Reload: true}, following)

		loading := answer{Cursor: cursor{Offset: 5}}
		require.NoError(t, loading.take(compacted, nil))
		require.Equal(t, answer{Cursor: cursor{Offset: 8}, batches: compacted}, loading)
	}
	following := answer{Cursor: cursor{Offset: 5, CaughtUp: true}}
	require.NoError(t, following.take(batchAt(5, 3), nil))
	require.Equal(t, answer{Cursor: cursor{Offset: 8, CaughtUp: true}, batches: batchAt(5, 3)}, following)
}
