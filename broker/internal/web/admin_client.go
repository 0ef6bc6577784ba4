package web

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/klamm/klamm/protocol"
)

const lookTimeout, jobTimeout = 3 * time.Second, 25 * time.Second

// adminAPIs are the requests of package admin, each with a flexible version. The local node
// answers those that any broker can, and so has applied a change by the time that it is listed.
var adminAPIs = [...]struct {
	key     kmsg.Key
	version int16
	local   bool
}{
	{kmsg.Metadata, 12, true}, {kmsg.FindCoordinator, 4, true},
	{kmsg.DescribeACLs, 3, true}, {kmsg.CreateACLs, 3, true}, {kmsg.DeleteACLs, 3, true},
	{kmsg.DescribeUserSCRAMCredentials, 0, true}, {kmsg.AlterUserSCRAMCredentials, 0, true},
	{kmsg.DescribeClientQuotas, 1, true}, {kmsg.AlterClientQuotas, 1, true},
	{kmsg.ListTransactions, 0, false}, {kmsg.DescribeTransactions, 0, false}, {kmsg.DescribeProducers, 0, false},
	{kmsg.InitProducerID, 4, false}, {kmsg.WriteTxnMarkers, 1, false},
}

// administer runs the last job of a visit, one that the commands do too. Its Kafka client has no sockets: a broker's
// id stands for its host, and each request goes to the ordinary handlers as the visitor's.
func (v *visit) administer(job func(*kgo.Client) error) error {
	// Each broker gets only a short time for a look, so that one which hangs leaves a gap in the answer, and does not hold it up.
	timeout := kafkaTimeoutMillis * time.Millisecond
	if v.request.Method == http.MethodGet {
		timeout = lookTimeout
	}
	ctx, cancel := context.WithTimeout(v.Context, jobTimeout)
	defer cancel()
	v.Context = ctx
	var serving sync.WaitGroup
	// Without ApiVersions among them, the client uses these versions and does not ask.
	versions := new(kversion.Versions)
	for _, api := range adminAPIs {
		versions.SetMaxKeyVersion(api.key.Int16(), api.version)
	}
	client, err := kgo.NewClient(
		kgo.SeedBrokers(strconv.Itoa(int(v.node.NodeID))), kgo.MaxVersions(versions), kgo.DisableClientMetrics(),
		kgo.RequestTimeoutOverhead(timeout), kgo.RetryTimeout(timeout), kgo.MetadataMinAge(moveBackoff),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return time.Duration(tries) * moveBackoff }),
		kgo.Dialer(func(_ context.Context, _, address string) (net.Conn, error) {
			host, _, _ := net.SplitHostPort(address)
			broker, err := strconv.ParseInt(host, 10, 32)
			if err != nil {
				return nil, err
			}
			near, far := net.Pipe()
			conn := &adminConn{Conn: near}
			serving.Go(func() {
				conn.failure = v.serveAdmin(far, int32(broker))
				_ = far.Close() // a pipe's Close never fails
			})
			return conn, nil
		}),
	)
	if err != nil {
		return err
	}
	err = job(client)
	cancel()
	client.Close()
	serving.Wait()
	return err
}

// adminConn gives the client the reason why a request got no answer, in place of the end of the pipe.
type adminConn struct {
	net.Conn
	failure error
}

func (c *adminConn) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	if errors.Is(err, io.EOF) {
		err = c.failure
	}
	return n, err
}

// serveAdmin answers the client's requests to a broker, until one fails or the client closes.
func (v *visit) serveAdmin(conn net.Conn, broker int32) error {
	for {
		var size uint32
		if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
			return err
		}
		frame := make([]byte, size)
		if _, err := io.ReadFull(conn, frame); err != nil {
			return err
		}
		var header protocol.RequestHeader
		rest, err := header.Decode(frame)
		if err != nil {
			return err
		}
		request, body := kmsg.RequestForKey(header.Key), kbin.Reader{Src: rest}
		request.SetVersion(header.Version)
		kmsg.SkipTags(&body)
		if err := request.ReadFrom(body.Src); err != nil {
			return err
		}
		response, err := v.performAdmin(broker, request)
		if err != nil {
			return err
		}
		// The header of a response is its size, the correlation id and no tags.
		reply := response.AppendTo(append(kbin.AppendInt32(make([]byte, 4), header.CorrelationID), 0))
		binary.BigEndian.PutUint32(reply, uint32(len(reply)-4))
		if _, err := conn.Write(reply); err != nil {
			return err
		}
	}
}

func (v *visit) performAdmin(broker int32, request kmsg.Request) (kmsg.Response, error) {
	for _, api := range adminAPIs {
		if api.local && api.key.Int16() == request.Key() {
			broker = v.node.NodeID
		}
	}
	response, err := v.node.Perform(v, v.session, broker, request)
	switch response := response.(type) {
	case *kmsg.MetadataResponse:
		for i, b := range response.Brokers {
			response.Brokers[i].Host = strconv.Itoa(int(b.NodeID))
		}
	case *kmsg.FindCoordinatorResponse:
		for i, c := range response.Coordinators {
			response.Coordinators[i].Host = strconv.Itoa(int(c.NodeID))
		}
	}
	return response, err
}
