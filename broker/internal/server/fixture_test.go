package server

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/budget"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

// handlerFunc lets Produce overlap, and nothing else.
type handlerFunc func(*Call) kmsg.Response

func (f handlerFunc) Handle(call *Call) kmsg.Response { return f(call) }

func (handlerFunc) Expect(_ *Conn, key int16, _ int) (bool, error) {
	if key < 0 || key > kmsg.MaxKey {
		return false, errors.New("unknown key")
	}
	return key == kmsg.Produce.Int16(), nil
}

func emptyReply(call *Call) kmsg.Response { return kmsg.ResponseForKey(call.Header.Key) }

func produceOf(size int) kmsg.Request {
	partitions := []kmsg.ProduceRequestTopicPartition{{Records: bytes.Repeat([]byte("0123456789"), size/10)}}
	return &kmsg.ProduceRequest{Topics: []kmsg.ProduceRequestTopic{{Partitions: partitions}}}
}

func frameOf(request kmsg.Request, id int32) []byte {
	return kmsg.NewRequestFormatter().AppendRequest(nil, request, id)
}

// readReplyID reads one reply and returns its correlation id.
func readReplyID(t *testing.T, conn net.Conn) int32 {
	t.Helper()
	var head [8]byte
	_, err := io.ReadFull(conn, head[:])
	require.NoError(t, err)
	_, err = io.CopyN(io.Discard, conn, int64(binary.BigEndian.Uint32(head[:]))-4)
	require.NoError(t, err)
	return int32(binary.BigEndian.Uint32(head[4:]))
}

func requireClosed(t *testing.T, conn net.Conn) {
	t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(time.Hour))
	n, err := conn.Read(make([]byte, 1))
	require.Zero(t, n)
	require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
}

type logLines struct {
	mutex sync.Mutex
	lines []string
}

func (l *logLines) Write(line []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.lines = append(l.lines, string(line))
	return len(line), nil
}

func (l *logLines) all() []string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.lines
}

func settingsOf(t testing.TB, pairs ...string) func() *config.Settings {
	overrides := map[string]string{"listeners": "PLAINTEXT://127.0.0.1:0"}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		overrides[key] = value
	}
	settings, _, err := config.Load(config.Sources{Overrides: overrides})
	require.NoError(t, err)
	return func() *config.Settings { return settings }
}

type fixture struct {
	*Server
	t     *testing.T
	log   *logLines
	pipes *pipeListener
}

func serveTCP(t *testing.T, handler handlerFunc, pairs ...string) *fixture {
	return serve(t, nil, handler, pairs)
}

// servePipes serves in memory, for tests on synctest's clock.
func servePipes(t *testing.T, handler handlerFunc, pairs ...string) *fixture {
	return serve(t, &pipeListener{accepted: make(chan net.Conn), closed: make(chan struct{})}, handler, pairs)
}

func serve(t *testing.T, pipes *pipeListener, handler handlerFunc, pairs []string) *fixture {
	f := &fixture{t: t, log: new(logLines), pipes: pipes}
	options := Options{Settings: settingsOf(t, pairs...), Logger: zerolog.New(f.log).Level(zerolog.InfoLevel)}
	limits := budget.Limits{RequestBytes: 256 << 20, ConnectionBytes: 1 << 30, Sockets: 10_000}
	if bytes := setting.QueuedMaxRequestBytes.Get(options.Settings()); bytes > 0 {
		limits.RequestBytes = bytes
	}
	options.Budget = budget.New(limits)
	if pipes != nil {
		options.Listen = func(string) (net.Listener, error) { return pipes, nil }
	}
	var err error
	f.Server, err = Listen(options)
	require.NoError(t, err)
	t.Cleanup(f.Close)
	f.ServeClients(handler)
	return f
}

func (f *fixture) dial() *wiretest.Conn {
	if f.pipes == nil {
		return wiretest.Dial(f.t, net.JoinHostPort("127.0.0.1", strconv.Itoa(f.Listeners()[0].Port)))
	}
	client, served := net.Pipe()
	f.t.Cleanup(func() { _ = client.Close() })
	f.pipes.accepted <- countingConn{served, &f.pipes.writes}
	return wiretest.New(client)
}

type pipeListener struct {
	accepted chan net.Conn
	closed   chan struct{}
	once     sync.Once
	writes   atomic.Int32
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error   { l.once.Do(func() { close(l.closed) }); return nil }
func (l *pipeListener) Addr() net.Addr { return &net.TCPAddr{Port: 9092} }

type countingConn struct {
	net.Conn
	writes *atomic.Int32
}

func (c countingConn) Write(p []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(p)
}

// filePayload counts how it is used.
type filePayload struct {
	file             *os.File
	position         int64
	data             []byte
	copied, released atomic.Int32
	truncated        atomic.Bool
}

func (p *filePayload) Len() int { return len(p.data) }
func (p *filePayload) Release() { p.released.Add(1) }

func (p *filePayload) File() (*os.File, int64) {
	if p.truncated.Load() {
		return nil, 0
	}
	return p.file, p.position
}

func (p *filePayload) Resident() int { return 0 }

func (p *filePayload) ReadPart(part []byte, offset int) error {
	if p.truncated.Load() {
		return errors.New("truncated")
	}
	p.copied.Add(1)
	copy(part, p.data[offset:])
	return nil
}

// fetchOf answers with one partition for each payload.
func fetchOf(call *Call, payloads ...*filePayload) *kmsg.FetchResponse {
	topic := kmsg.NewFetchResponseTopic()
	for i, payload := range payloads {
		partition := kmsg.NewFetchResponseTopicPartition()
		partition.Partition, partition.RecordBatches = int32(i), call.Attach(payload)
		topic.Partitions = append(topic.Partitions, partition)
	}
	return &kmsg.FetchResponse{Version: call.Header.Version, Topics: []kmsg.FetchResponseTopic{topic}}
}
