package server

import (
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/budget"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func fileOfNoise(t *testing.T, size int) (*os.File, []byte) {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	path := filepath.Join(t.TempDir(), "segment")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	file, err := os.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return file, data
}

func TestLargePayloadsGoBySendfileAndSmallOnesByCopy(t *testing.T) {
	file, data := fileOfNoise(t, 8<<20)
	for _, version := range []int16{4, 11, 12, 18} {
		large := &filePayload{file: file, position: 1000, data: data[1000:]}
		small := &filePayload{file: file, position: 7, data: data[7:207]}
		noFile := &filePayload{data: data[:1<<20]}
		unused := &filePayload{data: data[:5]}
		f := serveTCP(t, func(call *Call) kmsg.Response {
			call.Attach(unused)
			response := fetchOf(call, large, noFile, small)
			slices.Reverse(response.Topics[0].Partitions)
			return response
		})
		partitions := wiretest.Ask[*kmsg.FetchResponse](t, f.dial(), version, new(kmsg.FetchRequest)).Topics[0].Partitions
		f.Close()

		for i, payload := range []*filePayload{small, noFile, large} {
			require.True(t, slices.Equal(payload.data, partitions[i].RecordBatches), "v%d partition %d", version, i)
			require.EqualValues(t, 1, payload.released.Load())
		}
		require.EqualValues(t, 1, unused.released.Load())
		require.EqualValues(t, 1, small.copied.Load())
		require.Equal(t, runtime.GOOS == "linux", large.copied.Load() == 0, "the bytes arrived without being copied")
	}
}

func TestRecordsThatSendfileRefusesAreCopied(t *testing.T) {
	file, data := fileOfNoise(t, 1<<20)
	directory, err := os.Open(t.TempDir())
	require.NoError(t, err)
	defer directory.Close()
	payloads := []*filePayload{
		{file: directory, data: data},                         // EINVAL, at once
		{file: file, data: slices.Concat(data, data[:12345])}, // after all that the file holds
		{file: file, data: data},
	}
	conn := serveTCP(t, func(call *Call) kmsg.Response { return fetchOf(call, payloads...) }).dial()
	for range 2 {
		partitions := wiretest.Ask[*kmsg.FetchResponse](t, conn, 12, new(kmsg.FetchRequest)).Topics[0].Partitions
		for i, payload := range payloads {
			require.True(t, slices.Equal(payload.data, partitions[i].RecordBatches), "partition %d", i)
		}
	}
}

type failingConn struct {
	net.Conn
	err error
}

func (c failingConn) Write([]byte) (int, error)      { return 0, &net.OpError{Op: "write", Err: c.err} }
func (failingConn) SetWriteDeadline(time.Time) error { return nil }

func TestFailureToDeliverDeservesALogLineUnlessTheClientHasLeft(t *testing.T) {
	for cause, logged := range map[error]bool{syscall.ENOBUFS: true, syscall.ETIMEDOUT: true, syscall.EPIPE: false, net.ErrClosed: false} {
		var reason error
		w := writer{conn: failingConn{err: cause}, chunkBytes: flushBytes, stall: new(budget.Stall), onError: func(err error) { reason = err }}
		w.send = w.conn.Write
		w.writeToken([]byte("reply"))
		w.flush()
		require.ErrorIs(t, reason, cause)
		require.Equal(t, logged, errors.As(reason, new(badInput)), cause)
	}
}

func TestReplyIsCutShortIfItsRecordsAreTruncatedOnTheWay(t *testing.T) {
	file, data := fileOfNoise(t, 32<<20) // more than the sockets can hold
	// Up to v11, the records are the last bytes of the reply.
	for _, version := range []int16{11, 12} {
		payload := &filePayload{file: file, data: data}
		conn := serveTCP(t, func(call *Call) kmsg.Response { return fetchOf(call, payload) }).dial()
		require.NoError(t, conn.Send(&kmsg.FetchRequest{Version: version}))
		var size uint32
		require.NoError(t, binary.Read(conn, binary.BigEndian, &size))

		payload.truncated.Store(true)
		_, err := io.CopyN(io.Discard, conn, int64(size))
		require.ErrorIs(t, err, io.EOF, "v%d", version)
	}
}

func TestConsumerPartWayThroughAReplyHoldsLittleMemory(t *testing.T) {
	file, data := fileOfNoise(t, 32<<20)
	for _, payload := range []*filePayload{{file: file, data: data}, {data: data}} {
		f := serveTCP(t, func(call *Call) kmsg.Response {
			for range 4 { // as earlier, larger replies leave them
				giveOutput(new(make([]byte, 0, maxPooledOutput)))
			}
			return fetchOf(call, payload)
		})
		conn := f.dial()
		require.NoError(t, conn.Send(&kmsg.FetchRequest{Version: 12}))
		_, err := io.CopyN(io.Discard, conn, 1<<20)
		require.NoError(t, err)
		require.LessOrEqual(t, f.options.Budget.Used(), int64(streamBytes))
	}
}

func TestClientThatStopsReadingStallsOnlyItself(t *testing.T) {
	file, data := fileOfNoise(t, 4<<20)
	payload := &filePayload{file: file, data: data}
	attached := make(chan struct{}, 100)
	f := serveTCP(t, func(call *Call) kmsg.Response {
		if call.Header.Key != kmsg.Fetch.Int16() {
			return emptyReply(call)
		}
		attached <- struct{}{}
		return fetchOf(call, payload)
	})
	deaf := f.dial()
	for range 100 {
		require.NoError(t, deaf.Send(&kmsg.FetchRequest{Version: 12}))
	}
	<-attached
	wiretest.Ask[*kmsg.MetadataResponse](t, f.dial(), 0, new(kmsg.MetadataRequest))

	f.Close()
	require.Less(t, len(attached), 50, "no more is fetched than the socket takes")
	require.EqualValues(t, len(attached)+1, payload.released.Load())
}
