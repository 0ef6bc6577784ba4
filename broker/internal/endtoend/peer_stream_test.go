package endtoend

import (
	"fmt"
	"io"
	"net"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

var withACLs = brokertest.Settings(map[string]string{
	"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
	"super.users":           "User:node;User:ANONYMOUS",
})

// controllerOf returns the address of one of a cluster's controller listeners.
func controllerOf(t *testing.T, cluster *brokertest.Cluster) string {
	describe := &kmsg.DescribeQuorumRequest{Topics: []kmsg.DescribeQuorumRequestTopic{{
		Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}},
	}}}
	quorum := wiretest.Ask[*kmsg.DescribeQuorumResponse](t, wiretest.Dial(t, cluster.Addrs()[0]), 2, describe)
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(int(quorum.Nodes[0].Listeners[0].Port)))
}

// join returns a stream that has been greeted, and that nothing else would end.
func join(t *testing.T, address, user, password string) (net.Conn, error) {
	stream, err := dialerOf(t, nodeSettings(user, password), clusterID, 1, address).Controller(t.Context(), address)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = stream.Close() })
	welcome, err := link.Greet(t.Context(), stream, link.Hello{ToNode: link.AnyNode})
	require.Empty(t, welcome.Refusal)
	return stream, err
}

func requireEnds(t *testing.T, stream net.Conn) {
	require.NoError(t, stream.SetReadDeadline(time.Now().Add(time.Minute)))
	_, err := stream.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)
}

func TestOnlyANodeGetsThroughTheControllerListener(t *testing.T) {
	t.Parallel()
	address := controllerOf(t, brokertest.Start(t, brokertest.Settings(nodeSettings("node", "secret")), withACLs))
	_, err := join(t, address, "node", "secret")
	require.NoError(t, err)
	_, err = join(t, address, "node", "guess")
	require.ErrorIs(t, err, kerr.SaslAuthenticationFailed)
	_, err = join(t, address, "client", "other")
	require.ErrorIs(t, err, kerr.ClusterAuthorizationFailed)
	_, err = wiretest.Dial(t, address).Request(new(peer.UpgradeRequest))
	require.Error(t, err, "not without logging in")
}

func TestNodesStreamEndsWithItsRight(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.Settings(nodeSettings("node", "secret")), withACLs)
	address, admin := controllerOf(t, cluster), wiretest.Dial(t, cluster.Addrs()[0])
	rule := func(permission kmsg.ACLPermissionType) {
		request := &kmsg.CreateACLsRequest{Creations: []kmsg.CreateACLsRequestCreation{{
			ResourceType: kmsg.ACLResourceTypeCluster, ResourceName: "kafka-cluster", ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
			Principal: "User:client", Host: "*", Operation: kmsg.ACLOperationClusterAction, PermissionType: permission,
		}}}
		require.Zero(t, wiretest.Ask[*kmsg.CreateACLsResponse](t, admin, 3, request).Results[0].ErrorCode)
	}
	rule(kmsg.ACLPermissionTypeAllow)
	revoked, err := join(t, address, "client", "other")
	require.NoError(t, err)
	kept, err := join(t, address, "node", "secret")
	require.NoError(t, err)

	rule(kmsg.ACLPermissionTypeDeny)
	requireEnds(t, revoked)
	line := link.NewClient(kept)
	defer line.Close()
	_, err = link.Method[int, int]("none such").Call(t.Context(), line, 0)
	require.ErrorIs(t, err, kerr.UnsupportedVersion, "the other stream is still answered")
}

func TestNodesStreamEndsWithItsLoginAndTheClusterGoesOn(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.Brokers(3), brokertest.Settings(nodeSettings("node", "secret")),
		brokertest.Setting("listener.name.controller.connections.max.reauth.ms", "2000"))
	// The nodes' own streams are older than this one, so they have ended too.
	stream, err := join(t, controllerOf(t, cluster), "node", "secret")
	require.NoError(t, err)
	requireEnds(t, stream)

	for i, address := range cluster.Addrs() {
		request := &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeBroker,
			Configs:      []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "log.retention.ms", Value: new(fmt.Sprint(i + 1))}},
		}}}
		require.Zero(t, wiretest.Ask[*kmsg.IncrementalAlterConfigsResponse](t, wiretest.Dial(t, address), 1, request).Resources[0].ErrorCode)
	}
}
