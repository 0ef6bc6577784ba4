// The race detector has pools drop part of what they are given.
//go:build !race

package endtoend

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// pipelined returns a function that sends count one-record requests in a write, and
// reads their replies with no allocation of its own.
func pipelined(r *replicaRig, count int) func() {
	var stream []byte
	request := r.produceRequest(-1, 0, batchOf("value"))
	for range count {
		stream = append(stream, kmsg.NewRequestFormatter().AppendRequest(nil, request, 0)...)
	}
	reply := request.ResponseKind().(*kmsg.ProduceResponse)
	reply.Topics = []kmsg.ProduceResponseTopic{{Partitions: []kmsg.ProduceResponseTopicPartition{kmsg.NewProduceResponseTopicPartition()}}}
	replies := make([]byte, count*(4+4+1+len(reply.AppendTo(nil))))
	return func() {
		_, err := r.conn.Write(stream)
		if err == nil {
			_, err = io.ReadFull(r.conn, replies)
		}
		if err != nil {
			r.Fatal(err)
		}
	}
}

func TestAProduceAllocatesNextToNothing(t *testing.T) {
	const requests = 50
	r := startReplicaRig(t, 1, 1, nil)
	// The two are the call and kmsg's list of partitions.
	require.Less(t, testing.AllocsPerRun(100, pipelined(r, requests))/requests, 2.5)
	require.EqualValues(t, 101*requests, r.fetch(0).HighWatermark)
}
