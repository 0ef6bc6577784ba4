package api

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/controller/active"
	"github.com/klamm/klamm/protocol"
)

const (
	// noTimeout is passed to forward for a request that has no timeout field.
	noTimeout = 0
	// Clients send a timeout of 0 to mean that they need not wait for leaders, not
	// that the request should fail, so a commit always gets minControllerWait.
	minControllerWait = 10 * time.Second
	maxControllerWait = 2 * time.Minute
)

// forward has the controller answer a request that the caller has authorized.
// When it returns, this broker's metadata shows the outcome.
func forward[Response kmsg.Response](c *call, request kmsg.Request, timeoutMillis int32) (Response, error) {
	wait := min(max(time.Duration(timeoutMillis)*time.Millisecond, minControllerWait), maxControllerWait)
	ctx, cancel := context.WithTimeout(c, wait)
	defer cancel()
	answer, err := c.askController(ctx, request)
	if err != nil {
		c.refused(err)
	}
	response, _ := answer.(Response)
	return response, err
}

// askController asks in the client's name, and has the client pause if the controller says so.
func (c *call) askController(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	client := active.Client{Principal: c.Conn.Session.Principal, ID: c.Header.ClientID}
	switch kmsg.Key(c.Header.Key) {
	case kmsg.CreateTopics:
		client.Strict = c.Header.Version >= 6
	case kmsg.CreatePartitions:
		client.Strict = c.Header.Version >= 3
	case kmsg.DeleteTopics:
		client.Strict = c.Header.Version >= 5
	}
	answer, err := c.Forwarder.AskFor(ctx, client, request)
	if throttled, ok := answer.(kmsg.ThrottleResponse); ok {
		millis, _ := throttled.Throttle()
		c.holdBack(time.Duration(millis) * time.Millisecond)
	}
	return answer, err
}

// forwarded is the row's pair for an API that the controller answers whole,
// once the row's rule has authorized it.
func forwarded[Request kmsg.Request](refuse func(Request, error) kmsg.Response) handlers {
	return with(func(c *call, request Request) kmsg.Response {
		timeout := int32(noTimeout)
		if timed, ok := any(request).(kmsg.TimeoutRequest); ok {
			timeout = timed.Timeout()
		}
		response, err := forward[kmsg.Response](c, request, timeout)
		if err != nil {
			return refuse(request, err)
		}
		return response
	}, refuse)
}

// noteRefusal logs a part of a request that the controller turned down.
func (c *call) noteRefusal(code int16, message *string) {
	if code != 0 && message != nil {
		c.refused(protocol.Errorf(kerr.TypedErrorForCode(code), "%s", *message))
	}
}
