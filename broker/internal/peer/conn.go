package peer

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
)

// Conn carries one request at a time, at the version that the request has set.
type Conn struct {
	// stream is the transport, or TLS over it.
	transport, stream net.Conn
	formatter         *kmsg.RequestFormatter
	correlationID     int32
	out, in           []byte

	// address is as it was dialled, since a Kerberos ticket is for a host's name.
	address    string
	mechanism  sasl.Mechanism // nil without SASL
	logInAgain time.Time      // zero if the login lasts

	brokerEpoch int64
	idleSince   time.Time
}

// Request returns a response whose byte slices are valid until the next call.
// After an error the connection is useless.
func (c *Conn) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	if !c.logInAgain.IsZero() && time.Now().After(c.logInAgain) {
		if err := c.logIn(ctx); err != nil {
			return nil, fmt.Errorf("logging in again to %s: %w", c.stream.RemoteAddr(), err)
		}
	}
	return c.exchange(ctx, request)
}

func (c *Conn) exchange(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	stop := context.AfterFunc(ctx, c.abandon)
	response, err := c.roundTrip(request)
	if !stop() {
		return nil, ctx.Err()
	}
	return response, err
}

func (c *Conn) roundTrip(request kmsg.Request) (kmsg.Response, error) {
	c.correlationID++
	c.out = c.formatter.AppendRequest(c.out[:0], request, c.correlationID)
	if _, err := c.stream.Write(c.out); err != nil {
		return nil, err
	}
	if err := c.readFrame(); err != nil {
		return nil, fmt.Errorf("reading a reply from %s: %w", c.stream.RemoteAddr(), err)
	}

	body := kbin.Reader{Src: c.in}
	if id := body.Int32(); id != c.correlationID {
		return nil, fmt.Errorf("%s answered request %d in place of %d", c.stream.RemoteAddr(), id, c.correlationID)
	}
	response := request.ResponseKind()
	if response.IsFlexible() && response.Key() != kmsg.ApiVersions.Int16() {
		kmsg.SkipTags(&body)
	}
	if err := response.ReadFrom(body.Src); err != nil {
		return nil, fmt.Errorf("decoding a reply from %s: %w", c.stream.RemoteAddr(), err)
	}
	return response, nil
}

// readFrame grows the buffer with the bytes that come, in case the address
// belongs to something whose first bytes only look like a size.
func (c *Conn) readFrame() error {
	const firstBytes = 64 << 10
	c.in = slices.Grow(c.in[:0], 4)[:4]
	if _, err := io.ReadFull(c.stream, c.in); err != nil {
		return err
	}
	size := int(int32(binary.BigEndian.Uint32(c.in)))
	for c.in = c.in[:0]; len(c.in) < size; {
		held := len(c.in)
		next := min(size, max(cap(c.in), 2*held, firstBytes))
		c.in = slices.Grow(c.in, next-held)[:next]
		if _, err := io.ReadFull(c.stream, c.in[held:]); err != nil {
			return err
		}
	}
	return nil
}

// abandon resets the connection. After a plain close the kernel would go on
// trying to deliver the request, which could then arrive long after its retry:
// a transaction marker would end the producer's next transaction.
func (c *Conn) abandon() {
	if tcp, ok := c.transport.(interface{ SetLinger(seconds int) error }); ok {
		_ = tcp.SetLinger(0) // fails only if it is closed already
	}
	_ = c.Close()
}

// Close closes the connection.
func (c *Conn) Close() error { return c.transport.Close() }
