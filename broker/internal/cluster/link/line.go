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

// ErrBroken says that a line ended before the answer came. The call may have been carried out.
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

// Line is the calling end of a connection. Any goroutine may use it.
type Line struct {
	sender
	done chan struct{}

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan message
}

// NewLine takes over a connection that has been greeted.
func NewLine(conn net.Conn) *Line {
	l := &Line{sender: newSender(conn), done: make(chan struct{}), waiting: map[uint64]chan message{}}
	go l.receive()
	return l
}

// Done is closed as soon as the line has ended, even while it is idle.
func (l *Line) Done() <-chan struct{} { return l.done }

// Close ends the line and fails its calls.
func (l *Line) Close() {
	_ = l.conn.Close()
	<-l.done
}

func (l *Line) receive() {
	defer close(l.done)
	defer l.conn.Close()
	for {
		var answer message
		if readFrame(l.conn, maxFrameBytes, &answer) != nil {
			return
		}
		if caller := l.take(answer.ID); caller != nil {
			caller <- answer
		}
	}
}

func (l *Line) expect() (uint64, chan message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastID++
	l.waiting[l.lastID] = make(chan message, 1)
	return l.lastID, l.waiting[l.lastID]
}

func (l *Line) take(id uint64) chan message {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer delete(l.waiting, id)
	return l.waiting[id]
}

// Method names a call and ties its arguments to its result.
type Method[Args, Result any] string

// Call makes the call and waits for its result. An error from the other end keeps its code.
func (m Method[Args, Result]) Call(ctx context.Context, line *Line, args Args) (result Result, err error) {
	body, err := json.Marshal(args)
	if err != nil {
		return result, err
	}
	id, answers := line.expect()
	defer line.take(id)
	line.send(ctx, message{ID: id, Method: string(m), Body: body})

	var answer message
	select {
	case answer = <-answers:
	case <-ctx.Done():
		return result, context.Cause(ctx)
	case <-line.done:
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
