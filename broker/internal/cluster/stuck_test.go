package cluster_test

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/cluster"
	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/datadir"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// serveInMemory runs a bare node of the cluster whose only voter is node 1.
func serveInMemory(t *testing.T, network *link.Memory, id int32, apply func(metadata.Change)) *cluster.Node {
	overrides := map[string]string{
		"node.id": strconv.Itoa(int(id)), "process.roles": "broker", "listeners": "PLAINTEXT://:9092",
		"controller.listener.names": "CONTROLLER", "controller.quorum.voters": "1@first:9093",
	}
	if id == 1 {
		overrides["process.roles"], overrides["listeners"] = "broker,controller", "PLAINTEXT://:9092,CONTROLLER://:9093"
	}
	settings, _, err := config.Load(config.Sources{Overrides: overrides})
	require.NoError(t, err)
	dirs, err := datadir.Open(datadir.Options{Dirs: []string{t.TempDir()}, NodeID: id, NoSync: true})
	require.NoError(t, err)
	node, err := cluster.Open(cluster.Options{
		Settings: settings, Voters: map[int32]string{1: "1"}, Dial: network.Dial, Dirs: dirs, NoSync: true, Logger: zerolog.Nop(),
	})
	require.NoError(t, err)
	stop := network.Listen(overrides["node.id"], node.ServeConn)
	t.Cleanup(func() {
		require.NoError(t, node.Close())
		stop()
		require.NoError(t, dirs.Close())
	})
	require.NoError(t, node.Join(t.Context()))
	require.NoError(t, node.Serve(t.Context(), apply))
	return node
}

func TestBrokerThatHangsOnAChangeIsFencedUntilItCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var network link.Memory
		recovered := make(chan struct{})
		first := serveInMemory(t, &network, 1, func(change metadata.Change) {
			if change.New.Broker(2) != nil {
				select {
				case <-recovered:
				case <-t.Context().Done():
				}
			}
		})
		second := serveInMemory(t, &network, 2, func(metadata.Change) {})
		fencedAfter := func(wait time.Duration) bool {
			<-time.After(wait)
			return second.Publisher.Image().Broker(1).Fenced
		}

		require.False(t, fencedAfter(30*time.Second), "it may only be slow")
		require.True(t, fencedAfter(30*time.Second))
		close(recovered)
		require.False(t, fencedAfter(time.Second))
		require.NoError(t, first.Err())
	})
}

func TestOneBrokerStaysInServiceWhenAllHangOnAChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var network link.Memory
		hang := func(change metadata.Change) {
			if change.New.TopicCount() > 0 {
				<-t.Context().Done()
			}
		}
		first := serveInMemory(t, &network, 1, hang)
		serveInMemory(t, &network, 2, hang)
		serveInMemory(t, &network, 3, hang)

		create := kmsg.NewPtrCreateTopicsRequest()
		create.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: "slow", NumPartitions: 1, ReplicationFactor: 3}}
		_, err := first.Forwarder.Ask(t.Context(), create)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		<-time.After(time.Minute)

		inService := 0
		for _, broker := range first.Publisher.Committed().Brokers() {
			if !broker.Fenced {
				inService++
			}
		}
		require.Equal(t, 1, inService)
	})
}
