package active

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

func TestNodeIDIsRefusedOnlyIfItsHolderLivesOn(t *testing.T) {
	for lastHeartbeat, want := range map[time.Duration]error{time.Millisecond: nil, 2 * time.Second: kerr.DuplicateBrokerRegistration} {
		synctest.Test(t, func(t *testing.T) {
			lone := startLoneController(t)
			attach := func(client *link.Client) error {
				_, err := Attach.Call(t.Context(), client, Attachment{
					Identity: link.Identity{NodeID: 2}, Incarnation: protocol.NewUUID(), HeartbeatInterval: 2 * time.Second, Supports: metadata.SupportedVersions(),
				})
				return err
			}
			holder, successor, outcome := lone.connect(), lone.connect(), make(chan error)
			require.NoError(t, attach(holder))
			go func() { outcome <- attach(successor) }()

			<-time.After(lastHeartbeat)
			_, err := Heartbeat.Call(t.Context(), holder, 0)
			require.NoError(t, err)
			synctest.Wait()
			holder.Close()
			require.ErrorIs(t, <-outcome, want)
		})
	}
}
