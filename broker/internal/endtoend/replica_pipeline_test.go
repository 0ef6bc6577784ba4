package endtoend

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

// Requests that arrive in one read share their appends, which no client may notice.
func TestRequestsThatArriveTogetherTakeEffectInOrder(t *testing.T) {
	t.Parallel()
	for _, brokers := range []int{1, 3} {
		r := startReplicaRig(t, brokers, 1, nil)
		random := rand.New(rand.NewPCG(uint64(brokers), 0))
		var stream []byte
		var checks []func()
		var values []string
		ask := func(request kmsg.Request, check func(kmsg.Response)) {
			stream = append(stream, kmsg.NewRequestFormatter().AppendRequest(nil, request, int32(len(checks)))...)
			if id := len(checks); check != nil {
				checks = append(checks, func() { check(r.receiveRaw(request, id)) })
			}
		}
		outcome := func(code *kerr.Error, offset int) func(kmsg.Response) {
			return func(response kmsg.Response) {
				reply := response.(*kmsg.ProduceResponse).Topics[0].Partitions[0]
				r.code(code, reply.ErrorCode)
				require.EqualValues(t, offset, reply.BaseOffset)
			}
		}
		for i := range 600 {
			value := fmt.Sprint(i)
			switch batch := batchOf(value); random.IntN(40) {
			case 0:
				batch[len(batch)-2]++
				ask(r.produceRequest(-1, 0, batch), outcome(kerr.CorruptMessage, -1))
			case 1:
				ask(r.produceRequest(1, 7, batch), outcome(kerr.UnknownTopicOrPartition, -1))
			case 2:
				ask(r.produceRequest(0, 0, batch), nil)
				values = append(values, value)
			case 3:
				ask(&kmsg.MetadataRequest{Version: 12}, func(response kmsg.Response) {
					require.Len(t, response.(*kmsg.MetadataResponse).Brokers, brokers)
				})
			default:
				ask(r.produceRequest(int16(2*random.IntN(2)-1), 0, batch), outcome(nil, len(values)))
				values = append(values, value)
			}
		}
		// What comes before a request that ends the connection is still answered.
		ask(r.produceRequest(-1, 0, batchOf("last")), outcome(nil, len(values)))
		ask(&kmsg.ProduceRequest{Version: 2}, nil)

		conn := r.conn
		go func() { _, _ = conn.Write(stream) }()
		for _, check := range checks {
			check()
		}
		_, err := conn.Read(make([]byte, 1))
		require.ErrorIs(t, err, io.EOF)
		r = r.at(r.nodes.IDs()[0])
		r = r.at(r.state().Leader)
		require.Equal(t, append(values, "last"), r.values(r.fetch(0)))
	}
}

// The topic recompresses, so each batch in a shared write has memory of its own.
func TestRetriesAndGapsThatArriveTogetherAreJudgedInEachPartition(t *testing.T) {
	t.Parallel()
	const partitions = 4
	r := startReplicaRig(t, 1, partitions, settings{"compression.type": "snappy"})
	random := rand.New(rand.NewPCG(1, 0))
	var stream []byte
	var values [partitions][]string
	var expected [][]kmsg.ProduceResponseTopicPartition
	for id := range int32(300) {
		request := r.produceRequest(-1, 0, nil)
		request.Topics[0].Partitions = nil
		var replies []kmsg.ProduceResponseTopicPartition
		for _, partition := range random.Perm(partitions)[:1+random.IntN(partitions)] {
			next, value := len(values[partition]), fmt.Sprint(id, "/", partition)
			sequence, reply := next, kmsg.ProduceResponseTopicPartition{Partition: int32(partition), BaseOffset: int64(next)}
			switch choice := random.IntN(8); {
			case choice == 0 && next > 0:
				sequence = next - 1 - random.IntN(min(next, 5))
				reply.BaseOffset = int64(sequence)
			case choice == 1 && next > 0:
				sequence, reply.BaseOffset, reply.ErrorCode = next+1, -1, kerr.OutOfOrderSequenceNumber.Code
			default:
				values[partition] = append(values[partition], value)
			}
			batch := build(protocol.Builder{Producer: &protocol.Producer{ID: 1, BaseSequence: int32(sequence)}}, value)
			request.Topics[0].Partitions = append(request.Topics[0].Partitions, kmsg.ProduceRequestTopicPartition{Partition: reply.Partition, Records: batch})
			replies = append(replies, reply)
		}
		stream, expected = append(stream, kmsg.NewRequestFormatter().AppendRequest(nil, request, id)...), append(expected, replies)
	}

	go func() { _, _ = r.conn.Write(stream) }()
	for id, want := range expected {
		var got []kmsg.ProduceResponseTopicPartition
		for _, reply := range r.receiveRaw(r.produceRequest(-1, 0, nil), id).(*kmsg.ProduceResponse).Topics[0].Partitions {
			got = append(got, kmsg.ProduceResponseTopicPartition{Partition: reply.Partition, BaseOffset: reply.BaseOffset, ErrorCode: reply.ErrorCode})
		}
		require.Equal(t, want, got, "request %d", id)
	}
	fetched := r.ask(r.fetchRequest(make([]int64, partitions)...)).Topics[0].Partitions
	for partition, want := range values {
		require.Equal(t, want, r.values(fetched[partition]))
	}
}

// receiveRaw reads the reply to a flexible request that the test has framed itself.
func (r *replicaRig) receiveRaw(request kmsg.Request, correlationID int) kmsg.Response {
	var head [4 + 4 + 1]byte
	_, err := io.ReadFull(r.conn, head[:])
	require.NoError(r, err)
	require.EqualValues(r, correlationID, binary.BigEndian.Uint32(head[4:]))
	body := make([]byte, binary.BigEndian.Uint32(head[:])-4-1)
	_, err = io.ReadFull(r.conn, body)
	require.NoError(r, err)
	response := request.ResponseKind()
	require.NoError(r, response.ReadFrom(body))
	return response
}
