package link

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

const (
	double Method[int, int] = "double"
	stall  Method[int, int] = "stall"
)

// testHandlers tell stalled of each call to stall, which ends only with its connection.
func testHandlers(stalled chan<- struct{}) Handlers {
	handlers := Handlers{}
	double.Handle(handlers, func(_ context.Context, n int) (int, error) {
		if n < 0 {
			return 0, protocol.Errorf(kerr.InvalidRequest, "%d is negative", n)
		}
		return 2 * n, nil
	})
	stall.Handle(handlers, func(ctx context.Context, _ int) (int, error) {
		select {
		case stalled <- struct{}{}:
		case <-ctx.Done():
		}
		<-ctx.Done()
		return 0, ctx.Err()
	})
	return handlers
}

func connect(t *testing.T, stalled chan<- struct{}) (client *Client, far net.Conn) {
	near, far := net.Pipe()
	var serving sync.WaitGroup
	serving.Go(func() { Serve(context.Background(), far, testHandlers(stalled)) })
	client = NewClient(near)
	t.Cleanup(func() {
		client.Close()
		serving.Wait()
	})
	return client, far
}

func TestCallsPassOneThatWaits(t *testing.T) {
	stalled := make(chan struct{})
	client, far := connect(t, stalled)
	ended := make(chan error)
	go func() {
		_, err := stall.Call(t.Context(), client, 0)
		ended <- err
	}()
	<-stalled

	var calls sync.WaitGroup
	for n := range 50 {
		calls.Go(func() {
			result, err := double.Call(t.Context(), client, n)
			assert.NoError(t, err)
			assert.Equal(t, 2*n, result)
		})
	}
	calls.Wait()
	require.NoError(t, far.Close())
	assert.ErrorIs(t, <-ended, ErrBroken)
	<-client.Done()
}

func TestErrorKeepsItsCode(t *testing.T) {
	client, _ := connect(t, nil)
	_, err := double.Call(t.Context(), client, -1)
	assert.ErrorIs(t, err, kerr.InvalidRequest)
	assert.EqualError(t, err, "-1 is negative")

	_, err = Method[int, int]("from a later release").Call(t.Context(), client, 1)
	assert.ErrorIs(t, err, kerr.UnsupportedVersion)
}

func TestClosedAddressRefuses(t *testing.T) {
	var memory Memory
	memory.Listen("here", func(conn net.Conn) { _ = conn.Close() })()
	_, err := memory.Dial(t.Context(), "here")
	assert.True(t, Refused(err))
}

func FuzzConnection(f *testing.F) {
	var valid bytes.Buffer
	require.NoError(f, writeFrame(&valid, Hello{Versions: Versions{Supports: metadata.SupportedVersions()}}))
	greeted := valid.Len()
	require.NoError(f, writeFrame(&valid, message{ID: 1, Method: string(double), Body: []byte("2")}))
	require.NoError(f, writeFrame(&valid, message{ID: 2, Method: string(double), Body: []byte(`"two"`)}))
	require.NoError(f, writeFrame(&valid, message{ID: 2, Method: string(stall), Body: []byte("0")}))
	f.Add(valid.Bytes())
	f.Add(valid.Bytes()[:greeted+9])
	f.Add(append(valid.Bytes()[:greeted:greeted], 0x1f, 0xff, 0xff, 0xff))
	f.Add([]byte("GET / HTTP/1.1\r\n\r\n"))

	f.Fuzz(func(t *testing.T, input []byte) {
		near, far := net.Pipe()
		var peer sync.WaitGroup
		peer.Go(func() { _, _ = io.Copy(io.Discard, near) })
		peer.Go(func() {
			_, _ = near.Write(input)
			_ = near.Close()
		})
		if hello, err := Answer(far, func(Hello) Welcome { return Welcome{} }); err == nil {
			assert.GreaterOrEqual(t, hello.Supports.Newest, metadata.OldestVersion)
			Serve(t.Context(), far, testHandlers(nil))
		}
		_ = far.Close()
		peer.Wait()
	})
}
