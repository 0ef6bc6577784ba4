// Package wiretest is a bare Kafka client for tests. It sends exactly the
// request it is given, at the version that the request has set, and neither
// negotiates nor retries. A [Conn] belongs to one goroutine at a time.
package wiretest

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ClientID is the client id of every request unless a Conn is given another.
const ClientID = "wiretest"

// patience bounds the wait for one reply, so that a hung broker fails its test.
const patience = time.Minute

// Conn is one connection to a broker.
type Conn struct {
	net.Conn
	ClientID string

	reader         *bufio.Reader
	sent, received int32
}

// New wraps an open connection.
func New(conn net.Conn) *Conn {
	return &Conn{Conn: conn, ClientID: ClientID, reader: bufio.NewReader(conn)}
}

// Dial connects to a broker, and disconnects when the test ends.
func Dial(t testing.TB, address string) *Conn {
	t.Helper()
	conn, err := net.DialTimeout("tcp", address, patience)
	if err != nil {
		t.Fatalf("connecting to %s: %v", address, err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return New(conn)
}

// Read reads raw bytes, after any that Receive has buffered.
func (c *Conn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// Send writes a request without waiting for its reply.
func (c *Conn) Send(request kmsg.Request) error {
	c.sent++
	formatter := kmsg.NewRequestFormatter(kmsg.FormatterClientID(c.ClientID))
	_, err := c.Write(formatter.AppendRequest(nil, request, c.sent))
	return err
}

// Receive reads the next reply, which must be the one to request.
func (c *Conn) Receive(request kmsg.Request) (kmsg.Response, error) {
	if err := c.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return nil, err
	}
	var size [4]byte
	if _, err := io.ReadFull(c, size[:]); err != nil {
		return nil, err
	}
	frame := make([]byte, binary.BigEndian.Uint32(size[:]))
	if _, err := io.ReadFull(c, frame); err != nil {
		return nil, err
	}

	// Requests with acks=0 get no reply, so ids may skip but never go back.
	body := kbin.Reader{Src: frame}
	id := body.Int32()
	if id <= c.received || id > c.sent {
		return nil, fmt.Errorf("reply %d is out of order: expected %d to %d", id, c.received+1, c.sent)
	}
	c.received = id

	response := request.ResponseKind()
	if response.IsFlexible() && request.Key() != kmsg.ApiVersions.Int16() {
		kmsg.SkipTags(&body)
	}
	return response, response.ReadFrom(body.Src)
}

// Request sends a request and returns its reply.
func (c *Conn) Request(request kmsg.Request) (kmsg.Response, error) {
	if err := c.Send(request); err != nil {
		return nil, err
	}
	return c.Receive(request)
}

// Ask sends a request at a version, and fails the test unless a reply comes.
func Ask[Response kmsg.Response](t testing.TB, conn *Conn, version int16, request kmsg.Request) Response {
	t.Helper()
	request.SetVersion(version)
	response, err := conn.Request(request)
	if err != nil {
		t.Fatalf("%s v%d: %v", kmsg.NameForKey(request.Key()), version, err)
	}
	return response.(Response)
}
