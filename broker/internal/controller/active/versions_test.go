package active

import (
	"maps"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/metadata"
)

func TestNodesRangeIsKeptWhileItIsRegisteredOrAttached(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startLoneController(t)
		known := func() []int32 {
			synctest.Wait()
			return slices.Sorted(maps.Keys(c.image().NodeVersions()))
		}
		broker, joining := c.addBroker(2), c.attach(3)
		require.Equal(t, []int32{1, 2, 3}, known())
		broker.Close()
		joining.Close()
		require.Equal(t, []int32{1, 2}, known(), "a broker that is down may return")

		_, err := c.active.change(c.ctx, func(controller.Controller) []metadata.Record {
			return []metadata.Record{&metadata.RemoveBrokerRecord{ID: 2}}
		})
		require.NoError(t, err)
		require.Equal(t, []int32{1}, known())
	})
}

func TestNodeThatDoesNotSupportTheClusterVersionGetsNoSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startLoneController(t)
		before := c.image()
		for _, version := range []metadata.ClusterVersion{before.ClusterVersion() - 1, before.ClusterVersion() + 1} {
			client := c.connect()
			_, err := Attach.Call(c.ctx, client, Attachment{Identity: link.Identity{NodeID: 2}, Supports: metadata.VersionRange{Oldest: version, Newest: version}})
			require.ErrorIs(t, err, kerr.UnsupportedVersion)
			_, err = Follow.Call(c.ctx, client, 0)
			require.ErrorContains(t, err, "must attach")
		}
		require.Same(t, before, c.image())
	})
}
