//go:build unix

package server

import (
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
		n, err := syscall.Read(int(fd), *buffer)
		for errors.Is(err, syscall.EINTR) {
			n, err = syscall.Read(int(fd), *buffer)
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
