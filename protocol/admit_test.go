package protocol

import (
	"bytes"
	"runtime"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
)

func TestAdmitRefusesWithKafkasCodes(t *testing.T) {
	plain := func() Batch { return build(Uncompressed, numbered(3)...) }
	altered := func(change func(Batch)) Batch {
		batch := plain()
		change(batch)
		return batch.seal()
	}
	counting := func(count int32) Batch {
		return altered(func(b Batch) { b.putInt32(atRecordCount, count); b.putInt32(atLastOffsetDelta, count-1) })
	}
	flipped := plain()
	flipped[len(flipped)-1]++

	for name, test := range map[string]struct {
		batch Batch
		code  *kerr.Error
	}{
		"wrong CRC":         {flipped, kerr.CorruptMessage},
		"cut short":         {plain()[:100], kerr.CorruptMessage},
		"too large":         {build(Uncompressed, Record{Value: make([]byte, 1<<20)}), kerr.MessageTooLarge},
		"two batches":       {append(plain(), plain()...), kerr.InvalidRecord},
		"old magic":         {altered(func(b Batch) { b[atMagic] = 1 }), kerr.InvalidRecord},
		"base offset":       {altered(func(b Batch) { b.Place(5, 0) }), kerr.InvalidRecord},
		"no records":        {build(Uncompressed), kerr.InvalidRecord},
		"offsets and count": {altered(func(b Batch) { b.putInt32(atLastOffsetDelta, 7) }), kerr.InvalidRecord},
		"counts too many":   {counting(4), kerr.InvalidRecord},
		"counts too few":    {counting(2), kerr.InvalidRecord},
		"marker":            {Marker{}.Batch(1), kerr.InvalidRecord},
		"no sequence":       {altered(func(b Batch) { b.putInt64(atProducerID, 4) }), kerr.InvalidRecord},
		"record length":     {altered(func(b Batch) { b[BatchHeaderSize] += 2 }), kerr.InvalidRecord},
		"too many headers":  {build(Snappy, Record{Headers: make([]Header, maxHeaders+1)}), kerr.InvalidRecord},
		"not gzip":          {altered(func(b Batch) { b.set(int16(Gzip)) }), kerr.UnknownServerError},
		"unknown codec":     {altered(func(b Batch) { b.set(7) }), kerr.UnknownServerError},
	} {
		_, err := lenient().Admit(test.batch, 0, nil)
		require.ErrorIs(t, err, test.code, name)
	}
}

func TestAdmitRefusesSnappyThatOnlyS2CanRead(t *testing.T) {
	plain := build(Uncompressed, numbered(200)...)
	_, err := lenient().Admit(withPayload(plain, Snappy, s2.EncodeBest(nil, plain[BatchHeaderSize:])), 0, nil)
	require.ErrorContains(t, err, "not valid snappy")
}

func TestAdmitNamesEachBadRecord(t *testing.T) {
	policy := &Policy{MaxBatchBytes: 1 << 20, RequireKeys: true, MaxPastMs: 100, MaxFutureMs: 10}
	key := []byte{}
	for _, codec := range allCodecs {
		var listed *RecordErrors
		_, err := policy.Admit(build(codec, Record{Key: key, Timestamp: 900}, Record{Timestamp: 1000}, Record{Key: key, Timestamp: -1}), 1000, nil)
		require.ErrorAs(t, err, &listed)
		require.Equal(t, kerr.InvalidRecord.Code, ErrorCode(err))
		require.Len(t, listed.Records, 1)
		require.EqualValues(t, 1, listed.Records[0].Index)

		_, err = policy.Admit(build(codec, Record{Key: key, Timestamp: 899}, Record{}, Record{Key: key, Timestamp: 1011}), 1000, nil)
		require.ErrorAs(t, err, &listed)
		require.Equal(t, kerr.InvalidTimestamp.Code, ErrorCode(err))
		require.Len(t, listed.Records, 3)
	}
}

func TestAdmitRecomputesTheLatestTimestampAndIgnoresTheLeaderEpoch(t *testing.T) {
	for _, codec := range allCodecs {
		batch := build(codec, Record{Timestamp: 50}, Record{Timestamp: 70}, Record{Timestamp: 60})
		batch.Place(0, 0)
		batch.putInt64(atMaxTimestamp, -1)
		admitted, err := lenient().Admit(batch.seal(), 0, nil)
		require.NoError(t, err)
		require.Same(t, &batch[0], &admitted[0])
		require.EqualValues(t, 70, admitted.MaxTimestamp())
		require.NoError(t, admitted.CheckCRC())
	}
}

func TestLogAppendTimeStampsEveryRecord(t *testing.T) {
	policy := &Policy{MaxBatchBytes: 1 << 20, LogAppendTime: true}
	admitted, err := policy.Admit(build(LZ4, numbered(3)...), 777_000, nil)
	require.NoError(t, err)
	for _, record := range readAll(t, admitted) {
		require.EqualValues(t, 777_000, record.Timestamp)
	}
	_, err = policy.Admit(admitted, 777_000, nil)
	require.ErrorIs(t, err, kerr.InvalidTimestamp, "a producer may not set the flag")
}

func TestAdmitRecompressesBetweenAnyCodecs(t *testing.T) {
	for _, from := range allCodecs {
		for _, to := range allCodecs {
			policy := lenient()
			policy.Recompress, policy.Codec, policy.Levels = true, to, [...]int{Gzip: 9, LZ4: 17, Zstd: 5}
			builder := Builder{Codec: from, Producer: &Producer{ID: 3, Epoch: 1, BaseSequence: 10}}
			for _, record := range numbered(50) {
				builder.Add(record)
			}
			admitted, err := policy.Admit(builder.Finish(), 0, nil)
			require.NoError(t, err)
			require.Equal(t, to, admitted.Codec())
			require.EqualValues(t, 59, admitted.LastSequence())
			require.Equal(t, numbered(50), readAll(t, admitted))
		}
	}
}

func TestAdmitRenumbersRecordsWithWrongOffsets(t *testing.T) {
	builder := Builder{Codec: Gzip}
	for _, record := range numbered(3) {
		builder.addAt(0, &record)
	}
	admitted, err := lenient().Admit(builder.Finish(), 0, nil)
	require.NoError(t, err)
	require.Equal(t, numbered(3), readAll(t, admitted))
}

func TestOnlyCompressedRecordsHaveASizeLimitOfTheirOwn(t *testing.T) {
	policy := lenient()
	policy.MaxDecompressedRecordBytes = 100
	_, err := policy.Admit(build(Zstd, numbered(1)...), 0, nil)
	require.ErrorIs(t, err, kerr.InvalidRecord)
	_, err = policy.Admit(build(Uncompressed, numbered(1)...), 0, nil)
	require.NoError(t, err)
}

// zeros returns one record of that many zeros in a zstd frame that claims a window.
func zeros(t *testing.T, size int32, windowLog byte) Batch {
	var out bytes.Buffer
	writer, err := zstd.NewWriter(&out, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	require.NoError(t, err)
	head := kbin.AppendVarint([]byte{0, 0, 0, 1}, size)
	_, _ = writer.Write(append(kbin.AppendVarint(nil, int32(len(head))+size+1), head...))
	chunk := make([]byte, 1<<20)
	for range size >> 20 {
		_, _ = writer.Write(chunk)
	}
	_, _ = writer.Write(chunk[:size%(1<<20)+1]) // the rest, and no headers
	require.NoError(t, writer.Close())
	out.Bytes()[5] = (windowLog - 10) << 3
	return withPayload(build(Uncompressed, Record{}), Zstd, out.Bytes())
}

func TestBatchThatInflatesTooFarIsRefusedInLittleMemory(t *testing.T) {
	bomb := zeros(t, 80<<20, 22)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := lenient().Admit(bomb, 0, nil)
	runtime.ReadMemStats(&after)
	require.ErrorIs(t, err, kerr.MessageTooLarge)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(16<<20))
}

// allocated returns how many bytes work allocates.
func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestLargeRecordThatCompressesWellIsTakenAndKeptInLittleMemory(t *testing.T) {
	const size = 120_000_000
	large, policy := zeros(t, size, 21), lenient()
	policy.MaxBatchBytes = 10_000_000
	var stamped Batch
	for name, work := range map[string]func() error{
		"admitting": func() error {
			_, err := policy.Admit(large, 0, nil)
			return err
		},
		"recompressing": func() error {
			recompressing := *policy
			recompressing.Recompress, recompressing.Codec = true, LZ4
			_, err := recompressing.Admit(large, 0, nil)
			return err
		},
		"refusing to store it uncompressed": func() error {
			_, err := (&Policy{MaxBatchBytes: 4 << 20, LogAppendTime: true, Recompress: true}).Admit(large, 0, nil)
			require.ErrorContains(t, err, "once it is encoded with compression none")
			return nil
		},
		"compacting": func() (err error) {
			stamped, err = large.Retain(func(*Record) bool { return true }, 5)
			return err
		},
	} {
		require.Less(t, allocated(func() { require.NoError(t, work(), name) }), uint64(size/4), name)
	}
	records := stamped.Records()
	require.Equal(t, size, bytes.Count(records.Next().Value, []byte{0}))
	require.NoError(t, records.Close())
}

func TestWideZstdWindowCostsLittleUnlessItsBlocksCouldFillIt(t *testing.T) {
	small := zeros(t, 1000, 27)
	require.Less(t, allocated(func() {
		_, err := lenient().Admit(small, 0, nil)
		require.NoError(t, err)
	}), uint64(4<<20))

	// Blocks that each could hold 128 KiB, and in fact hold a few bytes.
	var out bytes.Buffer
	plain := build(Uncompressed, numbered(100)...)
	writer, err := zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
	require.NoError(t, err)
	for piece := range slices.Chunk(plain[BatchHeaderSize:], 110) {
		_, _ = writer.Write(piece)
		require.NoError(t, writer.Flush())
	}
	require.NoError(t, writer.Close())
	out.Bytes()[5] = (27 - 10) << 3
	var work int64
	_, err = lenient().Admit(withPayload(plain, Zstd, out.Bytes()), 0, &work)
	require.NoError(t, err)
	require.EqualValues(t, 16<<20, work, "the window counts against the request")
}

func TestZstdWithAWideWindowIsReadWhereverItsBlocksEnd(t *testing.T) {
	for _, size := range []int32{200_000, 1_100_000, 3_000_000, 15 << 20} {
		_, err := lenient().Admit(zeros(t, size, 27), 0, nil)
		require.NoError(t, err, size)
	}
	_, err := lenient().Admit(zeros(t, 17<<20, 27), 0, nil)
	require.ErrorIs(t, err, kerr.MessageTooLarge)
}

func TestZstdWithTheWidestWindowIsRead(t *testing.T) {
	admitted, err := lenient().Admit(zeros(t, 2<<20, 27), 0, nil)
	require.NoError(t, err)
	require.Len(t, readAll(t, admitted)[0].Value, 2<<20)

	_, err = lenient().Admit(zeros(t, 80<<20, 27), 0, nil)
	require.ErrorIs(t, err, kerr.MessageTooLarge)
}

func BenchmarkAdmit(b *testing.B) {
	for _, codec := range allCodecs {
		batch, policy := build(codec, numbered(1000)...), lenient()
		b.Run(codec.String(), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := policy.Admit(batch, 0, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	batch := build(Uncompressed, numbered(1000)...)
	b.Run("CRC alone", func(b *testing.B) {
		for b.Loop() {
			_ = batch.CheckCRC()
		}
	})
}
