package overload

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/keytest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

// frameOf encodes a request once for many clients.
func frameOf(request kmsg.Request) []byte {
	return kmsg.NewRequestFormatter().AppendRequest(nil, request, 1)
}

// flood has each of some clients send bytes, as far as the broker takes them, and read nothing.
func flood(t *testing.T, address string, clients int, data []byte) {
	var sending sync.WaitGroup
	t.Cleanup(sending.Wait)
	for range clients {
		conn, err := net.Dial("tcp", address)
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		sending.Go(func() { _, _ = conn.Write(data) }) // the broker may close it
	}
}

// awaitClosed counts clients that stalled, and those that waited a minute behind them, as they do on a slow machine.
func awaitClosed(node *rig.Node, count int) {
	node.Await(fmt.Sprintf("%d stalled clients to be closed", count), func() bool { return strings.Count(node.Log(), "closed a connection") >= count })
}

// joinAll has 300 members join a classic group with 527 KB each, and returns their answers.
func joinAll(t *testing.T, node *rig.Node) []*kmsg.JoinGroupResponse {
	join := func(memberID string, metadata []byte) *kmsg.JoinGroupRequest {
		return &kmsg.JoinGroupRequest{
			Version: 5, Group: "crowd", MemberID: memberID, SessionTimeoutMillis: 120_000, RebalanceTimeoutMillis: 120_000,
			ProtocolType: "consumer", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: metadata}},
		}
	}
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{"bystander"}, UserData: make([]byte, 527_000)}
	metadata := subscription.AppendTo(nil)
	wiretest.Ask[*kmsg.FindCoordinatorResponse](t, wiretest.Dial(t, node.Addr), 0, &kmsg.FindCoordinatorRequest{CoordinatorKey: "crowd"})

	// The group waits for every member that has been given an id.
	conns, answers := make([]*wiretest.Conn, 300), make([]*kmsg.JoinGroupResponse, 300)
	for i := range conns {
		conns[i] = wiretest.Dial(t, node.Addr)
		node.Await("a member id", func() bool {
			answers[i] = wiretest.Ask[*kmsg.JoinGroupResponse](t, conns[i], 5, join("", nil))
			return answers[i].ErrorCode == kerr.MemberIDRequired.Code
		})
	}
	// The first to join forms a generation by itself, and then joins again with the rest.
	require.EqualValues(t, 1, wiretest.Ask[*kmsg.JoinGroupResponse](t, conns[0], 5, join(answers[0].MemberID, nil)).Generation)
	var members errgroup.Group
	for i, conn := range conns {
		members.Go(func() error {
			response, err := conn.Request(join(answers[i].MemberID, metadata))
			answers[i], _ = response.(*kmsg.JoinGroupResponse)
			return err
		})
	}
	require.NoError(t, members.Wait())
	return answers
}

// The subscriptions alone are 158 MB, and groups get a third of the memory.
func TestLargeGroupJoinsWhole(t *testing.T) {
	node, _ := startCapped(t, 512*mib, rig.Options{})
	listed := 0
	for _, answer := range joinAll(t, node) {
		require.NoError(t, kerr.ErrorForCode(answer.ErrorCode))
		require.EqualValues(t, 2, answer.Generation)
		for _, member := range answer.Members {
			require.Greater(t, len(member.ProtocolMetadata), 527_000)
			listed++
		}
	}
	require.Equal(t, 300, listed)
}

func TestClientsThatNeverReadTheirReplies(t *testing.T) {
	node, _ := startCapped(t, 256*mib, rig.Options{})
	request := &kmsg.MetadataRequest{Version: 9}
	for i := range 200_000 {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: new(fmt.Sprintf("topic-%029d", i))})
	}
	require.InDelta(t, 7.4e6, len(frameOf(request)), 1e4)
	flood(t, node.Addr, 33, frameOf(request))
	awaitClosed(node, 10)

	answer := wiretest.Ask[*kmsg.MetadataResponse](t, wiretest.Dial(t, node.Addr), 9, request)
	require.Len(t, answer.Topics, len(request.Topics), "a client that reads is served")
}

func TestSmallRequestsWithLargeRepliesThatAreNeverRead(t *testing.T) {
	node, _ := startCapped(t, 256*mib, rig.Options{})
	createTopic(t, node, "wide", 3000)
	flood(t, node.Addr, 500, bytes.Repeat(frameOf(&kmsg.MetadataRequest{Version: 9}), 100))
	awaitClosed(node, 20)
}

func TestSendersThatStopHalfWay(t *testing.T) {
	node, _ := startCapped(t, 256*mib, rig.Options{})
	flood(t, node.Addr, 30, frameOf(produceOf("bystander", 0, 16, 1_000_000))[:15_000_000])
	flood(t, node.Addr, 300, frameOf(produceOf("bystander", 0, 1, 1_000_000))[:900_000])
	awaitClosed(node, 50)
}

func TestTLSConsumersPartWayThroughLargeFetches(t *testing.T) {
	authority := keytest.Issue(nil, "authority", keytest.Authority)
	identity := keytest.Issue(authority, "broker")
	node, _ := startCapped(t, 256*mib, rig.Options{
		Listeners: map[string]string{"SECURE": "SSL"},
		Settings:  map[string]string{"ssl.keystore.type": "PEM", "ssl.keystore.key": identity.KeyPEM(), "ssl.keystore.certificate.chain": identity.CertificatePEM()},
	})
	createTopic(t, node, "backlog", 1)
	producer, batch := wiretest.Dial(t, node.Addr), produceOf("backlog", 0, 1, 1_000_000)
	for range 50 {
		require.NoError(t, produce(producer, batch))
	}
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.PartitionMaxBytes = 50 * mib
	fetch := kmsg.NewPtrFetchRequest()
	fetch.Version, fetch.MaxBytes = 11, 50*mib
	fetch.Topics = []kmsg.FetchRequestTopic{{Topic: "backlog", Partitions: []kmsg.FetchRequestTopicPartition{partition}}}

	before, _ := node.ResidentBytes()
	var replies []io.Reader
	for range 20 {
		conn, err := tls.Dial("tcp", node.Listeners["SECURE"], authority.Client())
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, err = conn.Write(frameOf(fetch))
		require.NoError(t, err)
		start := make([]byte, mib)
		_, err = io.ReadFull(conn, start)
		require.NoError(t, err)
		replies = append(replies, io.LimitReader(io.MultiReader(bytes.NewReader(start[8:]), conn), int64(binary.BigEndian.Uint32(start))-4))
	}
	after, _ := node.ResidentBytes()
	t.Logf("the consumers added %.1f MB", float64(after-before)/1e6)
	require.Less(t, after-before, int64(20e6))

	for _, reply := range replies {
		body, err := io.ReadAll(reply)
		require.NoError(t, err)
		response := fetch.ResponseKind().(*kmsg.FetchResponse)
		require.NoError(t, response.ReadFrom(body))
		count := 0
		for rest := response.Topics[0].Partitions[0].RecordBatches; len(rest) > 0; count++ {
			var stored protocol.Batch
			stored, rest, err = protocol.NextBatch(rest)
			require.NoError(t, err)
			require.NoError(t, stored.CheckCRC())
		}
		require.Equal(t, 50, count)
	}
}

// preparedConn sends its frame whatever it is given, so that a hundred clients can share one.
type preparedConn struct {
	net.Conn
	frame []byte
}

func (c preparedConn) Write([]byte) (int, error) { return c.Conn.Write(c.frame) }

// produceTogether has each of some producers send the request once, and requires all to be acknowledged.
func produceTogether(t *testing.T, node *rig.Node, count int, request *kmsg.ProduceRequest) {
	frame := frameOf(request)
	var producers errgroup.Group
	for range count {
		conn, err := net.Dial("tcp", node.Addr)
		require.NoError(t, err)
		require.NoError(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
		producers.Go(func() error {
			defer conn.Close()
			return produce(wiretest.New(preparedConn{conn, frame}), &kmsg.ProduceRequest{Version: request.Version})
		})
	}
	require.NoError(t, producers.Wait())
}

func TestManyLargeProducesAreSlowedDownAndAllStored(t *testing.T) {
	node, _ := startCapped(t, 256*mib, rig.Options{})
	createTopic(t, node, "bulk", 16)
	produceTogether(t, node, 100, produceOf("bulk", 0, 16, 1_000_000))
}

func TestBatchesThatAreDecompressedWhole(t *testing.T) {
	node, _ := startCapped(t, 256*mib, rig.Options{})
	createTopic(t, node, "dense", 1)
	var builder protocol.Builder
	builder.Add(protocol.Record{Timestamp: -1, Value: make([]byte, 20_000_000)})
	plain := []byte(builder.Finish())
	batch := slices.Concat(plain[:protocol.BatchHeaderSize], snappy.Encode(nil, plain[protocol.BatchHeaderSize:]))
	binary.BigEndian.PutUint32(batch[8:], uint32(len(batch)-12))
	batch[22] = byte(protocol.Snappy)
	binary.BigEndian.PutUint32(batch[17:], crc32.Checksum(batch[21:], crc32.MakeTable(crc32.Castagnoli)))
	request := produceOf("dense", 0, 1, 0)
	request.Topics[0].Partitions[0].Records = batch
	produceTogether(t, node, 50, request)
}

func TestManyLargeHTTPBodies(t *testing.T) {
	node, address := startCapped(t, 256*mib, rig.Options{})
	createTopic(t, node, "posted", 1)
	body := fmt.Appendf(nil, `{"value":%q%s}`, strings.Repeat("x", 900_000), strings.Repeat(" ", 3_000_000))
	var clients errgroup.Group
	clients.SetLimit(30) // HTTP has room for 32 connections in this memory
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 30, MaxConnsPerHost: 30}, Timeout: rig.Patience}
	defer client.CloseIdleConnections()
	var stored atomic.Int32
	for range 120 {
		clients.Go(func() error {
			response, err := client.Post("http://"+address+"/api/v1/topics/posted/records", "application/json", bytes.NewReader(body))
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if response.StatusCode == http.StatusOK {
				stored.Add(1)
			}
			_, err = io.Copy(io.Discard, response.Body)
			return err
		})
	}
	require.NoError(t, clients.Wait())
	require.EqualValues(t, 120, stored.Load())
}
