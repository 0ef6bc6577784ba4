package storage

import (
	"bytes"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/protocol"
)

func TestCompactionAndLookupByTimeHoldNoValueWhole(t *testing.T) {
	const size = 64 << 20
	config := compacting()
	config.SegmentBytes = 1 << 20
	f := newFixture(t, config)
	builder, now := protocol.Builder{Codec: protocol.Zstd}, nowMs()
	builder.Add(protocol.Record{Timestamp: now, Key: []byte("replaced"), Value: []byte("1")})
	builder.Add(protocol.Record{Timestamp: now + 1, Key: []byte("large"), Value: make([]byte, size)})
	f.commitBatch(builder.Finish())
	f.commitBatch(records(nil, now+2, "replaced=2"))

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f.clean()
	found, ok, err := f.FindTimestamp(t.Context(), now+1)
	runtime.ReadMemStats(&after)
	require.NoError(t, err)
	require.True(t, ok)
	require.EqualValues(t, 1, found.Offset)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(size/2))

	require.Equal(t, []string{"1:1", "2:1"}, f.shapes())
	kept := f.batches()[0].Records()
	require.Equal(t, size, bytes.Count(kept.Next().Value, []byte{0}))
	require.NoError(t, kept.Close())
}
