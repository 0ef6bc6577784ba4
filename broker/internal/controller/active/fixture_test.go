package active

import (
	"context"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/cluster/quorum"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// loneController is the only voter of its cluster, with default settings.
type loneController struct {
	*Controller
	t     *testing.T
	ctx   context.Context
	tasks sync.WaitGroup
	// active is its one term.
	active *term
}

func startLoneController(t *testing.T) *loneController {
	settings, _, err := config.Load(config.Sources{})
	require.NoError(t, err)
	committed := loader.New()
	q, err := quorum.Open(quorum.Options{
		NodeID: 1, Dir: t.TempDir(), NoSync: true, Timeout: time.Second, Loader: committed,
		Fail: func(err error) { t.Error(err) }, Logger: zerolog.Nop(),
	})
	require.NoError(t, err)
	require.NoError(t, q.Found("first"))
	c := New(Options{NodeID: 1, Settings: settings, Quorum: q, Loader: committed, ClusterID: func() string { return "" }, Logger: zerolog.Nop()})

	ctx, stop := context.WithCancel(t.Context())
	lone := &loneController{Controller: c, t: t, ctx: ctx}
	lone.tasks.Go(func() { c.Run(ctx) })
	t.Cleanup(func() {
		stop()
		lone.tasks.Wait()
		require.NoError(t, q.Close())
	})
	lone.active, err = c.term.Await(ctx, func(t *term) bool { return t != nil })
	require.NoError(t, err)
	return lone
}

func (c *loneController) image() *metadata.Image { return c.options.Loader.Image() }

func (c *loneController) connect() *link.Client {
	near, far := net.Pipe()
	client := link.NewClient(near)
	c.tasks.Go(func() { c.Serve(c.ctx, far) })
	c.t.Cleanup(client.Close)
	return client
}

// attach opens a session for a new process.
func (c *loneController) attach(nodeID int32) *link.Client {
	client := c.connect()
	_, err := Attach.Call(c.ctx, client, Attachment{Identity: link.Identity{NodeID: nodeID}, Incarnation: protocol.NewUUID(), Supports: metadata.SupportedVersions()})
	require.NoError(c.t, err)
	return client
}

// addBroker puts a broker in service.
func (c *loneController) addBroker(nodeID int32) *link.Client {
	client := c.attach(nodeID)
	registered, err := Register.Call(c.ctx, client, Registration{})
	require.NoError(c.t, err)
	_, err = Unfence.Call(c.ctx, client, registered.Epoch)
	require.NoError(c.t, err)
	return client
}

func ask(ctx context.Context, client *link.Client, request kmsg.Request) (kmsg.Response, error) {
	request.SetVersion(request.MaxVersion())
	answer, err := Ask.Call(ctx, client, Question{Key: request.Key(), Version: request.GetVersion(), Body: request.AppendTo(nil)})
	if err != nil {
		return nil, err
	}
	response := request.ResponseKind()
	return response, response.ReadFrom(answer.Body)
}
