package mirror

import (
	"encoding/binary"
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// oldSource returns a client of a broker that has the API versions of Kafka 2.8, and two groups with an offset each.
// The first offset of group "a" in another partition still waits for its marker.
func oldSource(t *testing.T) *remote {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	answer := func(request kmsg.Request) kmsg.Response {
		switch response := request.ResponseKind().(type) {
		case *kmsg.ApiVersionsResponse:
			kversion.V2_8_0().EachMaxKeyVersion(func(key, version int16) {
				response.ApiKeys = append(response.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: key, MaxVersion: version})
			})
			return response
		case *kmsg.MetadataResponse:
			response.Brokers = []kmsg.MetadataResponseBroker{{Host: "127.0.0.1", Port: int32(listener.Addr().(*net.TCPAddr).Port)}}
			response.Topics = []kmsg.MetadataResponseTopic{{Topic: new("t"), Partitions: make([]kmsg.MetadataResponseTopicPartition, 2)}}
			response.Topics[0].Partitions[1].Partition = 1
			return response
		case *kmsg.ListOffsetsResponse:
			response.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: "t", Partitions: []kmsg.ListOffsetsResponseTopicPartition{{}, {Partition: 1}}}}
			return response
		case *kmsg.DescribeProducersResponse:
			ended := []kmsg.DescribeProducersResponseTopicPartitionActiveProducer{{ProducerID: 1, CurrentTxnStartOffset: -1}}
			response.Topics = []kmsg.DescribeProducersResponseTopic{{Topic: "t", Partitions: []kmsg.DescribeProducersResponseTopicPartition{{ActiveProducers: ended}, {Partition: 1}}}}
			return response
		case *kmsg.ListGroupsResponse:
			response.Groups = []kmsg.ListGroupsResponseGroup{{Group: "a", GroupState: "Stable"}, {Group: "bb", GroupState: "Empty"}}
			return response
		case *kmsg.OffsetFetchResponse:
			fetch := request.(*kmsg.OffsetFetchRequest)
			assert.True(t, fetch.RequireStable)
			if fetch.Group != "gone" {
				response.Topics = []kmsg.OffsetFetchResponseTopic{{Topic: "t", Partitions: []kmsg.OffsetFetchResponseTopicPartition{{Offset: int64(len(fetch.Group))}}}}
			}
			if fetch.Group == "a" && fetch.Topics != nil {
				pending := kmsg.OffsetFetchResponseTopicPartition{Partition: 1, ErrorCode: kerr.UnstableOffsetCommit.Code}
				response.Topics[0].Partitions = append(response.Topics[0].Partitions, pending)
			}
			return response
		default:
			assert.IsType(t, new(kmsg.FindCoordinatorResponse), response)
			return response
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serveRequests(conn, answer)
		}
	}()
	s := New(Options{})
	t.Cleanup(s.Close)
	source, err := s.connect(&metadata.Mirror{Client: map[string]string{serversKey: listener.Addr().String()}})
	require.NoError(t, err)
	return source
}

func serveRequests(conn net.Conn, answer func(kmsg.Request) kmsg.Response) {
	defer conn.Close()
	for size := make([]byte, 4); ; {
		if _, err := io.ReadFull(conn, size); err != nil {
			return
		}
		frame := make([]byte, binary.BigEndian.Uint32(size))
		if _, err := io.ReadFull(conn, frame); err != nil {
			return
		}
		request := kmsg.RequestForKey(int16(binary.BigEndian.Uint16(frame)))
		request.SetVersion(int16(binary.BigEndian.Uint16(frame[2:])))
		reply, body := append([]byte{}, frame[4:8]...), frame[10+binary.BigEndian.Uint16(frame[8:]):]
		if request.IsFlexible() {
			if body = body[1:]; request.Key() != kmsg.ApiVersions.Int16() {
				reply = append(reply, 0)
			}
		}
		if request.ReadFrom(body) != nil {
			return
		}
		reply = answer(request).AppendTo(reply)
		_, _ = conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(reply))), reply...))
	}
}

func TestSourceBeforeKafka3IsAskedGroupByGroupAndNotForItsTransactions(t *testing.T) {
	source, at := oldSource(t), protocol.TopicPartition{Topic: "t"}
	groups, err := source.groups(t.Context(), offsetsByGroup{"gone": {at: {}}})
	require.NoError(t, err)
	require.Equal(t, offsetsByGroup{"a": {at: {offset: 1}}, "bb": {at: {offset: 2}}, "gone": {}}, groups.offsets)
	require.Equal(t, map[string]bool{"a": true, "bb": false}, groups.active)

	states, err := source.transactionStates(t.Context(), transactionalProducers{{id: 1}: {}})
	require.NoError(t, err)
	require.Empty(t, states)
}

func TestCutWaitsForAFirstOffsetWhoseTransactionTheSourceDoesNotDescribe(t *testing.T) {
	_, err := oldSource(t).takeCut(t.Context(), []*metadata.Topic{{Name: "t", Partitions: make([]*metadata.Partition, 2)}}, nil)
	require.ErrorContains(t, err, `group "a" has offsets in an open transaction`)
}
