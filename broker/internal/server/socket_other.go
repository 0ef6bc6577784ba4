//go:build !unix

package server

import "math"

func (r *reader) socketIdleReader() func() error { return nil }

func connectionsForFileLimit() int { return math.MaxInt32 }
