package protocol

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func twoRecordsToCopy(codec Codec) Batch {
	builder := Builder{Codec: codec}
	builder.Add(Record{Key: []byte("a")})
	builder.Add(Record{Key: []byte("b")})
	return builder.Finish()
}

func TestWhatCompactionLeavesMayBeCopied(t *testing.T) {
	for _, codec := range []Codec{Uncompressed, Gzip, Snappy, LZ4, Zstd} {
		for _, kept := range []string{"a", "b", "neither"} {
			batch, err := twoRecordsToCopy(codec).Retain(func(r *Record) bool { return string(r.Key) == kept }, 5)
			require.NoError(t, err)
			require.NoError(t, batch.CheckCopied())
			require.False(t, batch.IsFiller())
		}
	}
	require.NoError(t, Marker{}.Batch(1).CheckCopied())
	require.NoError(t, Filler(7).CheckCopied())
	require.NoError(t, Filler(7).CheckCRC())
	require.EqualValues(t, 7, Filler(7).LastOffset())
}

func TestMalformedBatchMayNotBeCopied(t *testing.T) {
	for name, spoil := range map[string]func(Batch){
		"negative offset":     func(b Batch) { b.Place(-1, 0) },
		"last offset":         func(b Batch) { b.Place(math.MaxInt64-1, 0) },
		"backwards":           func(b Batch) { b.putInt32(atLastOffsetDelta, -1) },
		"too many records":    func(b Batch) { b.putInt32(atLastOffsetDelta, 0) },
		"too few records":     func(b Batch) { b.putInt32(atRecordCount, 1) },
		"unknown codec":       func(b Batch) { b.set(7) },
		"wrong codec":         func(b Batch) { b.set(int16(Gzip)) },
		"no producer":         func(b Batch) { b.set(transactionalFlag) },
		"no marker":           func(b Batch) { b.set(controlFlag) },
		"record out of range": func(b Batch) { b[BatchHeaderSize+3] = 2 * 9 },
	} {
		batch := twoRecordsToCopy(Uncompressed)
		spoil(batch)
		require.Error(t, batch.CheckCopied(), name)
	}
}

func FuzzCopiedBatchCanBeRead(f *testing.F) {
	f.Add([]byte(twoRecordsToCopy(Uncompressed)))
	f.Add([]byte(twoRecordsToCopy(LZ4)))
	f.Fuzz(func(t *testing.T, data []byte) {
		batch, _, err := NextBatch(slices.Clone(data))
		if err != nil || batch.CheckCopied() != nil {
			return
		}
		records := batch.Keys()
		for record := records.Next(); record != nil; record = records.Next() {
			require.True(t, batch.BaseOffset() <= record.Offset && record.Offset <= batch.LastOffset())
		}
		require.NoError(t, records.Close())
	})
}
