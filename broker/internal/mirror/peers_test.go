package mirror

import (
	"context"
	"net"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/peer"
)

func TestSilentBrokerIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		settings, _, err := config.Load(config.Sources{})
		require.NoError(t, err)
		silent := metadata.Broker{ID: 2, Endpoints: []metadata.Endpoint{{Listener: "PLAINTEXT", Host: "127.0.0.1", Port: 1}}}
		change, err := metadata.Empty().Apply(1, []metadata.Record{&metadata.BrokerRecord{Broker: silent}})
		require.NoError(t, err)
		peers, err := peer.NewDialer(peer.Options{
			Settings: settings, Image: func() *metadata.Image { return change.New },
			Dial: func(ctx context.Context, _ string) (net.Conn, error) {
				<-ctx.Done()
				return nil, ctx.Err()
			},
		})
		require.NoError(t, err)
		defer peers.Close()
		s := New(Options{NodeID: 1, Peers: peers})
		defer s.Close()
		_, err = s.askBroker(t.Context(), 2, question{})
		require.ErrorIs(t, err, peer.ErrSilent)
	})
}
