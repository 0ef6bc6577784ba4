package endtoend

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

const validateValues = "confluent.value.schema.validation"

// framed puts a schema's id before a payload.
func framed(id int, payload string) string {
	return string(binary.BigEndian.AppendUint32([]byte{0}, uint32(id))) + payload
}

func guidHeader(t testing.TB, guid string) []byte {
	header, err := hex.DecodeString("01" + strings.ReplaceAll(guid, "-", ""))
	require.NoError(t, err)
	return header
}

func TestValidationRefusesTheWholeBatchAndNamesItsRecords(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 1, 1, nil, brokertest.Registry())
	schemas := registryClient{t: t, base: r.cluster.RegistryURL()}
	own, foreign := schemas.register(topic+"-value", `"int"`), schemas.register("other-value", `"long"`)
	good := framed(own.ID, "\x02")
	r.produce(0, "anything, so far")

	r.configure(kmsg.ConfigResourceTypeTopic, topic, settings{validateValues: "true"})
	for _, version := range []int16{3, 8, 12} {
		request := r.produceRequest(-1, 0, batchOf(good, "plain text", good, framed(foreign.ID, "\x02"), framed(99, ""), ""))
		request.Version = version
		reply := r.send(request)
		r.code(kerr.InvalidRecord, reply.ErrorCode)
		if version < 8 {
			continue
		}
		var indexes []int32
		for _, record := range reply.ErrorRecords {
			indexes = append(indexes, record.RelativeOffset)
		}
		require.Equal(t, []int32{1, 3, 4, 5}, indexes)
		require.Contains(t, *reply.ErrorMessage, "record 1: the topic demands a schema for the value")
		require.Contains(t, *reply.ErrorRecords[1].ErrorMessage, "id 2, which is not registered under the subject "+topic+"-value")
	}
	require.EqualValues(t, 1, r.produce(0, good, framed(own.ID, "no int")))

	r.configure(kmsg.ConfigResourceTypeTopic, topic, settings{"klamm.schema.validation": "full"})
	reply := r.send(r.produceRequest(1, 0, batchOf(good, framed(own.ID, "no int"))))
	r.code(kerr.InvalidRecord, reply.ErrorCode)
	require.Contains(t, *reply.ErrorMessage, "record 1: the value does not decode with the schema id 1: 5 bytes follow")
	require.EqualValues(t, 3, r.produce(0, good))

	schemas.ok("DELETE /subjects/" + topic + "-value")
	r.produce(0, good)
	schemas.ok("DELETE /subjects/" + topic + "-value?permanent=true")
	r.code(kerr.InvalidRecord, r.send(r.produceRequest(1, 0, batchOf(good))).ErrorCode)
}

func TestValidationCoversEveryWayToProduce(t *testing.T) {
	t.Parallel()
	s := openSite(t)
	admin := kadm.NewClient(s.kafka())
	create := func(name string, configs map[string]*string) error {
		_, err := admin.CreateTopic(bounded(t), 1, 1, configs, name)
		return err
	}
	full := new("full")
	require.ErrorIs(t, create("a", map[string]*string{"klamm.schema.validation": full, validateValues: new("false")}), kerr.InvalidConfig)
	require.ErrorIs(t, create("a", map[string]*string{"klamm.schema.validation": full, "errors.deadletterqueue.group.enable": new("true")}), kerr.InvalidConfig)
	require.ErrorIs(t, create("a", map[string]*string{"confluent.value.subject.name.strategy": new("com.example.Mine")}), kerr.InvalidConfig)
	require.NoError(t, create("orders", map[string]*string{"klamm.schema.validation": full, "compression.type": new("uncompressed")}))
	require.Contains(t, s.expect(http.StatusBadRequest, `POST topics/orders/records {"value":"0000000001 02","encoding":"hex"}`), "not registered")
	require.NotContains(t, s.expect(http.StatusOK, "GET topics"), "_schemas")

	schema := registryClient{t: t, base: s.base + "/registry"}.register("orders-value", `"string"`)
	s.expect(http.StatusOK, `POST topics/orders/records {"value":"0000000001 0261","encoding":"hex"}`)
	payload := string(binary.AppendVarint(nil, 200_000)) + strings.Repeat("x", 200_000)
	record := func(value string, headers ...kgo.RecordHeader) *kgo.Record {
		return &kgo.Record{Topic: "orders", Key: []byte("any key"), Value: []byte(value), Headers: headers}
	}
	for _, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		client := s.kafka(kgo.ProducerBatchCompression(codec))
		require.NoError(t, client.ProduceSync(bounded(t), record(framed(schema.ID, payload)), &kgo.Record{Topic: "orders"},
			record(payload, kgo.RecordHeader{Key: "__value_schema_id", Value: guidHeader(t, schema.GUID)})).FirstErr())
		require.ErrorIs(t, client.ProduceSync(bounded(t), record(framed(schema.ID, payload+"!"))).FirstErr(), kerr.InvalidRecord)
	}

	transactional := s.kafka(kgo.TransactionalID("tx"))
	require.NoError(t, transactional.BeginTransaction())
	require.NoError(t, transactional.ProduceSync(bounded(t), record(framed(schema.ID, payload))).FirstErr())
	require.NoError(t, transactional.EndTransaction(bounded(t), kgo.TryCommit))
	require.NoError(t, transactional.BeginTransaction())
	require.ErrorIs(t, transactional.ProduceSync(bounded(t), record("poison")).FirstErr(), kerr.InvalidRecord)
	// A page that has taken too long ends early, and says where to go on.
	page := fetchJSON[recordPage](s, "GET topics/orders/records?offset=0")
	stored := page.Records
	for page.More {
		from := page.Next
		page = fetchJSON[recordPage](s, "GET topics/orders/records?cursor="+from)
		require.NotEqual(t, from, page.Next)
		stored = append(stored, page.Records...)
	}
	require.Len(t, stored, 17)
}

func TestValidationKeepsTheOrderOfPipelinedRequests(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 3, 1, settings{validateValues: "true"}, brokertest.Registry())
	id := registryClient{t: t, base: r.cluster.RegistryURL()}.register(topic+"-value", `"int"`).ID
	leader := r.state().Leader
	var stream []byte
	var requests []kmsg.Request
	for i := range 60 {
		requests = append(requests, r.produceRequest(-1, 0, batchOf(framed(id+i%3/2*i, "\x02"))))
		stream = append(stream, kmsg.NewRequestFormatter().AppendRequest(nil, requests[i], int32(i))...)
	}
	_, err := r.conn.Write(kmsg.NewRequestFormatter().AppendRequest(nil, r.produceRequest(0, 0, batchOf(framed(id, ""))), 0))
	require.NoError(t, err)
	_, err = r.conn.Write(stream)
	require.NoError(t, err)
	for i, request := range requests {
		reply := r.receiveRaw(request, i).(*kmsg.ProduceResponse).Topics[0].Partitions[0]
		if i%3 == 2 {
			r.code(kerr.InvalidRecord, reply.ErrorCode)
		} else {
			require.EqualValues(t, 1+i-i/3, reply.BaseOffset)
		}
	}

	// With acks=0, only the end of the connection can tell of a refusal.
	_, err = r.conn.Write(kmsg.NewRequestFormatter().AppendRequest(nil, r.produceRequest(0, 0, batchOf("poison")), 0))
	require.NoError(t, err)
	_, err = r.conn.Read(make([]byte, 1))
	require.ErrorContains(t, err, "EOF")
	require.EqualValues(t, 41, r.at(leader).produce(0, framed(id, "")))
}

func TestValidationAsksTheRegistryOfAnotherBroker(t *testing.T) {
	t.Parallel()
	nodes, registries := startRegistries(t)
	create := kmsg.NewPtrCreateTopicsRequest()
	create.TimeoutMillis = int32(patience.Milliseconds())
	for name, leader := range map[string]int32{"orders": 1, "_schemas": 3} {
		topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: -1, ReplicationFactor: -1,
			ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{leader}}},
			Configs:           []kmsg.CreateTopicsRequestTopicConfig{{Name: validateValues, Value: new("true")}}}
		if name == "_schemas" {
			topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: "cleanup.policy", Value: new("compact")})
		}
		create.Topics = append(create.Topics, topic)
	}
	ids := map[string][16]byte{}
	for _, topic := range ask[*kmsg.CreateTopicsResponse](t, nodes[0].addr, create).Topics {
		require.Zero(t, topic.ErrorCode)
		ids[topic.Topic] = topic.TopicID
	}
	requestFor := func(id int, timeout time.Duration, producer *protocol.Producer) *kmsg.ProduceRequest {
		batch := protocol.Builder{Producer: producer}
		batch.Add(protocol.Record{Timestamp: time.Now().UnixMilli(), Value: []byte(framed(id, ""))})
		return &kmsg.ProduceRequest{Version: 13, Acks: 1, TimeoutMillis: int32(timeout.Milliseconds()), Topics: []kmsg.ProduceRequestTopic{
			{TopicID: ids["orders"], Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch.Finish()}}},
		}}
	}
	send := func(id int, timeout time.Duration) kmsg.ProduceResponseTopicPartition {
		return ask[*kmsg.ProduceResponse](t, nodes[0].addr, requestFor(id, timeout, nil)).Topics[0].Partitions[0]
	}
	produce := func(id int, timeout time.Duration) error {
		return kerr.ErrorForCode(send(id, timeout).ErrorCode)
	}
	for i := range 10 {
		require.NoError(t, produce(registries[1+i%2].register("orders-value", avroRecord("R", fmt.Sprint("f", i))).ID, patience))
	}
	require.ErrorIs(t, produce(99, patience), kerr.InvalidRecord)

	nodes[2].kill()
	require.ErrorIs(t, produce(99, time.Second), kerr.NotEnoughReplicas)
	require.NoError(t, produce(1, time.Second))

	// A new producer's second batch must not overtake its first, which has to be sent again.
	var stream []byte
	for sequence, id := range []int{99, 1, 1} {
		stream = append(stream, kmsg.NewRequestFormatter().AppendRequest(nil, requestFor(id, time.Second, &protocol.Producer{ID: 7, BaseSequence: int32(sequence)}), 0)...)
	}
	conn := wiretest.Dial(t, nodes[0].addr)
	require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
	_, err := conn.Write(stream)
	require.NoError(t, err)
	_, err = io.ReadAll(conn)
	require.NoError(t, err)
	require.EqualValues(t, 11, send(1, time.Second).BaseOffset)
}
