package server

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"syscall"

	"github.com/klamm/klamm/broker/internal/budget"
)

// fileSender passes the pages of files to a socket.
type fileSender struct {
	socket syscall.RawConn
	// corked says that the kernel holds back a last, partial packet. What follows
	// the records then shares it, where it would cost a packet and a wake-up.
	corked bool
}

// newFileSender returns nil if the connection cannot take pages from a file.
func newFileSender(conn net.Conn) *fileSender {
	if socket := rawSocket(conn); socket != nil {
		return &fileSender{socket: socket}
	}
	return nil
}

// cork ignores errors: a closed socket shows at the next write.
func (s *fileSender) cork(on bool) {
	if s == nil || s.corked == on {
		return
	}
	value := 0
	if s.corked = on; on {
		value = 1
	}
	_ = s.socket.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_CORK, value) })
}

// send writes head and then a range of a file, and leaves the socket corked. If it
// is the file that fails, the error is a [refusedFile], and all of head has gone out.
func (s *fileSender) send(head []byte, file *os.File, position int64, size int, stall *budget.Stall) error {
	s.cork(true)
	source, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var sent int
	var failure error
	send := func(to, from int) (done bool) {
		for sent < size {
			var n int
			inHead := len(head) > 0
			if inHead {
				n, failure = syscall.Write(to, head)
				head = head[max(n, 0):]
			} else {
				// The explicit position leaves alone the file's own, which readers share.
				n, failure = syscall.Sendfile(to, from, &position, size-sent)
				sent += max(n, 0)
				stall.Moved(max(n, 0))
			}
			switch {
			case errors.Is(failure, syscall.EAGAIN):
				failure = nil
				return false
			case errors.Is(failure, syscall.EINTR):
			case failure != nil && (inHead || isDisconnect(failure)):
				return true
			case n <= 0:
				failure = refusedFile{cmp.Or(failure, io.ErrUnexpectedEOF), sent}
				return true
			}
		}
		return true
	}
	var waitErr error
	err = source.Control(func(from uintptr) {
		waitErr = s.socket.Write(func(to uintptr) bool { return send(int(to), int(from)) })
	})
	return errors.Join(err, waitErr, failure)
}
