package server

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
)

// newFileSender returns nil if the connection cannot take pages from a file.
func newFileSender(conn net.Conn) fileSender {
	socket := rawSocket(conn)
	if socket == nil {
		return nil
	}
	return func(head []byte, file *os.File, position int64, size int) error {
		source, err := file.SyscallConn()
		if err != nil {
			return err
		}
		var sent int
		var failure error
		send := func(to, from int) (done bool) {
			for sent < size {
				var n int
				if len(head) > 0 {
					// MSG_MORE lets the head share a packet with the records.
					n, failure = syscall.SendmsgN(to, head, nil, nil, syscall.MSG_MORE|syscall.MSG_NOSIGNAL)
					head = head[max(n, 0):]
				} else {
					// The explicit position leaves alone the file's own, which readers share.
					n, failure = syscall.Sendfile(to, from, &position, size-sent)
					sent += max(n, 0)
				}
				switch {
				case errors.Is(failure, syscall.EAGAIN):
					failure = nil
					return false
				case errors.Is(failure, syscall.EINTR):
				case failure != nil:
					return true
				case n == 0:
					failure = io.ErrUnexpectedEOF // the log was truncated
					return true
				}
			}
			return true
		}
		var waitErr error
		err = source.Control(func(from uintptr) {
			waitErr = socket.Write(func(to uintptr) bool { return send(int(to), int(from)) })
		})
		return errors.Join(err, waitErr, failure)
	}
}
