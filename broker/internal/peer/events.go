package peer

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// EventsRequest carries a node's question about events, in the form of an [ObserveRequest].
// Package events knows what is in it. It needs cluster version 2.
type EventsRequest struct{ ObserveRequest }

// Key implements kmsg.Request.
func (*EventsRequest) Key() int16 { return EventsKey }

// ResponseKind implements kmsg.Request.
func (*EventsRequest) ResponseKind() kmsg.Response { return new(EventsResponse) }

// EventsResponse carries the answer.
type EventsResponse struct{ ObserveResponse }

// Key implements kmsg.Response.
func (*EventsResponse) Key() int16 { return EventsKey }

// RequestKind implements kmsg.Response.
func (*EventsResponse) RequestKind() kmsg.Request { return new(EventsRequest) }

// RequestBrokerOnce is [Dialer.Request] over a connection of its own. Rare requests in the
// background would otherwise leave connections in the pool that go stale unnoticed.
func (d *Dialer) RequestBrokerOnce(ctx context.Context, brokerID int32, request kmsg.Request) (kmsg.Response, error) {
	conn, err := d.Broker(ctx, brokerID)
	if err != nil {
		return nil, err
	}
	return conn.lastRequest(ctx, request)
}

// RequestControllerOnce is the same for a controller listener.
func (d *Dialer) RequestControllerOnce(ctx context.Context, address string, request kmsg.Request) (kmsg.Response, error) {
	conn, err := d.connect(ctx, address, d.forControllers)
	if err != nil {
		return nil, err
	}
	return conn.lastRequest(ctx, request)
}

func (c *Conn) lastRequest(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	response, err := c.Request(ctx, request)
	c.in = nil // the response aliases it
	_ = c.Close()
	return response, err
}
