package peer

import (
	"encoding/binary"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// dialerTo returns a dialer with pooled connections to a broker 2, which calls wait before each answer.
func dialerTo(t *testing.T, wait func(kmsg.Key)) *Dialer {
	settings, _, err := config.Load(config.Sources{})
	require.NoError(t, err)
	change, err := metadata.Empty().Apply(1, []metadata.Record{&metadata.BrokerRecord{Broker: metadata.Broker{ID: 2, Epoch: 1}}})
	require.NoError(t, err)
	d, err := NewDialer(Options{Settings: settings, Image: func() *metadata.Image { return change.New }})
	require.NoError(t, err)
	t.Cleanup(d.Close)
	for range 5 {
		ours, theirs := net.Pipe()
		d.keepIdle(2, &Conn{transport: ours, stream: ours, formatter: kmsg.NewRequestFormatter(), brokerEpoch: change.New.Broker(2).Epoch})
		go func() {
			for size := int32(0); binary.Read(theirs, binary.BigEndian, &size) == nil; {
				frame := make([]byte, size)
				_, _ = io.ReadFull(theirs, frame)
				key := kmsg.Key(binary.BigEndian.Uint16(frame))
				wait(key)
				_, _ = theirs.Write(framed(frame[4:8], key.Response().AppendTo(nil)))
			}
		}()
	}
	return d
}

func TestASilentBrokerIsWaitedForOnceAndHeardAgainAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		thawed := make(chan struct{})
		d := dialerTo(t, func(kmsg.Key) { <-thawed })
		for _, wait := range []time.Duration{2250 * time.Millisecond, pingInterval, pingInterval} {
			began := time.Now()
			_, err := d.RequestUnlessSilent(t.Context(), 2, kmsg.NewPtrHeartbeatRequest())
			require.ErrorIs(t, err, ErrSilent)
			require.Equal(t, wait, time.Since(began))
		}
		close(thawed)
		_, err := d.RequestUnlessSilent(t.Context(), 2, kmsg.NewPtrHeartbeatRequest())
		require.NoError(t, err)
	})
}

func TestABusyBrokerIsNotSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := dialerTo(t, func(key kmsg.Key) {
			if key == kmsg.Heartbeat {
				time.Sleep(time.Minute)
			}
		})
		_, err := d.RequestUnlessSilent(t.Context(), 2, kmsg.NewPtrHeartbeatRequest())
		require.NoError(t, err)
	})
}
