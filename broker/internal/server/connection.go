package server

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"time"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/budget"
)

// minRequestBytes is a header with a null client id.
const minRequestBytes = 10

// badInput is a reason for closing a connection that deserves a log line, as a
// plain disconnect does not.
type badInput struct{ error }

func (b badInput) Unwrap() error { return b.error }

var errTakenOver = errors.New("the stream was handed over")

// connection runs one client's requests in the order that they arrive.
type connection struct {
	Conn
	server    *Server
	rules     *rules
	handler   Handler
	transport net.Conn
	// The context ends with the connection, and its cause says why.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// stopping is the context that ends with the listener.
	stopping context.Context
	// unbind undoes the tie of the connection to its listener, which can be removed.
	unbind  func() bool
	loginBy time.Time

	account *budget.Account
	// work is what the request that is being handled has reserved.
	work budget.Share
	// frameBytes is that request's part of the reader's buffer, until it is dropped.
	frameBytes int

	reader  reader
	writer  writer
	queue   replyQueue
	watcher watcher
	call    Call
	// flush is writer.tryFlush, bound once so that no deferred reply allocates for it.
	flush func()
	// postponed holds the requests whose work is yet to be resumed.
	postponed []postponedReply
	// queued is at least the length of the queue, which only this goroutine adds to.
	queued int
	// readAt is when the requests in the buffer count as having arrived, or zero if the clock must be read.
	readAt time.Duration
}

// newConnection fails if the budget has no room for one more.
func newConnection(s *Server, l *listener, rules *rules, transport net.Conn, handler Handler) (*connection, error) {
	c := &connection{
		Conn: Conn{
			ID:         lastConnID.Add(1),
			Opened:     time.Now(),
			Listener:   &l.Listener,
			LocalAddr:  transport.LocalAddr(),
			RemoteAddr: transport.RemoteAddr(),
			Session:    auth.NewSession(hostOf(transport.RemoteAddr()), l.SASL),
		},
		server: s, rules: rules, handler: handler, transport: transport,
		stopping: l.ctx,
		loginBy:  time.Now().Add(loginTimeout),
	}
	c.ctx, c.cancel = context.WithCancelCause(l.side.connectionContext())
	kind, cost := budget.Client, int64(budget.PlainBytes)
	if rules.protected {
		kind = budget.Node
	}
	if l.TLS {
		cost = budget.TLSBytes
	}
	var err error
	if c.account, err = s.options.Budget.Open(kind, cost, c.evict); err != nil {
		c.cancel(err)
		return nil, err
	}
	c.work = c.account.Share()
	c.unbind = context.AfterFunc(l.ctx, func() { c.cancel(context.Canceled) })
	c.call = Call{Context: c.ctx, Conn: &c.Conn, connection: c}
	c.flush = c.writer.tryFlush
	c.queue.progress = make(chan struct{}, 1)
	c.watcher.ended = make(chan struct{}, 1)
	c.watcher.timer = time.AfterFunc(never, c.readAhead)
	c.watcher.timer.Stop()
	return c, nil
}

func (c *connection) run() {
	defer c.unbind()
	// Closing the transport is what interrupts a read or a write.
	closed := make(chan struct{})
	context.AfterFunc(c.ctx, func() {
		_ = c.transport.Close()
		close(closed)
	})

	c.serveAll()
	c.unwatch()
	<-closed
	c.queue.drainer.Wait()
	c.call.attached.release()
	c.writer.flush()
	c.reader.release()
	c.work.Release()
	for i := range c.postponed { // only a panic leaves any
		c.postponed[i].reply.work.Release()
	}
	c.account.Close()
	c.runOnClose()
}

// serveAll ends the connection's context before it returns.
func (c *connection) serveAll() {
	defer c.survivePanic()
	err := c.open()
	for err == nil {
		err = c.serveNext()
	}
	c.catchUp()
	if errors.As(err, new(badInput)) {
		// The requests before the bad one still get their replies.
		c.complain(err)
		c.queue.drainer.Wait()
		c.writer.flush()
	}
	c.cancel(err)
}

func (c *connection) open() error {
	if tcp, ok := c.transport.(*net.TCPConn); ok {
		// The kernel clamps these sizes, and a closed socket shows at the first read.
		if c.rules.sendBufferBytes > 0 {
			_ = tcp.SetWriteBuffer(c.rules.sendBufferBytes)
		}
		if c.rules.receiveBufferBytes > 0 {
			_ = tcp.SetReadBuffer(c.rules.receiveBufferBytes)
		}
		skipPacing(tcp)
	}
	stream, err := c.secure()
	if err != nil {
		return err
	}
	c.reader.open(stream, c.account)
	c.writer.open(stream, c.account)
	c.writer.timeout, c.writer.logger = c.rules.idleTimeout, &c.server.options.Logger
	c.writer.meter = replyMeter{conn: &c.Conn, requests: &c.server.requests}
	c.writer.onError = func(err error) {
		if errors.As(err, new(badInput)) {
			c.complain(err)
		}
		c.cancel(err)
	}
	return nil
}

func (c *connection) complain(err error) {
	if c.stopping.Err() == nil && !c.recordFailedLogin(err) {
		c.server.complaints.Warn().Err(err).Str("listener", c.Listener.Name).Stringer("address", c.RemoteAddr).Msg("closed a connection")
	}
}

func (c *connection) survivePanic() {
	if cause := recover(); cause != nil {
		c.server.complaints.Error().Stringer("address", c.RemoteAddr).Str("panic", fmt.Sprint(cause)).
			Bytes("stack", debug.Stack()).Msg("a bug in the broker closed a connection")
		c.cancel(errors.New("panic"))
	}
}

func (c *connection) serveNext() error {
	size, err := c.readSize(minRequestBytes)
	if err != nil {
		return err
	}
	if err := c.fill(4 + 2); err != nil {
		return err
	}
	overlaps, err := c.handler.Expect(&c.Conn, int16(binary.BigEndian.Uint16(c.reader.unread()[4:])), size)
	if err != nil {
		return badInput{err}
	}
	if err := c.fill(4 + size); err != nil {
		return err
	}
	call := &c.call
	if call.Body, err = call.Header.Decode(c.reader.unread()[4 : 4+size : 4+size]); err != nil {
		return badInput{err}
	}

	c.frameBytes = 4 + size
	c.watcher.state.Store(handling)
	err = c.handle(overlaps)
	c.unwatch()
	if err != nil {
		return err
	}
	if len(c.postponed) > 0 && !c.mayGoOn() {
		c.catchUp()
	}
	c.dropFrame()
	return c.followUp()
}

func (c *connection) handle(overlaps bool) (err error) {
	c.startTiming(overlaps)
	if len(c.postponed) == 0 {
		limit := 0
		if overlaps {
			limit = maxQueuedReplies - 1
		}
		if c.queued, err = c.awaitQueue(limit); err != nil {
			return err
		}
	}
	if err := c.ctx.Err(); err != nil {
		return err
	}
	if !overlaps {
		c.writer.tryFlush()
	}

	call := &c.call
	call.sequel = sequel{}
	response := c.handler.Handle(call)
	r := reply{correlationID: call.Header.CorrelationID, response: response, finish: call.sequel.finish, attached: call.attached, timing: call.timing}
	call.attached, call.sequel.finish = attachments{}, nil
	if work := call.sequel.postponed; work != nil {
		c.postponed = append(c.postponed, postponedReply{work: work})
		c.work.MoveTo(&r.work)
		r.moveTo(&c.postponed[len(c.postponed)-1].reply)
		return nil
	}
	c.catchUp()
	c.unwatch()
	c.work.MoveTo(&r.work)
	c.send(&r)
	call.attached = r.attached // for its capacity
	return nil
}

// send writes a reply, or moves it to the queue if it must wait.
func (c *connection) send(r *reply) {
	if r.finish != nil || r.response != nil && c.queued > 0 && c.queue.length() > 0 {
		queued := new(reply)
		r.moveTo(queued)
		c.enqueue(queued)
		c.queued++
		return
	}
	defer r.release()
	// A wait that was cut short may have left an answer that is not true.
	if r.response != nil && c.ctx.Err() == nil {
		c.writer.writeReply(r)
	}
}

// followUp does what the handler asked to have done after its reply.
func (c *connection) followUp() error {
	switch sequel := &c.call.sequel; {
	case sequel.hangup != nil:
		return badInput{sequel.hangup}
	case sequel.exchange != nil:
		return c.exchangeTokens(sequel.exchange)
	case sequel.takeOver != nil:
		c.writer.flush()
		early := append(bytes.Clone(c.reader.unread()), c.reader.ahead...)
		c.reader.release()
		if err := c.reader.conn.SetDeadline(time.Time{}); err != nil {
			return err
		}
		sequel.takeOver(resumedConn{c.reader.conn, io.MultiReader(bytes.NewReader(early), c.reader.conn)})
		return errTakenOver
	case sequel.mute > 0:
		c.writer.flush()
		c.park()
		pause(c.ctx, sequel.mute)
		c.account.Waiting.End()
		c.readAt = 0
	}
	return nil
}

func (c *connection) exchangeTokens(exchange Exchange) error {
	for {
		size, err := c.readSize(0)
		if err != nil {
			return err
		}
		if err := c.fill(4 + size); err != nil {
			return err
		}
		answer, done, err := exchange(c.reader.unread()[4 : 4+size])
		if err != nil {
			return badInput{err}
		}
		if answer != nil {
			c.writer.writeToken(answer)
		}
		c.reader.discard(4 + size)
		if done {
			c.call.CountLogin()
			return nil
		}
	}
}

// resumedConn is a stream with the bytes that were read too early put back.
type resumedConn struct {
	net.Conn
	reader io.Reader
}

func (r resumedConn) Read(p []byte) (int, error) { return r.reader.Read(p) }
