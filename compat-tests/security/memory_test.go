package security

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

// hugeRecord returns a valid record whose value is 256 MiB of zeros.
func hugeRecord() []byte {
	const size = 256 << 20
	head := kbin.AppendVarint([]byte{0, 0, 0, 1}, size)
	head = append(kbin.AppendVarint(nil, int32(len(head))+size+1), head...)
	record := make([]byte, len(head)+size+1)
	copy(record, head)
	return record
}

// inflatingBatches returns that record as a valid batch in each codec and each of its forms.
func inflatingBatches(t *testing.T) map[string][]byte {
	record := hugeRecord()
	through := func(wrap func(io.Writer) io.WriteCloser) []byte {
		var out bytes.Buffer
		writer := wrap(&out)
		_, err := writer.Write(record)
		require.NoError(t, err)
		require.NoError(t, writer.Close())
		return out.Bytes()
	}
	zstdWithWindow := func(size int) []byte {
		return through(func(out io.Writer) io.WriteCloser {
			writer, err := zstd.NewWriter(out, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(size))
			require.NoError(t, err)
			return writer
		})
	}
	javaSnappy := []byte("\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01")
	for block := range slices.Chunk(record, 32<<10) {
		javaSnappy = kbin.AppendBytes(javaSnappy, snappy.Encode(nil, block))
	}
	return map[string][]byte{
		"gzip":                 batchOf(protocol.Gzip, through(func(out io.Writer) io.WriteCloser { return gzip.NewWriter(out) })),
		"snappy in one block":  batchOf(protocol.Snappy, snappy.Encode(nil, record)),
		"snappy in blocks":     batchOf(protocol.Snappy, javaSnappy),
		"lz4":                  batchOf(protocol.LZ4, through(func(out io.Writer) io.WriteCloser { return lz4.NewWriter(out) })),
		"zstd, 8 MiB window":   batchOf(protocol.Zstd, zstdWithWindow(8<<20)),
		"zstd, 128 MiB window": batchOf(protocol.Zstd, zstdWithWindow(128<<20)),
	}
}

func batchOf(codec protocol.Codec, oneRecord []byte) []byte {
	var builder protocol.Builder
	builder.Add(protocol.Record{Timestamp: -1})
	batch := slices.Concat([]byte(builder.Finish()[:protocol.BatchHeaderSize]), oneRecord)
	binary.BigEndian.PutUint32(batch[8:], uint32(len(batch)-12))
	batch[22] = byte(codec)
	binary.BigEndian.PutUint32(batch[17:], crc32.Checksum(batch[21:], crc32.MakeTable(crc32.Castagnoli)))
	return batch
}

// crowded returns a frame at version 3 whose first list claims count entries, followed by zeros.
func crowded(key kmsg.Key, prefix []byte, count, zeros int) []byte {
	frame := kbin.AppendInt32(nil, int32(10+len(prefix)+4+zeros))
	frame = append(kbin.AppendInt16(frame, key.Int16()), 0, 3, 0, 0, 0, 1, 0, 0)
	return append(kbin.AppendInt32(append(frame, prefix...), int32(count)), make([]byte, zeros)...)
}

func TestOversizedInputLeavesTheBrokerServingUnder128MB(t *testing.T) {
	node := rig.StartKlamm(t, rig.Options{}).Nodes[0]
	report := func(stage string) (peak int64) {
		now, peak := node.ResidentBytes()
		t.Logf("%-36s resident %5.1f MB, peak %5.1f MB", stage, float64(now)/1e6, float64(peak)/1e6)
		return peak
	}
	// Snappy and lz4 cannot fit 256 MiB into the usual batch, so only the roomy topic makes the broker inflate them.
	client := rig.Client(t, []string{node.Addr}, kgo.ConsumeTopics("usual"))
	for topic, settings := range map[string]map[string]*string{"usual": nil, "roomy": {"max.message.bytes": new("14000000")}} {
		_, err := kadm.NewClient(client).CreateTopic(t.Context(), 1, 1, settings, topic)
		require.NoError(t, err)
	}
	report("at rest:")

	idle := make([]*wiretest.Conn, 2000)
	for i := range idle {
		idle[i] = wiretest.Dial(t, node.Addr)
		wiretest.Ask[*kmsg.ApiVersionsResponse](t, idle[i], 0, new(kmsg.ApiVersionsRequest))
	}
	report("with 2,000 idle connections:")

	for range 50 {
		_, err := wiretest.Dial(t, node.Addr).Write([]byte{0x05, 0xf0, 0, 0, 0, 0, 0, 9}) // a Produce that claims 95 MiB
		require.NoError(t, err)
	}
	for name, frame := range map[string][]byte{
		"a size of 2 GB":               {0x7f, 0xff, 0xff, 0xff},
		"a count past the frame's end": crowded(kmsg.Metadata, nil, 1<<31-1, 100),
		"a count that lies":            crowded(kmsg.Produce, []byte{0xff, 0xff, 0, 1, 0, 0, 0, 0}, 3<<20, 7<<20),
		"three million entries":        crowded(kmsg.Metadata, nil, 3<<20, 6<<20),
	} {
		conn := wiretest.Dial(t, node.Addr)
		_, err := conn.Write(frame)
		require.NoError(t, err, name)
		_, err = conn.Receive(new(kmsg.MetadataRequest))
		require.ErrorIs(t, err, io.EOF, name)
	}
	report("after sizes and counts that lie:")

	conn := wiretest.Dial(t, node.Addr)
	batches := inflatingBatches(t)
	for _, name := range slices.Sorted(maps.Keys(batches)) {
		topics := []string{"usual"}
		if len(batches[name]) > 1<<20 {
			topics = append(topics, "roomy")
		}
		for _, topic := range topics {
			request := kmsg.NewPtrProduceRequest()
			request.Acks = -1
			request.Topics = []kmsg.ProduceRequestTopic{{Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batches[name]}}}}
			result := wiretest.Ask[*kmsg.ProduceResponse](t, conn, 9, request).Topics[0].Partitions[0]
			if topic == "roomy" && name != "snappy in one block" {
				require.Zero(t, result.ErrorCode, "%s is within the topic's limit, and can be checked as a stream", name)
				continue
			}
			require.ErrorIs(t, kerr.ErrorForCode(result.ErrorCode), kerr.MessageTooLarge, name)
		}
		require.Less(t, len(batches[name]), 14_000_000, "%s was judged by what it inflates to", name)
		report("after " + name + ":")
	}

	require.NoError(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "usual", Value: []byte("still serving")}).FirstErr())
	fetches := client.PollFetches(t.Context())
	require.NoError(t, fetches.Err())
	require.Equal(t, "still serving", string(fetches.Records()[0].Value))
	for _, conn := range idle {
		require.Zero(t, wiretest.Ask[*kmsg.ApiVersionsResponse](t, conn, 0, new(kmsg.ApiVersionsRequest)).ErrorCode)
	}
	require.Less(t, report("in the end:"), int64(128e6))
}
