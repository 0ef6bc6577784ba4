package endtoend

import (
	"context"
	"flag"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"go.uber.org/goleak"

	"github.com/klamm/klamm/internal/testkit/parallel"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

var seed = flag.Uint64("seed", 1, "decides what the random tests do")

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		runLoneBroker()
		return
	}
	parallel.MostlyWaiting()
	goleak.VerifyTestMain(m)
}

// patience turns a hang into a failure. Nothing should come near it.
const patience = time.Minute

// never is a timeout that outlasts patience, for a test that must pass without it.
const never = "600000"

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// eventually waits for something that only repeated asking can show.
func eventually(t *testing.T, check func(t *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, patience, 10*time.Millisecond)
}

// logBook is a log that a test can search.
type logBook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logBook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logBook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// ask sends one request, at its highest version, on a connection of its own.
func ask[Response kmsg.Response](t require.TestingT, addr string, request kmsg.Request) Response {
	conn, err := net.DialTimeout("tcp", addr, patience)
	require.NoError(t, err)
	defer conn.Close()
	request.SetVersion(request.MaxVersion())
	response, err := wiretest.New(conn).Request(request)
	require.NoError(t, err)
	return response.(Response)
}

type settings = map[string]string

func batchOf(values ...string) protocol.Batch { return build(protocol.Builder{}, values...) }

func build(builder protocol.Builder, values ...string) protocol.Batch {
	for _, value := range values {
		builder.Add(protocol.Record{Timestamp: time.Now().UnixMilli(), Value: []byte(value)})
	}
	return builder.Finish()
}
