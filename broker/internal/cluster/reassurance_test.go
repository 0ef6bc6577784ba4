package cluster

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
)

func TestReassuranceCountsOnceActedOnAndForOneSession(t *testing.T) {
	settings, _, err := config.Load(config.Sources{Overrides: map[string]string{"broker.session.timeout.ms": "3600000"}})
	require.NoError(t, err)
	n := &Node{options: Options{Settings: settings}, reassurances: watch.New([2]reassurance{}), published: watch.New(metadata.Empty())}
	actedOn := n.Image().Index()
	require.False(t, n.InTouch())

	n.reassure(reassurance{time.Now().Add(-time.Hour), actedOn})
	require.False(t, n.InTouch(), "it is a session old")
	n.reassure(reassurance{time.Now(), actedOn + 1})
	require.False(t, n.InTouch(), "the broker has yet to act on the metadata")
	n.reassure(reassurance{time.Now(), actedOn})
	require.True(t, n.InTouch())
	n.reassure(reassurance{time.Now(), actedOn + 1})
	require.True(t, n.InTouch(), "the one before stands")
}
