//go:build !unix

package server

import "net"

func (r *reader) socketIdleReader() func() error { return nil }

func socketSender(net.Conn) func([]byte) (int, error) { return nil }
