package endtoend

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/protocol"
)

// cpuOfOtherThreads is the broker's CPU time, for a client that is locked to its thread.
func cpuOfOtherThreads(b *testing.B) time.Duration {
	var all, own syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_THREAD, &own))
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &all))
	return time.Duration(all.Utime.Nano() + all.Stime.Nano() - own.Utime.Nano() - own.Stime.Nano())
}

// BenchmarkSchemaValidation sends the same batches, in turns, to a topic that validates
// ids and to one that does not. It reports the median ratio of the broker's CPU time.
func BenchmarkSchemaValidation(b *testing.B) {
	for _, size := range []int{100, 1000} {
		for _, codec := range []protocol.Codec{protocol.Uncompressed, protocol.LZ4, protocol.Zstd} {
			b.Run(fmt.Sprintf("%dB/%s", size, codec), func(b *testing.B) { benchmarkValidation(b, size, codec, false) })
		}
		b.Run(fmt.Sprintf("%dB/header", size), func(b *testing.B) { benchmarkValidation(b, size, protocol.Uncompressed, true) })
	}
}

func benchmarkValidation(b *testing.B, size int, codec protocol.Codec, inHeader bool) {
	// A batch is as large as Java's producer makes it by default.
	const batchBytes, requests = 16 << 10, 64
	cluster := brokertest.Start(b, brokertest.Registry(),
		brokertest.Topics(broker.Topic{Name: "plain"}, broker.Topic{Name: "valid", Settings: settings{validateValues: "true"}}))
	_, answer, err := registryClient{base: cluster.RegistryURL()}.try(b.Context(), registering("valid-value", `"bytes"`))
	require.NoError(b, err)
	var schema shownSchema
	require.NoError(b, json.Unmarshal([]byte(answer), &schema))
	builder, random, count := protocol.Builder{Codec: codec}, rand.New(rand.NewPCG(1, 2)), batchBytes/size
	for range count {
		value := []byte(framed(1, ""))
		for len(value) < size {
			value = fmt.Appendf(value, "field %d;", random.IntN(1000))
		}
		record := protocol.Record{Timestamp: time.Now().UnixMilli(), Value: value[:size]}
		if inHeader {
			record.Headers = []protocol.Header{{Key: []byte("__value_schema_id"), Value: guidHeader(b, schema.GUID)}}
		}
		builder.Add(record)
	}
	batch, streams := builder.Finish(), map[string][]byte{}
	for _, name := range []string{"plain", "valid"} {
		request := &kmsg.ProduceRequest{Version: 8, Acks: 1, TimeoutMillis: forever, Topics: []kmsg.ProduceRequestTopic{
			{Topic: name, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch}}},
		}}
		streams[name] = slices.Repeat(kmsg.NewRequestFormatter().AppendRequest(nil, request, 0), requests)
	}
	conn, err := net.Dial("tcp", cluster.Addrs()[0])
	require.NoError(b, err)
	defer conn.Close()
	replies := bufio.NewReader(conn)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	turn := func(name string) float64 {
		before := cpuOfOtherThreads(b)
		_, err := conn.Write(streams[name])
		require.NoError(b, err)
		for range requests {
			var length int32
			require.NoError(b, binary.Read(replies, binary.BigEndian, &length))
			reply, response := make([]byte, length), kmsg.ProduceResponse{Version: 8}
			_, err := io.ReadFull(replies, reply)
			require.NoError(b, err)
			require.NoError(b, response.ReadFrom(reply[4:]))
			require.Zero(b, response.Topics[0].Partitions[0].ErrorCode)
		}
		return float64(cpuOfOtherThreads(b) - before)
	}
	var ratios, costs []float64
	for b.Loop() {
		plain, valid := turn("plain"), turn("valid")+turn("valid")
		plain += turn("plain")
		ratios, costs = append(ratios, valid/plain), append(costs, plain/float64(2*requests*count))
	}
	slices.Sort(ratios)
	slices.Sort(costs)
	b.ReportMetric(ratios[len(ratios)/2], "validated/plain")
	b.ReportMetric(costs[len(costs)/2], "plain-ns/record")
}
