//go:build !unix

package server

func (r *reader) socketIdleReader() func() error { return nil }
