//go:build !linux

package server

import "net"

func newFileSender(net.Conn) fileSender { return nil }
