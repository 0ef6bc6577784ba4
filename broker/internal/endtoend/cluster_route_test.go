package endtoend

import (
	"context"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
)

// route forwards connections, and can fall silent as a network does.
type route struct {
	addr string
	open *watch.Value[bool]
}

func (r *route) hold()    { r.open.Store(false) }
func (r *route) release() { r.open.Store(true) }

func newRoute(t *testing.T, to string) *route {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	r := &route{addr: listener.Addr().String(), open: watch.New(true)}
	var running sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	running.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", to)
			if err != nil {
				_ = near.Close()
				continue
			}
			running.Go(func() { r.copy(t.Context(), near, far) })
			running.Go(func() { r.copy(t.Context(), far, near) })
		}
	})
	return r
}

func (r *route) copy(ctx context.Context, from, to net.Conn) {
	defer to.Close()
	buffer := make([]byte, 4096)
	for {
		n, readErr := from.Read(buffer)
		if _, err := r.open.Await(ctx, func(open bool) bool { return open }); err != nil || readErr != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
