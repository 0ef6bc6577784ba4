//go:build !linux

package server

import (
	"errors"
	"net"
	"os"

	"github.com/klamm/klamm/broker/internal/budget"
)

// fileSender is always nil here, and records are copied.
type fileSender struct{}

func newFileSender(net.Conn) *fileSender { return nil }

func (*fileSender) cork(bool) {}

func (*fileSender) send([]byte, *os.File, int64, int, *budget.Stall) error {
	return errors.ErrUnsupported
}
