package endtoend

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

const childVariable = "KLAMM_TEST_LONE_BROKER"

// runLoneBroker prints its address, serves until its input ends, and prints the
// memory that the runtime has mapped, which never falls and so bounds the peak.
func runLoneBroker() {
	running, err := broker.Start(context.Background(), broker.Config{Ephemeral: true, Listen: "127.0.0.1:0", Topics: []broker.Topic{{Name: "t"}}})
	if err != nil {
		panic(err)
	}
	defer running.Close()
	fmt.Println(running.Addrs()[0])
	_, _ = io.Copy(io.Discard, os.Stdin)
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	fmt.Println(memory.Sys)
}

func produceBatch(t *testing.T, conn *wiretest.Conn, batch []byte) error {
	request := kmsg.NewPtrProduceRequest()
	request.Acks = -1
	request.Topics = []kmsg.ProduceRequestTopic{{Topic: "t", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch}}}}
	return kerr.ErrorForCode(wiretest.Ask[*kmsg.ProduceResponse](t, conn, 9, request).Topics[0].Partitions[0].ErrorCode)
}

func untimedBatch(value []byte) protocol.Batch {
	var builder protocol.Builder
	builder.Add(protocol.Record{Timestamp: -1, Value: value})
	return builder.Finish()
}

// bomb returns a valid batch whose one record is 256 MiB of zeros.
func bomb(t *testing.T) []byte {
	const size = 256 << 20
	out := bytes.NewBuffer(untimedBatch(nil)[:protocol.BatchHeaderSize])
	writer, err := zstd.NewWriter(out, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	require.NoError(t, err)
	head := kbin.AppendVarint([]byte{0, 0, 0, 1}, size)
	_, _ = writer.Write(append(kbin.AppendVarint(nil, int32(len(head))+size+1), head...))
	chunk := make([]byte, 1<<20)
	for range size / len(chunk) {
		_, _ = writer.Write(chunk)
	}
	_, _ = writer.Write([]byte{0})
	require.NoError(t, writer.Close())

	batch := out.Bytes()
	binary.BigEndian.PutUint32(batch[8:], uint32(len(batch)-12))
	batch[22] = byte(protocol.Zstd)
	binary.BigEndian.PutUint32(batch[17:], crc32.Checksum(batch[21:], crc32.MakeTable(crc32.Castagnoli)))
	return batch
}

// crowded returns a frame whose one list claims count entries, followed by zeros.
func crowded(key kmsg.Key, prefix []byte, count, zeros int) []byte {
	frame := kbin.AppendInt32(nil, int32(10+len(prefix)+4+zeros))
	frame = append(kbin.AppendInt16(frame, key.Int16()), 0, 3, 0, 0, 0, 1, 0, 0)
	return append(kbin.AppendInt32(append(frame, prefix...), int32(count)), make([]byte, zeros)...)
}

func TestOversizedInputLeavesTheBrokerServingInLittleMemory(t *testing.T) {
	t.Parallel()
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env, child.Stderr = append(os.Environ(), childVariable+"=1"), os.Stderr
	input, err := child.StdinPipe()
	require.NoError(t, err)
	pipe, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	output := bufio.NewReader(pipe)
	var address string
	_, err = fmt.Fscanln(output, &address)
	require.NoError(t, err)

	for range 2000 {
		wiretest.Ask[*kmsg.ApiVersionsResponse](t, wiretest.Dial(t, address), 0, new(kmsg.ApiVersionsRequest))
	}
	for range 50 {
		_, err := wiretest.Dial(t, address).Write([]byte{0x05, 0xf0, 0, 0, 0, 0, 0, 9}) // a Produce that claims 95 MiB
		require.NoError(t, err)
	}
	producePrefix := []byte{0xff, 0xff, 0, 1, 0, 0, 0, 0}
	for name, frame := range map[string][]byte{
		"a size of 2 GB":               {0x7f, 0xff, 0xff, 0xff},
		"a Metadata of 9 MiB":          {0, 0x90, 0, 0, 0, 3},
		"a count past the frame's end": crowded(kmsg.Metadata, nil, 1<<31-1, 100),
		"a count that lies":            crowded(kmsg.Produce, producePrefix, 3<<20, 7<<20),
		"three million entries":        crowded(kmsg.Metadata, nil, 3<<20, 6<<20),
	} {
		conn := wiretest.Dial(t, address)
		_, err := conn.Write(frame)
		require.NoError(t, err, name)
		_, err = conn.Receive(new(kmsg.MetadataRequest))
		require.ErrorIs(t, err, io.EOF, name)
	}
	conn, batch := wiretest.Dial(t, address), bomb(t)
	for range 2 {
		require.ErrorIs(t, produceBatch(t, conn, batch), kerr.MessageTooLarge)
	}
	require.NoError(t, produceBatch(t, conn, untimedBatch([]byte("still serving"))))

	require.NoError(t, input.Close())
	var peak int
	_, err = fmt.Fscanln(output, &peak)
	require.NoError(t, err)
	require.NoError(t, child.Wait())
	t.Logf("peak: %d MB", peak/1e6)
	require.Less(t, peak, 128_000_000)
}

type sendfileCounter struct{ atomic.Int32 }

func (c *sendfileCounter) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "sent records with sendfile") {
		c.Add(1)
	}
	return len(line), nil
}

func TestFetchFromARealLogUsesSendfile(t *testing.T) {
	t.Parallel()
	var sent sendfileCounter
	cluster := brokertest.Start(t, brokertest.Topic("t", 1), brokertest.Log(&sent, "trace"))
	conn, batch := wiretest.Dial(t, cluster.Addrs()[0]), untimedBatch(bytes.Repeat([]byte("page"), 100_000))
	require.NoError(t, produceBatch(t, conn, batch))

	partition := kmsg.NewFetchRequestTopicPartition()
	partition.PartitionMaxBytes = 1 << 20
	request := kmsg.NewPtrFetchRequest()
	request.Topics = []kmsg.FetchRequestTopic{{Topic: "t", Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	fetched := protocol.Batch(wiretest.Ask[*kmsg.FetchResponse](t, conn, 12, request).Topics[0].Partitions[0].RecordBatches)
	require.Len(t, fetched, len(batch))
	require.NoError(t, fetched.CheckCRC())
	require.Equal(t, runtime.GOOS == "linux", sent.Load() == 1)
}
