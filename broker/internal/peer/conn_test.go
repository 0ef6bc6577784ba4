package peer

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

// recording is a peer that says the same whatever it is asked.
type recording struct {
	net.Conn
	said io.Reader
}

func (r recording) Read(p []byte) (int, error) { return r.said.Read(p) }
func (recording) Write(p []byte) (int, error)  { return len(p), nil }
func (recording) RemoteAddr() net.Addr         { return &net.TCPAddr{} }

func TestConnectionLogsInAgainBeforeItsLoginExpires(t *testing.T) {
	var said []byte
	handshake := &kmsg.SASLHandshakeResponse{Version: 1}
	admitted := &kmsg.SASLAuthenticateResponse{Version: 2, SessionLifetimeMillis: time.Hour.Milliseconds()}
	for i, reply := range []kmsg.Response{handshake, admitted, new(kmsg.HeartbeatResponse), handshake, admitted, new(kmsg.HeartbeatResponse)} {
		header := binary.BigEndian.AppendUint32(nil, uint32(i+1))
		if reply.IsFlexible() {
			header = append(header, 0)
		}
		said = append(said, framed(header, reply.AppendTo(nil))...)
	}
	replies := bytes.NewReader(said)
	c := &Conn{stream: recording{said: replies}, formatter: kmsg.NewRequestFormatter(), mechanism: plain.Auth{User: "node", Pass: "secret"}.AsMechanism()}
	require.NoError(t, c.logIn(t.Context()))
	for range 2 {
		_, err := c.Request(t.Context(), kmsg.NewPtrHeartbeatRequest())
		require.NoError(t, err)
		require.WithinDuration(t, time.Now().Add(48*time.Minute), c.logInAgain, 5*time.Minute)
		c.logInAgain = time.Now().Add(-time.Second)
	}
	require.Zero(t, replies.Len(), "only the second request needed a new login")
}

func framed(parts ...[]byte) []byte {
	body := bytes.Join(parts, nil)
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}

func FuzzReply(f *testing.F) {
	first := []byte{0, 0, 0, 1}
	f.Add(framed(first, (&kmsg.HeartbeatResponse{ErrorCode: 27}).AppendTo(nil)), false)
	f.Add(framed(first, []byte{1, 7, 1, 9}, (&kmsg.HeartbeatResponse{Version: 4}).AppendTo(nil)), true)
	f.Add(framed(first, []byte{0xff, 0xff, 0xff, 0xff, 0x0f}), true)
	f.Add([]byte("HTTP/1.1 400 Bad Request\r\n"), true)
	f.Add([]byte{0xff, 0xff, 0xff, 0xff}, false)
	f.Fuzz(func(t *testing.T, said []byte, flexible bool) {
		request := kmsg.NewPtrHeartbeatRequest()
		if flexible {
			request.Version = 4
		}
		c := &Conn{stream: recording{said: bytes.NewReader(said)}, formatter: kmsg.NewRequestFormatter()}
		_, err := c.roundTrip(request)
		require.LessOrEqual(t, cap(c.in), 128<<10+4*len(said), "memory follows the bytes received")
		if err == nil {
			require.LessOrEqual(t, int(binary.BigEndian.Uint32(said)), len(said)-4, "the whole frame came")
			require.Equal(t, first, said[4:8], "it answers this request")
		}
	})
}
