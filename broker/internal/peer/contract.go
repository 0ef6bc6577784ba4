// Package peer makes the connections that one node opens to another, with the
// TLS and SASL of the listener that they go to.
package peer

import (
	"context"
	"net"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// Options configure a [Dialer].
type Options struct {
	Settings *config.Settings
	Image    func() *metadata.Image
	// Dial opens the transport; nil means TCP.
	Dial func(ctx context.Context, address string) (net.Conn, error)
}

// Dialer connects to other nodes. Its methods may be called from any goroutine.
type Dialer struct{}

// NewDialer checks the credentials that the settings give for other nodes.
func NewDialer(Options) (*Dialer, error) { panic("unbuilt") }

// Controller connects to a controller listener, logs in, and returns the
// stream whose other end is handed to cluster.Node.ServeConn.
func (d *Dialer) Controller(ctx context.Context, address string) (net.Conn, error) {
	panic("unbuilt")
}

// Broker opens a connection of the caller's own to a broker's inter-broker
// listener, having checked that it is that broker of this cluster.
func (d *Dialer) Broker(ctx context.Context, brokerID int32) (*Conn, error) { panic("unbuilt") }

// Request sends one request to a broker over a pooled connection. The response
// is the caller's to keep.
func (d *Dialer) Request(ctx context.Context, brokerID int32, request kmsg.Request) (kmsg.Response, error) {
	panic("unbuilt")
}

// Close closes the pooled connections.
func (d *Dialer) Close() { panic("unbuilt") }

// Conn carries one request at a time, at the version that the request has set.
type Conn struct{}

// Request returns a response whose byte slices are valid until the next call.
// After an error the connection is useless.
func (c *Conn) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	panic("unbuilt")
}

// Close closes the connection.
func (c *Conn) Close() error { panic("unbuilt") }
