package bench

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/protocol"
)

const produceVersion, fetchVersion = 12, 12

// payload is one batch, which a workload sends again and again.
type payload struct {
	batch   protocol.Batch
	records int
	// valueBytes is what the records' values come to before compression.
	valueBytes int
}

// newPayload fills records with words from a small vocabulary, which lz4 about halves.
func newPayload(records, size int, builder protocol.Builder) payload {
	// One timestamp for all keeps the batch's size the same in every process.
	random, now := rand.New(rand.NewPCG(1, 2)), time.Now().UnixMilli()
	for range records {
		var value []byte
		for len(value) < size {
			value = fmt.Appendf(value, "%x ", random.IntN(200)*0x9e3779b1)
		}
		builder.Add(protocol.Record{Timestamp: now, Value: value[:size]})
	}
	return payload{builder.Finish(), records, records * size}
}

func produceRequest(topic string, partition int, batch protocol.Batch) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Version: produceVersion, Acks: -1, TimeoutMillis: 60_000, Topics: []kmsg.ProduceRequestTopic{{
		Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: int32(partition), Records: batch}},
	}}}
}

func fetchRequest(topic string, partition int, offset int64, maxBytes int, maxWait time.Duration) *kmsg.FetchRequest {
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = int32(partition), offset, int32(maxBytes)
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.MinBytes, request.MaxWaitMillis = fetchVersion, 1, int32(maxWait.Milliseconds())
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
	return request
}

func encode(request kmsg.Request) []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID("bench")).AppendRequest(nil, request, 1)
}

// pipe is a connection for encoded requests. It allocates next to nothing, so
// that the load leaves the cores to the server.
type pipe struct {
	net.Conn
	reader *bufio.Reader
	frame  []byte
}

func dial(t *testing.T, address string) *pipe {
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	require.NoError(t, conn.SetDeadline(time.Now().Add(5*rig.Patience)))
	t.Cleanup(func() { _ = conn.Close() })
	return &pipe{Conn: conn, reader: bufio.NewReaderSize(conn, 16<<10)}
}

// receive returns the body of the next reply, which is valid until the one after.
func (p *pipe) receive() ([]byte, error) {
	prefix, err := p.reader.Peek(4)
	if err != nil {
		return nil, err
	}
	size := 4 + int(binary.BigEndian.Uint32(prefix))
	p.frame = slices.Grow(p.frame[:0], size)[:size]
	_, err = io.ReadFull(p.reader, p.frame)
	return p.frame[4+4+1:], err
}

// exchange sends a request count times, perWrite of them in a write and with up
// to depth writes unanswered, and has check look at each reply.
func (p *pipe) exchange(request []byte, count, perWrite, depth int, check func(reply []byte) error) error {
	requests := bytes.Repeat(request, perWrite)
	for sent, received := 0, 0; received < count; received++ {
		for sent < count && sent-received <= (depth-1)*perWrite {
			next := min(perWrite, count-sent)
			if _, err := p.Write(requests[:next*len(request)]); err != nil {
				return err
			}
			sent += next
		}
		reply, err := p.receive()
		if err == nil {
			err = check(reply)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// risingOffsets returns a check that each Produce succeeded, further on than the one before.
func risingOffsets(load payload) func([]byte) error {
	next := int64(0)
	return func(reply []byte) error {
		body := kbin.Reader{Src: reply[1:]}
		body.UnsafeCompactString()
		body.Span(1 + 4)
		code, offset := body.Int16(), body.Int64()
		if code != 0 || offset < next || !body.Ok() {
			return fmt.Errorf("produce: error %d at offset %d, expected %d", code, offset, next)
		}
		next = offset + int64(load.records)
		return nil
	}
}

// drain fetches a partition in steps of about 1 MB, as a consumer does, and
// checks that it holds exactly so many copies of the payload.
func (p *pipe) drain(topic string, partition int, load payload, batches int) error {
	end := int64(batches * load.records)
	maxBytes := max(1<<20/len(load.batch), 1) * len(load.batch)
	for offset, highWatermark := int64(0), int64(0); offset < end || highWatermark != end; {
		if _, err := p.Write(encode(fetchRequest(topic, partition, offset, maxBytes, time.Second))); err != nil {
			return err
		}
		var err error
		if offset, highWatermark, err = p.receiveRecords(offset, load); err != nil {
			return err
		}
		if highWatermark != end {
			return fmt.Errorf("the log ends at %d, not %d", highWatermark, end)
		}
	}
	return nil
}

// receiveRecords checks the reply to a fetch at offset, and returns the offset after it.
func (p *pipe) receiveRecords(offset int64, load payload) (next, highWatermark int64, err error) {
	body, err := p.receive()
	if err != nil {
		return 0, 0, err
	}
	reply := kmsg.FetchResponse{Version: fetchVersion}
	if err := reply.ReadFrom(body); err != nil {
		return 0, 0, err
	}
	fetched := reply.Topics[0].Partitions[0]
	// The base offset and leader epoch, in the first 16 bytes, are the server's to set.
	for stored := range slices.Chunk(fetched.RecordBatches, len(load.batch)) {
		if len(stored) != len(load.batch) || protocol.Batch(stored).BaseOffset() != offset || !bytes.Equal(stored[16:], load.batch[16:]) {
			return 0, 0, fmt.Errorf("the batch at offset %d is not the one that was sent", offset)
		}
		offset += int64(load.records)
	}
	return offset, fetched.HighWatermark, kerr.ErrorForCode(fetched.ErrorCode)
}

// together runs count clients side by side.
func together(t *testing.T, count int, client func(i int) error) {
	var clients sync.WaitGroup
	for i := range count {
		clients.Go(func() { assert.NoError(t, client(i)) })
	}
	clients.Wait()
	require.False(t, t.Failed())
}
