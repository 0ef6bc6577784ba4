package server

import (
	"encoding/binary"
	"io"
	"net"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestBadInputClosesTheConnectionWithOneLogLine(t *testing.T) {
	for input, reason := range map[string]string{
		"GET / HTTP/1.1\r\n\r\n":   "HTTP",
		"\x16\x03\x01\x02\x00\x01": "TLS",
		"\x7f\xff\xff\xff":         "socket.request.max.bytes",
		"\xff\xff\xff\xff":         "size -1",
		"\x00\x00\x00\x00":         "size 0",
		"\x00\x00\x01\x00\x7f\x7f": "unknown key",
		"\x00\x00\x01\x00\x00\x03": "disconnected 6 bytes into",
		"\x00\x00\x00\x0a\x00\x03\x00\x00\x00\x00\x00\x01\x00\x09": "inside its header",
	} {
		f := serveTCP(t, emptyReply)
		conn := f.dial()
		_, err := io.WriteString(conn, input)
		require.NoError(t, err)
		require.NoError(t, conn.Conn.(*net.TCPConn).CloseWrite())
		requireClosed(t, conn)
		require.Len(t, f.log.all(), 1, reason)
		require.Contains(t, f.log.all()[0], reason)
	}
}

func TestProbeOfThePortLogsNothing(t *testing.T) {
	f := serveTCP(t, emptyReply)
	conn := f.dial()
	require.NoError(t, conn.Conn.(*net.TCPConn).CloseWrite())
	requireClosed(t, conn)
	require.Empty(t, f.log.all())
}

func TestSilentConnectionsAreClosed(t *testing.T) {
	const sasl = "listeners=SASL_PLAINTEXT://127.0.0.1:0"
	for name, test := range map[string]struct {
		input    string
		settings []string
		after    time.Duration
	}{
		"idle":          {"", nil, 10 * time.Minute},
		"half sent":     {"\x00\x00\x01\x00\x00\x03", nil, stallTimeout},
		"not logged in": {"", []string{sasl, "sasl.enabled.mechanisms=SCRAM-SHA-256"}, loginTimeout},
		"not reading":   {string(frameOf(new(kmsg.MetadataRequest), 1)), []string{"connections.max.idle.ms=60000"}, time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := servePipes(t, emptyReply, test.settings...)
			if conn := f.dial(); test.input != "" {
				_, err := io.WriteString(conn, test.input)
				require.NoError(t, err)
			}
			time.Sleep(test.after - time.Second)
			require.Equal(t, 1, f.Connections(), name)
			time.Sleep(3 * time.Second)
			require.Zero(t, f.Connections(), name)
		})
	}
}

func TestLongWaitIsNotIdleness(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := servePipes(t, func(call *Call) kmsg.Response {
			pause(call, 30*time.Second)
			return emptyReply(call)
		}, "connections.max.idle.ms=1000").dial()
		for range 2 {
			_, err := conn.Request(new(kmsg.MetadataRequest))
			require.NoError(t, err)
		}
	})
}

func TestMemoryFollowsBytesReceivedAndNotTheClaim(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := servePipes(t, emptyReply)
		conn := f.dial()
		_, err := conn.Write(append(binary.BigEndian.AppendUint32(nil, 100_000_000), make([]byte, 200_000)...))
		require.NoError(t, err)
		synctest.Wait()
		require.LessOrEqual(t, f.options.Budget.Used(), int64(4*200_000))
	})
}

func TestRequestMemoryIsSharedWithoutDeadlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		f := servePipes(t, func(call *Call) kmsg.Response {
			if call.Header.Key == kmsg.Produce.Int16() {
				<-release
			}
			return emptyReply(call)
		}, "queued.max.request.bytes=1048576", "socket.request.max.bytes=1048576")
		results := make(chan error)
		for range 20 {
			conn := f.dial()
			go func() {
				_, err := conn.Request(produceOf(900_000))
				results <- err
			}()
		}
		synctest.Wait()
		used := f.options.Budget.Used()
		require.LessOrEqual(t, used, int64(2<<20), "the limit, and one request over it")
		_, err := f.dial().Request(new(kmsg.MetadataRequest))
		require.NoError(t, err, "a small request does not wait")

		close(release)
		for range 20 {
			require.NoError(t, <-results)
		}
	})
}

func TestConnectionsOverALimitAreRefusedUntilOneCloses(t *testing.T) {
	for _, key := range []string{"max.connections", "max.connections.per.ip", "listener.name.plaintext.max.connections"} {
		synctest.Test(t, func(t *testing.T) {
			f := servePipes(t, emptyReply, key+"=2")
			first, _ := f.dial(), f.dial()
			requireClosed(t, f.dial())
			require.Contains(t, f.log.all()[0], "max.connections")

			require.NoError(t, first.Close())
			synctest.Wait()
			_, err := f.dial().Request(new(kmsg.MetadataRequest))
			require.NoError(t, err)
		})
	}
}

func TestOverrideAdmitsAnAddressThatTheLimitShutsOut(t *testing.T) {
	f := serveTCP(t, emptyReply, "max.connections.per.ip=0", "max.connections.per.ip.overrides=127.0.0.1:1")
	_, err := f.dial().Request(new(kmsg.MetadataRequest))
	require.NoError(t, err)
	requireClosed(t, f.dial())
}

func TestConnectionsAreAcceptedAtTheSetRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := servePipes(t, emptyReply, "max.connection.creation.rate=10")
		start := time.Now()
		for range 31 {
			f.dial()
		}
		require.Equal(t, 2*time.Second, time.Since(start))
	})
}

func TestLocalhostIsBothLoopbacksOnOnePort(t *testing.T) {
	f := serveTCP(t, emptyReply, "listeners=PLAINTEXT://localhost:0")
	port := strconv.Itoa(f.Listeners()[0].Port)
	hosts := []string{"127.0.0.1"}
	if probe, err := net.Listen("tcp6", "[::1]:0"); err == nil {
		require.NoError(t, probe.Close())
		hosts = append(hosts, "::1")
	}
	for _, host := range hosts {
		conn, err := net.Dial("tcp", net.JoinHostPort(host, port))
		require.NoError(t, err)
		require.NoError(t, conn.Close())
	}

	_, err := Listen(Options{Settings: settingsOf(t, "listeners=PLAINTEXT://localhost:"+port)})
	require.ErrorContains(t, err, "localhost:"+port+" is already in use")
}

// FuzzFrames holds that any stream, in pieces of any size, ends with the
// connection closed, no panic, and no memory held.
func FuzzFrames(f *testing.F) {
	f.Add(append(frameOf(produceOf(2000), 1), frameOf(new(kmsg.MetadataRequest), 2)...), uint16(7))
	f.Add([]byte("GET / HTTP/1.1\r\n"), uint16(0))
	f.Add([]byte("\x00\x10\x00\x00\x00\x00"), uint16(300))
	f.Fuzz(func(t *testing.T, stream []byte, piece uint16) {
		server := servePipes(t, emptyReply)
		conn := server.dial()
		go io.Copy(io.Discard, conn) //nolint:errcheck // it ends with the connection
		for len(stream) > 0 {
			n, err := conn.Write(stream[:min(len(stream), int(piece)+1)])
			if stream = stream[n:]; err != nil {
				break
			}
		}
		server.Close()
		require.Zero(t, server.Connections())
		require.Zero(t, server.options.Budget.Used())
		for _, line := range server.log.all() {
			require.NotContains(t, line, "panic")
		}
	})
}

func FuzzHostCounts(f *testing.F) {
	f.Add("localhost:100, [::1]:0,127.0.0.1:5")
	f.Add("7,:")
	f.Fuzz(func(t *testing.T, text string) {
		hosts, err := parseHostCounts(text)
		if err != nil {
			return
		}
		var written string
		for _, h := range hosts {
			written += "[" + h.host + "]:" + strconv.Itoa(h.count) + ","
		}
		again, err := parseHostCounts(written)
		require.NoError(t, err)
		require.Equal(t, hosts, again)
	})
}
