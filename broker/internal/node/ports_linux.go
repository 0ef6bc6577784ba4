package node

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// reservePort returns a free port, and a socket that keeps it from being given
// to anybody who asks for port 0. If that fails it returns 0 and nil.
//
// A stopped node comes back on its ports. Linux hands out free ports at random,
// so meanwhile they could go to another broker, such as a parallel test's. It
// passes over a port to which a socket is bound. This socket never listens, so
// clients are still refused, and SO_REUSEADDR lets the node's listener bind too.
func reservePort() (int, *os.File) {
	if port, socket := bindAnyPort(unix.AF_INET6, new(unix.SockaddrInet6)); socket != nil {
		return port, socket
	}
	return bindAnyPort(unix.AF_INET, new(unix.SockaddrInet4))
}

func bindAnyPort(family int, wildcard unix.Sockaddr) (int, *os.File) {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, nil
	}
	socket := os.NewFile(uintptr(fd), "reserved port")
	if family == unix.AF_INET6 {
		err = unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0)
	}
	if errors.Join(err, unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1), unix.Bind(fd, wildcard)) == nil {
		switch bound, _ := unix.Getsockname(fd); bound := bound.(type) {
		case *unix.SockaddrInet6:
			return bound.Port, socket
		case *unix.SockaddrInet4:
			return bound.Port, socket
		}
	}
	_ = socket.Close()
	return 0, nil
}
