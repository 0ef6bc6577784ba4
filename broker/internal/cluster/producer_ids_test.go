package cluster_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/metadata"
)

func TestBlockOfProducerIDsOutlivesTheClientThatGaveUpOnIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var network link.Memory
		serveInMemory(t, &network, 1, func(metadata.Change) {})
		slow := serveInMemory(t, &network, 2, func(change metadata.Change) {
			if change.New.NextProducerID() != change.Old.NextProducerID() {
				<-time.After(3 * time.Second)
			}
		})
		impatiently := func() (int64, error) {
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
			defer cancel()
			return slow.ProducerIDs.Next(ctx)
		}

		_, err := impatiently()
		require.ErrorIs(t, err, context.DeadlineExceeded)
		id, err := impatiently()
		require.NoError(t, err)
		require.Less(t, id, int64(1000), "it is from the first block")
	})
}
