package api

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/broker/internal/server"
)

func TestEveryPrivateAPIIsARowThatOnlyNodesMayUse(t *testing.T) {
	public := slices.Collect(publicRows)
	for key := kmsg.Key(peer.FirstKey); key < peer.FirstKey+peer.KeyCount; key++ {
		r := table[place(key)]
		require.NotNil(t, r, "API %d", key)
		assert.Equal(t, key.Int16(), newRequest(r).Key(), r.name())
		// The command line's request checks its rights itself, as TestMirrorRightsAndSecrets shows.
		assert.Equal(t, key == peer.MirrorsKey, r.fromClients, r.name())
		assert.Equal(t, !r.fromClients, slices.Contains(r.access.cluster, kmsg.ACLOperationClusterAction), r.name())
		assert.LessOrEqual(t, r.maxBytes, maxPlainRequestBytes, r.name())
		assert.False(t, slices.Contains(public, r) || Serves(key), "clients are told of %s", r.name())
	}
}

func TestKeyOutsideTheTableHasNoRow(t *testing.T) {
	conn := &server.Conn{Listener: new(config.Listener)}
	for _, key := range []int16{-1, kmsg.MaxKey + 1, peer.FirstKey - 1, peer.FirstKey + peer.KeyCount} {
		assert.Nil(t, rowFor(conn, key), "API %d", key)
	}
}
