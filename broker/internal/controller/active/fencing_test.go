package active

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

func TestBrokerWhoseMetadataStandsStillIsFenced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const interval = 2 * time.Second
		lone := startLoneController(t)
		client, committed := lone.connect(), lone.options.Loader
		_, err := Attach.Call(t.Context(), client, Attachment{Identity: link.Identity{NodeID: 2}, Incarnation: protocol.NewUUID(), HeartbeatInterval: interval, Supports: metadata.SupportedVersions()})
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
