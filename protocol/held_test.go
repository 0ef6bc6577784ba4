package protocol

import (
	"bytes"
	"slices"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
)

func TestHeldBytesIsWhatCannotBeStreamed(t *testing.T) {
	records := make([]byte, 10<<20)
	held := func(codec Codec, compressed []byte) int {
		batch := Batch(slices.Concat(make([]byte, BatchHeaderSize), compressed))
		batch.putInt16(atAttributes, int16(codec))
		return batch.HeldBytes()
	}
	withWindow := func(size int) []byte {
		var out bytes.Buffer
		writer, err := zstd.NewWriter(&out, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(size))
		require.NoError(t, err)
		_, err = writer.Write(records)
		require.NoError(t, err)
		require.NoError(t, writer.Close())
		return out.Bytes()
	}
	var inBlocks bytes.Buffer
	var deflater snappyDeflater
	deflater.Reset(&inBlocks)
	_, err := deflater.Write(records)
	require.NoError(t, err)
	narrow, wide := withWindow(2<<20), withWindow(16<<20)

	require.Equal(t, len(records), held(Snappy, snappy.Encode(nil, records)))
	require.Zero(t, held(Snappy, inBlocks.Bytes()))
	require.Zero(t, held(Zstd, narrow))
	require.Equal(t, 16<<20, held(Zstd, slices.Concat(narrow, wide)))
	for _, codec := range []Codec{Uncompressed, Snappy, Zstd} {
		require.Zero(t, held(codec, bytes.Repeat([]byte{0xff}, 1<<20)))
		require.Zero(t, held(codec, wide[:3]))
	}
}
