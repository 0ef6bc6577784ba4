//go:build !linux

package server

import "net"

func skipPacing(*net.TCPConn) {}
