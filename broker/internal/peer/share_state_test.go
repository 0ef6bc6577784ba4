package peer_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/coordinator"
)

func FuzzShareStateRequest(f *testing.F) {
	f.Add((&peer.ShareStateRequest{Commands: []coordinator.ShareCommand{{
		Operation: coordinator.ShareWrite, Key: coordinator.ShareKey{Group: "g\xff", Partition: 1},
		Progress: coordinator.ShareProgress{StartOffset: 3, Batches: []coordinator.ShareBatch{{FirstOffset: 4, LastOffset: 5, DeliveryState: 2}}},
	}}}).AppendTo(nil))
	f.Add([]byte{0x7f, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, body []byte) {
		var request, again peer.ShareStateRequest
		if request.ReadFrom(body) == nil {
			require.NoError(t, again.ReadFrom(request.AppendTo(nil)))
			require.Equal(t, request, again)
		}
	})
}
