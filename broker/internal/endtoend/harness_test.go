package endtoend

import (
	"context"
	"flag"
	"math"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"go.uber.org/goleak"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testhook"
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

const (
	// topic is the name that tests give to their only topic.
	topic = "t"
	// forever is a wait that only a wake-up can end before the test fails.
	forever = math.MaxInt32

	pollInterval = 2 * time.Millisecond
)

// bounded returns a context that ends with the test, or when patience has run out.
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

// connect returns a client that lasts as long as the test.
func connect(t testing.TB, addrs []string, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(addrs...)}, options...)...)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

// rig is a test with its cluster, whose nodes it knows by id.
type rig struct {
	*testing.T
	cluster *brokertest.Cluster
	nodes   testhook.Set
}

func newRig(t *testing.T, cluster *brokertest.Cluster) rig {
	return rig{t, cluster, testhook.Of(cluster)}
}

func (r rig) dial(id int32) *wiretest.Conn {
	return wiretest.Dial(r, r.cluster.Addrs()[slices.Index(r.nodes.IDs(), id)])
}

// until is like eventually, but checks on the test's own goroutine, so that holds may fail the test.
func (r rig) until(what string, holds func() bool) {
	r.Helper()
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for deadline := time.Now().Add(patience); !holds(); <-ticker.C {
		require.True(r, time.Now().Before(deadline), "still waiting until %s", what)
	}
}

func (r rig) code(expected *kerr.Error, actual int16) {
	r.Helper()
	require.Equal(r, expected, kerr.TypedErrorForCode(actual))
}
