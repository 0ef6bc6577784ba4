package cluster

import (
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

// startCluster returns three processes with default settings, and the topic.
func startCluster(t *testing.T) *rig.Cluster {
	cluster := rig.StartKlamm(t, rig.Options{Nodes: 3})
	_, err := admin(t, cluster).CreateTopic(t.Context(), partitions, 3, map[string]*string{"min.insync.replicas": new("2")}, topic)
	require.NoError(t, err)
	awaitInSync(t, cluster)
	return cluster
}

func admin(t *testing.T, cluster *rig.Cluster) *kadm.Client {
	return kadm.NewClient(newClient(t, cluster))
}

func ask[Response kmsg.Response](t require.TestingT, node *rig.Node, request kmsg.Request) Response {
	conn, err := net.DialTimeout("tcp", node.Addr, rig.Patience)
	require.NoError(t, err)
	defer conn.Close()
	request.SetVersion(request.MaxVersion())
	response, err := wiretest.New(conn).Request(request)
	require.NoError(t, err)
	return response.(Response)
}

func partitionsOn(t require.TestingT, node *rig.Node) []kmsg.MetadataResponseTopicPartition {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: new(topic)}}
	found := ask[*kmsg.MetadataResponse](t, node, request).Topics[0].Partitions
	require.Len(t, found, partitions)
	return found
}

func quorumOn(t *testing.T, node *rig.Node) kmsg.DescribeQuorumResponseTopicPartition {
	request := kmsg.NewPtrDescribeQuorumRequest()
	request.Topics = []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}}}}
	response := ask[*kmsg.DescribeQuorumResponse](t, node, request)
	require.Zero(t, response.ErrorCode)
	return response.Topics[0].Partitions[0]
}

func activeController(t *testing.T, cluster *rig.Cluster) *rig.Node {
	return cluster.Nodes[quorumOn(t, cluster.Nodes[0]).LeaderID-1]
}

func awaitInSync(t *testing.T, cluster *rig.Cluster) {
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		for _, node := range cluster.Nodes {
			for _, partition := range partitionsOn(t, node) {
				require.Len(t, partition.ISR, len(cluster.Nodes))
			}
		}
	}, rig.Patience, 20*time.Millisecond)
}

// rejoin starts a node and gives it back its partitions, so that it has some to lose again.
func rejoin(t *testing.T, cluster *rig.Cluster, node *rig.Node) {
	node.Start()
	awaitInSync(t, cluster)
	request := kmsg.NewPtrElectLeadersRequest()
	require.Zero(t, ask[*kmsg.ElectLeadersResponse](t, node, request).ErrorCode)
}

// requireIdenticalReplicas compares the bytes of every replica's segments.
func requireIdenticalReplicas(t *testing.T, cluster *rig.Cluster) {
	awaitInSync(t, cluster)
	for partition := range partitions {
		digests := map[string][]int32{}
		for _, node := range cluster.Nodes {
			segments, err := filepath.Glob(filepath.Join(node.Dir, fmt.Sprint(topic, "-", partition), "*.log"))
			require.NoError(t, err)
			require.NotEmpty(t, segments)
			digest := sha256.New()
			for _, segment := range segments {
				batches, err := os.ReadFile(segment)
				require.NoError(t, err)
				digest.Write(batches)
			}
			sum := fmt.Sprintf("%x", digest.Sum(nil))
			digests[sum] = append(digests[sum], node.ID)
		}
		require.Len(t, digests, 1, "the replicas of partition %d differ", partition)
	}
}
