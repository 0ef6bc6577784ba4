package endtoend

import (
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testhook"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func metadataAtVersion(t *testing.T, conn *wiretest.Conn, version int16, create bool, names ...string) *kmsg.MetadataResponse {
	request := &kmsg.MetadataRequest{AllowAutoTopicCreation: create}
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	return wiretest.Ask[*kmsg.MetadataResponse](t, conn, version, request)
}

func TestReplyThatCreatesATopicHasItsLeadersAtEveryVersion(t *testing.T) {
	t.Parallel()
	address := brokertest.Start(t, brokertest.Setting("num.partitions", "3")).Addrs()[0]
	conn := wiretest.Dial(t, address)
	for version := range int16(14) {
		response := metadataAtVersion(t, conn, version, true, fmt.Sprint("v", version))
		require.Equal(t, address, net.JoinHostPort(response.Brokers[0].Host, fmt.Sprint(response.Brokers[0].Port)))
		require.Equal(t, version >= 1, response.ControllerID == 1)
		require.Empty(t, errorsInReply(response))
		require.Equal(t, version >= 10, response.Topics[0].TopicID != [16]byte{})
		require.Len(t, response.Topics[0].Partitions, 3)
		for _, partition := range response.Topics[0].Partitions {
			require.EqualValues(t, 1, partition.Leader)
			require.Equal(t, version >= 7, partition.LeaderEpoch == 0)
		}
	}
}

func TestTopicIsCreatedOnlyIfBothSidesAllowIt(t *testing.T) {
	t.Parallel()
	conn := wiretest.Dial(t, brokertest.Start(t).Addrs()[0])
	require.Equal(t, kerr.UnknownTopicOrPartition.Code, metadataAtVersion(t, conn, 12, false, "t").Topics[0].ErrorCode)
	require.Equal(t, kerr.InvalidTopicException.Code, metadataAtVersion(t, conn, 12, true, "a/b").Topics[0].ErrorCode)
	require.Empty(t, metadataAtVersion(t, conn, 12, true).Topics)

	conn = wiretest.Dial(t, brokertest.Start(t, brokertest.Setting("auto.create.topics.enable", "false")).Addrs()[0])
	require.Equal(t, kerr.UnknownTopicOrPartition.Code, metadataAtVersion(t, conn, 1, true, "t").Topics[0].ErrorCode)
}

func TestEmptyListMeansEveryTopicOnlyInTheFirstVersion(t *testing.T) {
	t.Parallel()
	conn := wiretest.Dial(t, brokertest.Start(t, brokertest.Topic("t", 1)).Addrs()[0])
	none := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}
	require.Len(t, wiretest.Ask[*kmsg.MetadataResponse](t, conn, 0, none).Topics, 1)
	require.Empty(t, wiretest.Ask[*kmsg.MetadataResponse](t, conn, 1, none).Topics)
}

func TestTopicsAreFoundByIDFromVersion12(t *testing.T) {
	t.Parallel()
	conn := wiretest.Dial(t, brokertest.Start(t, brokertest.Topic("t", 1)).Addrs()[0])
	request := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{TopicID: metadataAtVersion(t, conn, 12, false).Topics[0].TopicID}, {TopicID: [16]byte{1}}}}
	topics := wiretest.Ask[*kmsg.MetadataResponse](t, conn, 12, request).Topics
	require.Equal(t, new("t"), topics[0].Topic)
	require.Equal(t, kerr.UnknownTopicID.Code, topics[1].ErrorCode)
	require.Equal(t, []int16{kerr.InvalidRequest.Code}, errorsInReply(wiretest.Ask[kmsg.Response](t, conn, 11, request)))
}

func TestStoppedBrokerShowsAsOfflineAndFenced(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.Brokers(3), brokertest.Topics(
		broker.Topic{Name: "copied", Partitions: 1, Replicas: 3}, broker.Topic{Name: "lone", Partitions: 3, Replicas: 1}))
	conn := wiretest.Dial(t, cluster.Addrs()[0])
	require.NoError(t, testhook.Of(cluster).Stop(3))
	require.Eventually(t, func() bool { return len(metadataAtVersion(t, conn, 12, false).Brokers) == 2 }, time.Minute, 5*time.Millisecond)

	copied := metadataAtVersion(t, conn, 12, false, "copied").Topics[0].Partitions[0]
	require.Equal(t, []int32{3}, copied.OfflineReplicas)
	require.ElementsMatch(t, []int32{1, 2}, copied.ISR)
	require.Equal(t, []int16{kerr.LeaderNotAvailable.Code}, errorsInReply(metadataAtVersion(t, conn, 12, false, "lone")))
	require.Equal(t, []int16{kerr.ReplicaNotAvailable.Code}, errorsInReply(metadataAtVersion(t, conn, 0, false, "copied")))

	described := wiretest.Ask[*kmsg.DescribeClusterResponse](t, conn, 2, &kmsg.DescribeClusterRequest{EndpointType: 1, IncludeFencedBrokers: true})
	require.True(t, described.Brokers[2].IsFenced)
	request := kmsg.NewPtrDescribeTopicPartitionsRequest()
	request.Topics = []kmsg.DescribeTopicPartitionsRequestTopic{{Topic: "lone"}}
	var eligible, lastKnown []int32
	for _, partition := range wiretest.Ask[*kmsg.DescribeTopicPartitionsResponse](t, conn, 0, request).Topics[0].Partitions {
		eligible, lastKnown = append(eligible, partition.EligibleLeaderReplicas...), append(lastKnown, partition.LastKnownELR...)
	}
	require.Equal(t, [][]int32{{3}, {3}}, [][]int32{eligible, lastKnown})
}

func TestPagesCoverEveryPartitionOnce(t *testing.T) {
	t.Parallel()
	conn := wiretest.Dial(t, brokertest.Start(t, brokertest.Topic("b", 3), brokertest.Topic("a", 2), brokertest.Topic("c", 1)).Addrs()[0])
	for limit := range int32(8) {
		var seen []string
		for request := (&kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: limit}); ; {
			page, before := wiretest.Ask[*kmsg.DescribeTopicPartitionsResponse](t, conn, 0, request), len(seen)
			for _, topic := range page.Topics {
				for _, partition := range topic.Partitions {
					seen = append(seen, fmt.Sprint(*topic.Topic, partition.Partition))
				}
			}
			if page.NextCursor == nil {
				break
			}
			require.EqualValues(t, max(limit, 1), len(seen)-before)
			request.Cursor = (*kmsg.DescribeTopicPartitionsRequestCursor)(page.NextCursor)
		}
		require.Equal(t, []string{"a0", "a1", "b0", "b1", "b2", "c0"}, seen)
	}
}
