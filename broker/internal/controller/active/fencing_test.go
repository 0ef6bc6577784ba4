package active

import (
	"context"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/cluster/quorum"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/protocol"
)

// connectToLoneController starts a controller with default settings.
func connectToLoneController(t *testing.T) (*link.Client, *loader.Loader) {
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
	near, far := net.Pipe()
	client := link.NewClient(near)
	var tasks sync.WaitGroup
	tasks.Go(func() { c.Run(ctx) })
	tasks.Go(func() { c.Serve(ctx, far) })
	t.Cleanup(func() {
		stop()
		client.Close()
		tasks.Wait()
		require.NoError(t, q.Close())
	})
	return client, committed
}

func TestBrokerWhoseMetadataStandsStillIsFenced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const interval = 2 * time.Second
		client, committed := connectToLoneController(t)
		_, err := Attach.Call(t.Context(), client, Attachment{Identity: link.Identity{NodeID: 2}, Incarnation: protocol.NewUUID(), HeartbeatInterval: interval})
		require.NoError(t, err)
		registered, err := Register.Call(t.Context(), client, Registration{})
		require.NoError(t, err)
		unfence := func() uint64 {
			outcome, err := Unfence.Call(t.Context(), client, registered.Epoch)
			require.NoError(t, err)
			return outcome.Index
		}
		fencedAfter := func(heartbeats int, index uint64) bool {
			for range heartbeats {
				<-time.After(interval)
				_, err := Heartbeat.Call(t.Context(), client, index)
				require.NoError(t, err)
			}
			synctest.Wait()
			return committed.Image().Broker(2).Fenced
		}

		latest := unfence()
		require.False(t, fencedAfter(4, latest-2))
		require.False(t, fencedAfter(4, latest-1), "it is behind, but advances")
		require.False(t, fencedAfter(20, latest), "there is nothing to take in")
		require.True(t, fencedAfter(6, latest-1))

		unfence()
		require.False(t, fencedAfter(0, 0), "it has caught up, and its next heartbeat will say so")
	})
}
