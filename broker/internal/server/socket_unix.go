//go:build unix

package server

import (
	"cmp"
	"errors"
	"io"
	"net"
	"syscall"
)

// socketIdleReader returns a readIdle that takes a buffer only for as long as
// one attempt lasts, and so needs no second read for a request's remainder.
func (r *reader) socketIdleReader() func() error {
	socket := rawSocket(r.conn)
	if socket == nil {
		return nil
	}
	var failure error
	attempt := func(fd uintptr) (done bool) {
		buffer := takeBuffer(r.idleBytes)
		n, err := shortRead(fd, *buffer)
		for errors.Is(err, syscall.EINTR) {
			n, err = shortRead(fd, *buffer)
		}
		if n > 0 {
			r.buffer, r.end, failure = buffer, n, nil
			return true
		}
		giveBuffer(buffer)
		if failure = err; err == nil {
			failure = io.EOF
		}
		return !errors.Is(err, syscall.EAGAIN)
	}
	return func() error {
		if err := socket.Read(attempt); err != nil {
			return err
		}
		return failure
	}
}

// socketSender returns what writes as conn.Write does, or nil unless conn is a plain socket.
func socketSender(conn net.Conn) func([]byte) (int, error) {
	socket := rawSocket(conn)
	if socket == nil {
		return nil
	}
	var unsent []byte
	var failure error
	attempt := func(fd uintptr) (done bool) {
		for failure = nil; len(unsent) > 0 && (failure == nil || errors.Is(failure, syscall.EINTR)); {
			var n int
			n, failure = shortWrite(fd, unsent)
			unsent = unsent[max(n, 0):]
		}
		return !errors.Is(failure, syscall.EAGAIN)
	}
	return func(data []byte) (int, error) {
		unsent = data
		err := socket.Write(attempt)
		n := len(data) - len(unsent)
		unsent = nil
		return n, cmp.Or(err, failure)
	}
}

// rawSocket returns nil unless bytes go straight to the kernel, as under TLS they do not.
func rawSocket(conn net.Conn) syscall.RawConn {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return nil
	}
	socket, err := tcp.SyscallConn()
	if err != nil {
		return nil
	}
	return socket
}
