package peer

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
)

func TestOneClosedConnectionEmptiesItsBrokersPool(t *testing.T) {
	settings, _, err := config.Load(config.Sources{})
	require.NoError(t, err)
	change, err := metadata.Empty().Apply(1, []metadata.Record{&metadata.BrokerRecord{Broker: metadata.Broker{ID: 2, Epoch: 1}}})
	require.NoError(t, err)
	image := change.New
	d, err := NewDialer(Options{Settings: settings, Image: func() *metadata.Image { return image }})
	require.NoError(t, err)
	for range 3 {
		ours, theirs := net.Pipe()
		require.NoError(t, theirs.Close())
		d.keepIdle(2, &Conn{transport: ours, stream: ours, formatter: kmsg.NewRequestFormatter(), brokerEpoch: image.Broker(2).Epoch, idleSince: time.Now()})
	}
	_, err = d.Request(t.Context(), 2, kmsg.NewPtrHeartbeatRequest())
	require.Error(t, err)
	require.Empty(t, d.idle[2])
}
