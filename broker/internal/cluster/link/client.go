package link

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

// writeTimeout ends a connection whose other end has stopped reading.
const writeTimeout = 30 * time.Second

// ErrBroken says that a connection ended before the answer came. The call may have been carried out.
var ErrBroken = errors.New("the connection to the controller ended")

// message is a call, or the answer with the same ID.
type message struct {
	ID     uint64
	Method string          `json:",omitempty"`
	Body   json.RawMessage `json:",omitempty"`
	// Code is Kafka's code for the Error.
	Code  int16  `json:",omitempty"`
	Error string `json:",omitempty"`
}

// sender lets many goroutines write to one connection. A failed write closes
// it, which its reader then notices.
type sender struct {
	conn net.Conn
	turn chan struct{}
}

func newSender(conn net.Conn) sender { return sender{conn, make(chan struct{}, 1)} }

func (s sender) send(ctx context.Context, m message) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return
	}
	if s.conn.SetWriteDeadline(time.Now().Add(writeTimeout)) != nil || writeFrame(s.conn, m) != nil {
		_ = s.conn.Close()
	}
}

// Client is the calling end of a connection. Any goroutine may use it.
type Client struct {
	sender
	done chan struct{}

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan message
}

// NewClient takes over a connection that has been greeted.
func NewClient(conn net.Conn) *Client {
	c := &Client{sender: newSender(conn), done: make(chan struct{}), waiting: map[uint64]chan message{}}
	go c.receive()
	return c
}

// Done is closed as soon as the connection has ended, even while it is idle.
func (c *Client) Done() <-chan struct{} { return c.done }

// Close ends the connection and fails its calls.
func (c *Client) Close() {
	_ = c.conn.Close()
	<-c.done
}

func (c *Client) receive() {
	defer close(c.done)
	defer c.conn.Close()
	for {
		var answer message
		if readFrame(c.conn, maxFrameBytes, &answer) != nil {
			return
		}
		if caller := c.take(answer.ID); caller != nil {
			caller <- answer
		}
	}
}

func (c *Client) expect() (uint64, chan message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	c.waiting[c.lastID] = make(chan message, 1)
	return c.lastID, c.waiting[c.lastID]
}

func (c *Client) take(id uint64) chan message {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer delete(c.waiting, id)
	return c.waiting[id]
}

// Method names a call and ties its arguments to its result.
type Method[Args, Result any] string

// Call makes the call and waits for its result. An error from the other end keeps its code.
func (m Method[Args, Result]) Call(ctx context.Context, client *Client, args Args) (result Result, err error) {
	body, err := json.Marshal(args)
	if err != nil {
		return result, err
	}
	id, answers := client.expect()
	defer client.take(id)
	client.send(ctx, message{ID: id, Method: string(m), Body: body})

	var answer message
	select {
	case answer = <-answers:
	case <-ctx.Done():
		return result, context.Cause(ctx)
	case <-client.done:
		if len(answers) == 0 {
			return result, ErrBroken
		}
		answer = <-answers
	}
	if answer.Code != 0 {
		return result, protocol.Errorf(kerr.TypedErrorForCode(answer.Code), "%s", answer.Error)
	}
	return result, json.Unmarshal(answer.Body, &result)
}
