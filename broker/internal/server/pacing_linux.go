package server

import (
	"net"
	"syscall"
)

// skipPacing spares a connection over loopback a congestion control such as BBR, which spaces
// its packets with timers. There is no network to protect, and that is a fifth of a fetch's CPU.
func skipPacing(conn *net.TCPConn) {
	peer, _ := conn.RemoteAddr().(*net.TCPAddr)
	if socket := rawSocket(conn); socket != nil && peer != nil && peer.IP.IsLoopback() {
		// Every kernel has Reno. A sandbox that refuses it leaves the default.
		_ = socket.Control(func(fd uintptr) {
			_ = syscall.SetsockoptString(int(fd), syscall.IPPROTO_TCP, syscall.TCP_CONGESTION, "reno")
		})
	}
}
