package endtoend

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

// replicaRig is a cluster with one topic, and a way to talk to its brokers.
type replicaRig struct {
	rig
	topicID protocol.UUID
	// conn leads to the broker that was last chosen, at first partition 0's leader.
	conn *wiretest.Conn
}

func startReplicaRig(t *testing.T, brokers int, partitions int32, topicSettings settings, options ...brokertest.Option) *replicaRig {
	t.Helper()
	options = append(options, brokertest.Brokers(brokers),
		brokertest.Topics(broker.Topic{Name: topic, Partitions: partitions, Replicas: int16(brokers), Settings: topicSettings}))
	r := &replicaRig{rig: newRig(t, brokertest.Start(t, options...))}
	r.conn = r.dial(r.nodes.IDs()[0])
	r.topicID = r.describe().TopicID
	r.conn = r.dial(r.state().Leader)
	return r
}

// at returns the rig with a new connection to a broker.
func (r *replicaRig) at(id int32) *replicaRig {
	other := *r
	other.conn = r.dial(id)
	return &other
}

func (r *replicaRig) describe() kmsg.MetadataResponseTopic {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: new(topic)}}
	return wiretest.Ask[*kmsg.MetadataResponse](r, r.conn, 12, request).Topics[0]
}

func (r *replicaRig) state() kmsg.MetadataResponseTopicPartition { return r.describe().Partitions[0] }

func (r *replicaRig) followers() []int32 {
	state := r.state()
	return slices.DeleteFunc(state.Replicas, func(id int32) bool { return id == state.Leader })
}

func (r *replicaRig) awaitISR(size int) {
	r.Helper()
	r.until("the ISR has the expected size", func() bool { return len(r.state().ISR) == size })
}

func (r *replicaRig) configure(kind kmsg.ConfigResourceType, name string, values settings) {
	r.Helper()
	resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kind, ResourceName: name}
	for key, value := range values {
		resource.Configs = append(resource.Configs, kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: key, Value: &value})
	}
	request := &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{resource}}
	r.code(nil, wiretest.Ask[*kmsg.IncrementalAlterConfigsResponse](r, r.conn, 1, request).Resources[0].ErrorCode)
}

func (r *replicaRig) produceRequest(acks int16, partition int32, records []byte) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Version: 13, Acks: acks, TimeoutMillis: forever, Topics: []kmsg.ProduceRequestTopic{{
		Topic: topic, TopicID: r.topicID, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition, Records: records}},
	}}}
}

func (r *replicaRig) send(request *kmsg.ProduceRequest) kmsg.ProduceResponseTopicPartition {
	r.Helper()
	return wiretest.Ask[*kmsg.ProduceResponse](r, r.conn, request.Version, request).Topics[0].Partitions[0]
}

// produce writes one batch with acks=all, and returns its offset.
func (r *replicaRig) produce(partition int32, values ...string) int64 {
	r.Helper()
	reply := r.send(r.produceRequest(-1, partition, batchOf(values...)))
	r.code(nil, reply.ErrorCode)
	return reply.BaseOffset
}

// fetchRequest asks, without a session or a wait, for partitions 0, 1, ... from the offsets.
func (r *replicaRig) fetchRequest(offsets ...int64) *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.MinBytes = 18, 1
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic, TopicID: r.topicID}}
	for index, offset := range offsets {
		asked := kmsg.NewFetchRequestTopicPartition()
		asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = int32(index), offset, 1<<20
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, asked)
	}
	return request
}

func (r *replicaRig) ask(request *kmsg.FetchRequest) *kmsg.FetchResponse {
	r.Helper()
	return wiretest.Ask[*kmsg.FetchResponse](r, r.conn, request.Version, request)
}

func (r *replicaRig) fetch(offset int64) kmsg.FetchResponseTopicPartition {
	r.Helper()
	return r.ask(r.fetchRequest(offset)).Topics[0].Partitions[0]
}

func (r *replicaRig) values(reply kmsg.FetchResponseTopicPartition) (values []string) {
	r.Helper()
	r.code(nil, reply.ErrorCode)
	for rest := reply.RecordBatches; len(rest) > 0; {
		batch, after, err := protocol.NextBatch(rest)
		require.NoError(r, err)
		records := batch.Records()
		for record := records.Next(); record != nil; record = records.Next() {
			values = append(values, string(record.Value))
		}
		require.NoError(r, records.Close())
		rest = after
	}
	return values
}

func listRequest(timestamp int64) *kmsg.ListOffsetsRequest {
	request, asked := kmsg.NewPtrListOffsetsRequest(), kmsg.NewListOffsetsRequestTopicPartition()
	asked.Timestamp = timestamp
	request.Version, request.Topics = 11, []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{asked}}}
	return request
}

func (r *replicaRig) list(request *kmsg.ListOffsetsRequest) kmsg.ListOffsetsResponseTopicPartition {
	r.Helper()
	return wiretest.Ask[*kmsg.ListOffsetsResponse](r, r.conn, request.Version, request).Topics[0].Partitions[0]
}

func (r *replicaRig) deleteRecords(offset int64) kmsg.DeleteRecordsResponseTopicPartition {
	r.Helper()
	request := &kmsg.DeleteRecordsRequest{TimeoutMillis: forever, Topics: []kmsg.DeleteRecordsRequestTopic{{
		Topic: topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: offset}},
	}}}
	return wiretest.Ask[*kmsg.DeleteRecordsResponse](r, r.conn, 2, request).Topics[0].Partitions[0]
}

func (r *replicaRig) deleteTopic() {
	r.Helper()
	request := &kmsg.DeleteTopicsRequest{TimeoutMillis: forever, TopicNames: []string{topic}}
	r.code(nil, wiretest.Ask[*kmsg.DeleteTopicsResponse](r, r.conn, 4, request).Topics[0].ErrorCode)
}
