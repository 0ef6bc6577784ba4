package endtoend

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

const (
	accept, release, reject int8 = 1, 2, 3
)

// queue is a cluster whose group "g" reads the one partition of topic "t".
type queue struct {
	t       *testing.T
	cluster *brokertest.Cluster
	client  *kgo.Client
	topicID [16]byte
}

func startQueue(t *testing.T, options ...brokertest.Option) *queue {
	q := &queue{t: t, cluster: brokertest.Start(t, append(options, brokertest.Settings(map[string]string{
		"offsets.topic.num.partitions": "1", "share.coordinator.state.topic.num.partitions": "1", "transaction.state.log.num.partitions": "1",
		"group.share.min.record.lock.duration.ms": "1000", "group.share.max.record.lock.duration.ms": "600000",
		"group.share.record.lock.duration.ms": "600000", "group.share.assignment.interval.ms": "0",
	}))...)}
	q.client = q.newClient()
	topic := kmsg.CreateTopicsRequestTopic{Topic: "t", NumPartitions: 1, ReplicationFactor: int16(len(q.cluster.Addrs()))}
	created := askQueue[*kmsg.CreateTopicsResponse](q, &kmsg.CreateTopicsRequest{TimeoutMillis: 60000, Topics: []kmsg.CreateTopicsRequestTopic{topic}}).Topics[0]
	require.Zero(t, created.ErrorCode)
	q.topicID = created.TopicID
	return q
}

func (q *queue) newClient(options ...kgo.Opt) *kgo.Client {
	return connect(q.t, q.cluster.Addrs(), append(options, kgo.DefaultProduceTopic("t"),
		kgo.MetadataMinAge(10*time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }), kgo.RequestRetries(3000))...)
}

func askQueue[Response kmsg.Response](q *queue, request kmsg.Request) Response {
	q.t.Helper()
	response, err := q.client.Request(q.t.Context(), request)
	require.NoError(q.t, err)
	return response.(Response)
}

func (q *queue) eventually(condition func() bool) {
	q.t.Helper()
	newRig(q.t, q.cluster).until("the condition holds", condition)
}

// configure returns once every broker would apply the group's setting.
func (q *queue) configure(name, value string) {
	resource := kmsg.IncrementalAlterConfigsRequestResource{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: "g",
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: name, Value: &value}},
	}
	for _, address := range q.cluster.Addrs() {
		request := &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{resource}}
		require.Zero(q.t, wiretest.Ask[*kmsg.IncrementalAlterConfigsResponse](q.t, wiretest.Dial(q.t, address), 1, request).Resources[0].ErrorCode)
	}
}

func (q *queue) produce(client *kgo.Client, count int) {
	for i := range count {
		require.NoError(q.t, client.ProduceSync(q.t.Context(), kgo.StringRecord(fmt.Sprint("v", i))).FirstErr())
	}
}

func (q *queue) startAt(offset int64) {
	response := askQueue[*kmsg.AlterShareGroupOffsetsResponse](q, &kmsg.AlterShareGroupOffsetsRequest{GroupID: "g", Topics: []kmsg.AlterShareGroupOffsetsRequestTopic{
		{Topic: "t", Partitions: []kmsg.AlterShareGroupOffsetsRequestTopicPartition{{StartOffset: offset}}},
	}})
	require.Zero(q.t, response.ErrorCode)
	require.Zero(q.t, response.Topics[0].Partitions[0].ErrorCode)
}

// standing returns the group's start offset and lag, as one broker tells them.
func (q *queue) standing(node int32) [2]int64 {
	request := &kmsg.DescribeShareGroupOffsetsRequest{Groups: []kmsg.DescribeShareGroupOffsetsRequestGroup{
		{GroupID: "g", Topics: []kmsg.DescribeShareGroupOffsetsRequestGroupTopic{{Topic: "t", Partitions: []int32{0}}}},
	}}
	conn := q.dial(node)
	defer func() { _ = conn.Close() }()
	p := wiretest.Ask[*kmsg.DescribeShareGroupOffsetsResponse](q.t, conn, 1, request).Groups[0].Topics[0].Partitions[0]
	return [2]int64{p.StartOffset, p.Lag}
}

func (q *queue) dial(node int32) *wiretest.Conn {
	return newRig(q.t, q.cluster).dial(node)
}

func (q *queue) leader(topic string) int32 {
	request := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}}
	leader := int32(-1)
	q.eventually(func() bool {
		for _, partition := range askQueue[*kmsg.MetadataResponse](q, request).Topics[0].Partitions {
			leader = partition.Leader
		}
		return leader >= 0
	})
	return leader
}

// member is one share session.
type member struct {
	*queue
	*wiretest.Conn
	id    string
	epoch int32
}

func (q *queue) member(id string) *member {
	return &member{queue: q, Conn: q.dial(q.leader("t")), id: id}
}

func (m *member) fetchRequest(wait time.Duration) *kmsg.ShareFetchRequest {
	m.epoch++
	return &kmsg.ShareFetchRequest{
		Version: 2, GroupID: new("g"), MemberID: &m.id, ShareSessionEpoch: m.epoch - 1,
		MaxWaitMillis: int32(wait.Milliseconds()), MinBytes: 1, MaxBytes: 1 << 20, MaxRecords: 100,
		Topics: []kmsg.ShareFetchRequestTopic{{TopicID: m.topicID, Partitions: []kmsg.ShareFetchRequestTopicPartition{{}}}},
	}
}

// fetch returns what it acquires, as first-last and the delivery count.
func (m *member) fetch(wait time.Duration) []string {
	m.t.Helper()
	return acquired(m.t, wiretest.Ask[*kmsg.ShareFetchResponse](m.t, m.Conn, 2, m.fetchRequest(wait)))
}

func acquired(t *testing.T, response kmsg.Response) (runs []string) {
	t.Helper()
	fetched := response.(*kmsg.ShareFetchResponse)
	require.Zero(t, fetched.ErrorCode)
	for _, topic := range fetched.Topics {
		for _, run := range topic.Partitions[0].AcquiredRecords {
			runs = append(runs, fmt.Sprintf("%d-%d x%d", run.FirstOffset, run.LastOffset, run.DeliveryCount))
		}
	}
	return runs
}

func (m *member) acknowledge(first int64, verdicts ...int8) (code int16) {
	m.t.Helper()
	m.epoch++
	batch := kmsg.ShareAcknowledgeRequestTopicPartitionAcknowledgementBatch{FirstOffset: first, LastOffset: first + int64(len(verdicts)) - 1, AcknowledgeTypes: verdicts}
	response := wiretest.Ask[*kmsg.ShareAcknowledgeResponse](m.t, m.Conn, 2, &kmsg.ShareAcknowledgeRequest{
		GroupID: new("g"), MemberID: &m.id, ShareSessionEpoch: m.epoch - 1,
		Topics: []kmsg.ShareAcknowledgeRequestTopic{{TopicID: m.topicID, Partitions: []kmsg.ShareAcknowledgeRequestTopicPartition{
			{AcknowledgementBatches: []kmsg.ShareAcknowledgeRequestTopicPartitionAcknowledgementBatch{batch}},
		}}},
	})
	require.Zero(m.t, response.ErrorCode)
	return response.Topics[0].Partitions[0].ErrorCode
}

func (q *queue) heartbeat(id string, epoch int32) *kmsg.ShareGroupHeartbeatResponse {
	response := askQueue[*kmsg.ShareGroupHeartbeatResponse](q, &kmsg.ShareGroupHeartbeatRequest{GroupID: "g", MemberID: id, MemberEpoch: epoch, SubscribedTopicNames: []string{"t"}})
	require.Zero(q.t, response.ErrorCode)
	return response
}
