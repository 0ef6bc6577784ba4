package protocol

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/klamm/klamm/internal/testkit/reference/framing"
)

var allCodecs = []Codec{Uncompressed, Gzip, Snappy, LZ4, Zstd}

func lenient() *Policy {
	return &Policy{MaxBatchBytes: 1 << 20, MaxPastMs: math.MaxInt64, MaxFutureMs: math.MaxInt64}
}

func build(codec Codec, records ...Record) Batch {
	builder := Builder{Codec: codec}
	for _, record := range records {
		builder.Add(record)
	}
	return builder.Finish()
}

// withPayload returns a batch's header around other record bytes.
func withPayload(batch Batch, codec Codec, payload []byte) Batch {
	out := append(slices.Clone(batch[:BatchHeaderSize]), payload...)
	out.putInt32(atLength, int32(len(out)-atLeaderEpoch))
	out.putInt16(atAttributes, int16(codec))
	return out.seal()
}

func readAll(t require.TestingT, batch Batch) []Record {
	require.NoError(t, batch.CheckCRC())
	var all []Record
	records := batch.Records()
	for record := records.Next(); record != nil; record = records.Next() {
		kept := Record{Offset: record.Offset, Timestamp: record.Timestamp, Key: bytes.Clone(record.Key), Value: bytes.Clone(record.Value)}
		for _, header := range record.Headers {
			kept.Headers = append(kept.Headers, Header{bytes.Clone(header.Key), bytes.Clone(header.Value)})
		}
		all = append(all, kept)
	}
	require.NoError(t, records.Close())
	return all
}

func numbered(count int) []Record {
	records := make([]Record, count)
	for i := range records {
		records[i] = Record{Offset: int64(i), Timestamp: 1000 + int64(i), Key: []byte{byte(i)}, Value: bytes.Repeat([]byte{byte(i)}, 100)}
	}
	return records
}

func TestRecordsSurviveEveryCodec(t *testing.T) {
	field := rapid.Custom(func(t *rapid.T) []byte {
		size := rapid.SampledFrom([]int{-1, 0, 1, 63, 64, 5000, windowBytes - 7, windowBytes + 1}).Draw(t, "size")
		if size < 0 {
			return nil
		}
		return bytes.Repeat([]byte{rapid.Byte().Draw(t, "byte")}, size)
	})
	batches := rapid.Custom(func(t *rapid.T) []Record {
		records := make([]Record, rapid.IntRange(1, 4).Draw(t, "count"))
		for i := range records {
			records[i] = Record{Offset: int64(i), Timestamp: rapid.Int64Min(0).Draw(t, "time"), Key: field.Draw(t, "key"), Value: field.Draw(t, "value")}
			for range rapid.IntRange(0, 2).Draw(t, "headers") {
				records[i].Headers = append(records[i].Headers, Header{[]byte("name"), field.Draw(t, "header")})
			}
		}
		return records
	})
	policy := lenient()
	policy.MaxBatchBytes = 8 << 20
	for seed := range 100 {
		records, codec := batches.Example(seed), allCodecs[seed%len(allCodecs)]
		admitted, err := policy.Admit(build(codec, records...), 0, nil)
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, records, readAll(t, admitted), "seed %d", seed)

		retained, err := admitted.Retain(func(r *Record) bool {
			require.Equal(t, records[r.Offset].Key, r.Key, "seed %d", seed)
			require.Equal(t, records[r.Offset].Value == nil, r.Value == nil, "seed %d", seed)
			return r.Offset > 0
		}, 5)
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, records[1:], append([]Record{}, readAll(t, retained)...), "seed %d", seed)
	}
}

func TestAnotherClientReadsOurBatches(t *testing.T) {
	for _, codec := range allCodecs {
		partition := kmsg.NewFetchResponseTopicPartition()
		partition.RecordBatches = build(codec, numbered(1000)...)
		fetched, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{}, &partition, kgo.DefaultDecompressor(), nil)
		require.NoError(t, fetched.Err, codec)
		require.EqualValues(t, 1000, next, codec)
		require.Equal(t, numbered(1000)[999].Value, fetched.Records[999].Value, codec)
	}
}

func TestSnappyIsReadBareAndFramedAndWrittenFramed(t *testing.T) {
	plain := build(Uncompressed, numbered(500)...)
	payload := plain[BatchHeaderSize:]
	require.Equal(t, numbered(500), readAll(t, withPayload(plain, Snappy, snappy.Encode(nil, payload))))
	concatenated := compress(compress(nil, payload[:77], Snappy, 0), payload[77:], Snappy, 0)
	require.Equal(t, numbered(500), readAll(t, withPayload(plain, Snappy, concatenated)))

	written := build(Snappy, numbered(1)...)[BatchHeaderSize:]
	require.EqualValues(t, 1, binary.BigEndian.Uint32(written[len(snappyMagic):]))
}

func TestMarkerRoundTrips(t *testing.T) {
	for _, commit := range []bool{false, true} {
		marker := Marker{ProducerID: 7, ProducerEpoch: 3, CoordinatorEpoch: 9, Commit: commit}
		batch := marker.Batch(1234)
		require.NoError(t, batch.CheckCRC())
		require.Len(t, batch, 78)
		require.True(t, batch.IsTransactional())
		decoded, ok, err := batch.Marker()
		require.NoError(t, err)
		require.True(t, ok)
		require.Equal(t, marker, decoded)

		emptied, err := batch.Retain(func(*Record) bool { return false }, -1)
		require.NoError(t, err)
		require.True(t, emptied.IsControl())
		_, ok, err = emptied.Marker()
		require.NoError(t, err)
		require.False(t, ok)
	}
}

func TestRetainKeepsOffsetsAndTheProducer(t *testing.T) {
	for _, codec := range allCodecs {
		builder := Builder{Codec: codec, Producer: &Producer{ID: 5, Epoch: 2, BaseSequence: 40, Transactional: true}}
		for _, record := range numbered(6) {
			builder.Add(record)
		}
		batch := builder.Finish()
		batch.Place(100, 8)
		all := readAll(t, batch)

		same, err := batch.Retain(func(*Record) bool { return true }, -1)
		require.NoError(t, err)
		require.Same(t, &batch[0], &same[0])

		odd, err := batch.Retain(func(r *Record) bool { return r.Offset == 101 || r.Offset == 103 }, 99_000)
		require.NoError(t, err)
		require.Equal(t, []Record{all[1], all[3]}, readAll(t, odd))
		require.EqualValues(t, 1003, odd.MaxTimestamp())

		one, err := odd.Retain(func(r *Record) bool { return r.Offset == 103 }, 500_000)
		require.NoError(t, err)
		horizon, ok := one.DeleteHorizon()
		require.True(t, ok)
		require.EqualValues(t, 99_000, horizon, "a horizon never moves")

		empty, err := one.Retain(func(*Record) bool { return false }, -1)
		require.NoError(t, err)
		require.Empty(t, readAll(t, empty))
		for _, retained := range []Batch{odd, one, empty} {
			require.Equal(t, []int64{100, 105, 8, 5, 45}, []int64{
				retained.BaseOffset(), retained.LastOffset(), int64(retained.LeaderEpoch()), retained.ProducerID(), int64(retained.LastSequence()),
			})
			require.True(t, retained.IsTransactional())
		}
	}
}

func TestHeaderWithNullClientIDAndCutHeader(t *testing.T) {
	header := RequestHeader{ClientID: "earlier"}
	rest, err := header.Decode([]byte{0, 3, 0, 9, 0, 0, 0, 7, 0xff, 0xff, 42})
	require.NoError(t, err)
	require.Equal(t, RequestHeader{Key: 3, Version: 9, CorrelationID: 7}, header)
	require.Equal(t, []byte{42}, rest)

	_, err = header.Decode([]byte{0, 3, 0, 9, 0, 0, 0, 7, 0, 5, 'a'})
	require.Error(t, err)
}

func requireSkippingAgreesWithReading(t *testing.T, batch Batch) {
	skipper, reader := batch.Skim(), batch.Skim()
	defer skipper.Close()
	defer reader.Close()
	skipped := skipper.skipWholesome(wholesome{span: math.MaxUint64})
	latest := int64(noTimestamp)
	for index := range batch.RecordCount() - skipper.left {
		record := reader.Next()
		require.NotNil(t, record)
		require.Equal(t, batch.BaseOffset()+int64(index), record.Offset)
		latest = max(latest, record.Timestamp)
	}
	require.Equal(t, reader.window.position(), skipper.window.position())
	require.True(t, latest == skipped || batch.HasLogAppendTime())
}

func TestSkippingPassesNoDamagedRecord(t *testing.T) {
	intact := build(Uncompressed, Record{Key: []byte("k"), Headers: []Header{{Key: []byte("h"), Value: []byte{1}}, {}}}, Record{Timestamp: 9000}, Record{Value: []byte("v")})
	for at := BatchHeaderSize; at < len(intact); at++ {
		for value := range 256 {
			damaged := slices.Clone(intact)
			damaged[at] = byte(value)
			requireSkippingAgreesWithReading(t, damaged)
		}
	}
}

// FuzzBatch holds that whatever is admitted can be read back in full.
func FuzzBatch(f *testing.F) {
	for _, codec := range allCodecs {
		f.Add([]byte(build(codec, Record{Key: []byte("k"), Headers: []Header{{Key: []byte("h")}}}, Record{Value: []byte("v")})))
	}
	for _, c := range framing.Cases() {
		if len(c.Values) < 100 {
			f.Add(c.Batch)
		}
	}
	f.Add([]byte(Marker{Commit: true}.Batch(1)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) < BatchHeaderSize {
			_, err := lenient().Admit(data, 0, nil)
			require.Error(t, err)
			return
		}
		batch := Batch(bytes.Clone(data))
		batch.putInt32(atLength, int32(len(batch)-atLeaderEpoch))
		batch.seal()
		if batch.RecordCount() > 0 {
			requireSkippingAgreesWithReading(t, batch)
		}
		admitted, err := lenient().AdmitInternal(batch, 0)
		if err != nil {
			require.ErrorAs(t, err, new(*kerr.Error))
			return
		}
		require.Len(t, readAll(t, admitted), int(admitted.RecordCount()))
		_, _, _ = admitted.Marker()
		retained, err := admitted.Retain(func(r *Record) bool { return r.Key != nil }, 5)
		require.NoError(t, err)
		require.Len(t, readAll(t, retained), int(retained.RecordCount()))
	})
}
