package link

import (
	"context"
	"encoding/json"
	"net"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

// maxCalls bounds the calls that one connection has under way.
const maxCalls = 4096

// Handlers holds what answers each method.
type Handlers map[string]func(context.Context, json.RawMessage) (any, error)

// Handle enters the function that answers the method.
func (m Method[Args, Result]) Handle(handlers Handlers, answer func(context.Context, Args) (Result, error)) {
	handlers[string(m)] = func(ctx context.Context, body json.RawMessage) (any, error) {
		var args Args
		if err := json.Unmarshal(body, &args); err != nil {
			return nil, protocol.Errorf(kerr.InvalidRequest, "reading the arguments of %s: %w", string(m), err)
		}
		return answer(ctx, args)
	}
}

// Serve answers the calls of a [Client], each on a goroutine of its own, until
// the connection ends. It then cancels them and waits for them.
func Serve(ctx context.Context, conn net.Conn, handlers Handlers) {
	var calls sync.WaitGroup
	defer calls.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer conn.Close()

	answers, slots := newSender(conn), make(chan struct{}, maxCalls)
	for {
		var call message
		if readFrame(conn, maxFrameBytes, &call) != nil {
			return
		}
		select {
		case slots <- struct{}{}:
			calls.Go(func() {
				answers.send(ctx, handlers.answer(ctx, call))
				<-slots
			})
		default:
			// Waiting for a slot would keep the connection's heartbeats unread.
			answers.send(ctx, failure(call, protocol.Errorf(kerr.RequestTimedOut, "the controller has too many requests waiting")))
		}
	}
}

func (h Handlers) answer(ctx context.Context, call message) message {
	handle := h[call.Method]
	if handle == nil {
		return failure(call, protocol.Errorf(kerr.UnsupportedVersion, "the controller does not know the call %q", call.Method))
	}
	result, err := handle(ctx, call.Body)
	if err != nil {
		return failure(call, err)
	}
	body, err := json.Marshal(result)
	if err != nil {
		return failure(call, err)
	}
	return message{ID: call.ID, Body: body}
}

func failure(call message, err error) message {
	return message{ID: call.ID, Code: protocol.ErrorCode(err), Error: err.Error()}
}
