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

// RequestController sends one request to a controller listener, over a connection of its own.
func (d *Dialer) RequestController(ctx context.Context, address string, request kmsg.Request) (kmsg.Response, error) {
	conn, err := d.connect(ctx, address, d.forControllers)
	if err != nil {
		return nil, err
	}
	response, err := conn.Request(ctx, request)
	conn.in = nil // the response aliases it
	_ = conn.Close()
	return response, err
}
