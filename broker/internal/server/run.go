package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"runtime/debug"
	"slices"

	"github.com/klamm/klamm/broker/internal/auth"
)

// Run has a handler answer one request that came by no connection of its own,
// as if a client with that session had sent it to the inter-broker listener.
// frame has no size, and the reply no header. CloseClients ends it and waits for it.
func (s *Server) Run(ctx context.Context, handler Handler, session auth.Session, frame []byte) (reply []byte, err error) {
	name := s.options.Settings().Node().InterBrokerListener
	listeners := s.listeners()
	at := slices.IndexFunc(listeners, func(l *listener) bool { return l.Name == name && !l.Controller })
	if at < 0 || !s.clients.enter() {
		return nil, errors.New("the node serves no clients")
	}
	defer s.clients.running.Done()
	defer func() {
		if cause := recover(); cause != nil {
			s.complaints.Error().Str("panic", fmt.Sprint(cause)).Bytes("stack", debug.Stack()).Msg("a bug in the broker failed a request")
			reply, err = nil, errors.New("a bug in the broker; its log has more")
		}
	}()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.clients.ctx, cancel)()

	host, _ := netip.ParseAddr(session.Host) // only logs show it
	address := net.TCPAddrFromAddrPort(netip.AddrPortFrom(host, 0))
	conn := &Conn{ID: lastConnID.Add(1), Listener: &listeners[at].Listener, LocalAddr: address, RemoteAddr: address, Session: &session, Arrived: true}
	defer conn.runOnClose()
	call := &Call{Context: ctx, Conn: conn}
	defer call.attached.release()
	if call.Body, err = call.Header.Decode(frame); err != nil {
		return nil, err
	}
	if _, err := handler.Expect(conn, call.Header.Key, len(frame)); err != nil {
		return nil, err
	}

	response := handler.Handle(call)
	if finish := call.sequel.finish; finish != nil {
		finish(ctx, call.Flush)
	}
	if response == nil {
		return nil, cmp.Or(call.sequel.hangup, errors.New("the request has no reply"))
	}
	if reply, err = call.attached.inline(response.AppendTo(nil), response.IsFlexible()); err != nil {
		return nil, err
	}
	// With no connection to mute, a quota holds the reply back.
	pause(ctx, call.sequel.mute)
	return reply, ctx.Err()
}

// enter counts one more piece of work, unless the side has closed.
func (s *side) enter() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.running.Add(1)
	return true
}

// inline returns an encoded reply with the payloads in place of their stand-ins.
func (a *attachments) inline(encoded []byte, flexible bool) (out []byte, err error) {
	for err == nil {
		before, payload, after := a.cut(encoded, flexible)
		if out = append(out, before...); payload == nil {
			break
		}
		out, err = appendPayload(appendLength(out, payload.Len(), flexible), payload)
		encoded = after
	}
	return out, err
}
