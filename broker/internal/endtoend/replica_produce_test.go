package endtoend

import (
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

func TestEveryVersionOfProduceIsReadByEveryVersionOfFetch(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 1, 1, nil)
	var written []string
	for version := int16(3); version <= 13; version++ {
		written = append(written, string(rune('a'+version)))
		request := r.produceRequest(1, 0, batchOf(written[len(written)-1]))
		request.Version = version
		reply := r.send(request)
		r.code(nil, reply.ErrorCode)
		require.EqualValues(t, version-3, reply.BaseOffset)
		require.EqualValues(t, -1, reply.LogAppendTime)
	}
	for version := int16(4); version <= 18; version++ {
		request := r.fetchRequest(0)
		request.Version = version
		reply := r.ask(request).Topics[0].Partitions[0]
		require.Equal(t, written, r.values(reply), "v%d", version)
		require.EqualValues(t, len(written), reply.HighWatermark)
		require.Nil(t, reply.AbortedTransactions, "read_uncommitted is told of no aborts")
	}
}

func TestAcksZeroGetsNoReplyAndAFailureClosesTheConnection(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 1, 1, nil)
	require.NoError(t, r.conn.Send(r.produceRequest(0, 0, batchOf("quiet"))))
	require.Equal(t, []string{"quiet"}, r.values(r.fetch(0)))

	require.NoError(t, r.conn.Send(r.produceRequest(0, 9, batchOf("lost"))))
	_, err := r.conn.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)
}

func TestBadProduceIsRefusedAndStoresNothing(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 1, 1, settings{"max.message.bytes": "500"})
	good := batchOf("value")
	flipped := slices.Clone(good)
	flipped[len(flipped)-2]++
	with := func(change func(*kmsg.ProduceRequest)) *kmsg.ProduceRequest {
		request := r.produceRequest(-1, 0, good)
		change(request)
		return request
	}
	records := func(records []byte) *kmsg.ProduceRequest { return r.produceRequest(-1, 0, records) }
	for name, c := range map[string]struct {
		request *kmsg.ProduceRequest
		code    *kerr.Error
	}{
		"no records":         {records(nil), kerr.InvalidRecord},
		"cut batch":          {records(good[:len(good)-1]), kerr.InvalidRecord},
		"two batches":        {records(slices.Concat(good, good)), kerr.InvalidRecord},
		"negative length":    {records(slices.Concat(good[:8], []byte{0xff}, good[9:])), kerr.CorruptMessage},
		"not a batch":        {records([]byte(strings.Repeat("junk", 30))), kerr.CorruptMessage},
		"wrong CRC":          {records(flipped), kerr.CorruptMessage},
		"too large":          {records(batchOf(strings.Repeat("x", 500))), kerr.MessageTooLarge},
		"unknown partition":  {r.produceRequest(-1, 1, good), kerr.UnknownTopicOrPartition},
		"negative partition": {r.produceRequest(-1, -1, good), kerr.UnknownTopicOrPartition},
		"bad acks":           {r.produceRequest(2, 0, good), kerr.InvalidRequiredAcks},
		"unknown id":         {with(func(p *kmsg.ProduceRequest) { p.Topics[0].TopicID = protocol.NewUUID() }), kerr.UnknownTopicID},
		"unknown name":       {with(func(p *kmsg.ProduceRequest) { p.Version, p.Topics[0].Topic = 12, "other" }), kerr.UnknownTopicOrPartition},
		"zstd too early": {with(func(p *kmsg.ProduceRequest) {
			p.Version, p.Topics[0].Partitions[0].Records = 6, build(protocol.Builder{Codec: protocol.Zstd}, "value")
		}), kerr.UnsupportedCompressionType},
		"transactional without an id": {records(build(protocol.Builder{Producer: &protocol.Producer{Transactional: true}}, "value")), kerr.TransactionalIDAuthorizationFailed},
	} {
		reply := r.send(c.request)
		require.Equal(t, c.code, kerr.TypedErrorForCode(reply.ErrorCode), name)
		require.EqualValues(t, -1, reply.BaseOffset, name)
	}
	require.Zero(t, r.fetch(0).HighWatermark)
}

func TestTopicSettingsApplyAsSoonAsTheyChange(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 1, 1, nil)
	r.produce(0, "no key")

	r.configure(kmsg.ConfigResourceTypeTopic, topic, settings{"cleanup.policy": "compact"})
	reply := r.send(r.produceRequest(1, 0, batchOf("no key", "nor here")))
	r.code(kerr.InvalidRecord, reply.ErrorCode)
	require.Len(t, reply.ErrorRecords, 2)
	require.NotNil(t, reply.ErrorMessage)

	r.configure(kmsg.ConfigResourceTypeTopic, topic, settings{"cleanup.policy": "delete", "compression.type": "lz4", "flush.messages": "1"})
	offset := r.produce(0, "squeezed")
	require.Equal(t, protocol.LZ4, protocol.Batch(r.fetch(offset).RecordBatches).Codec())

	r.configure(kmsg.ConfigResourceTypeBroker, "", settings{"message.max.bytes": "10"})
	r.code(kerr.MessageTooLarge, r.send(r.produceRequest(1, 0, batchOf("small"))).ErrorCode)
}

func TestRetriedBatchGetsItsFirstAnswerEvenAfterAKill(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 1, 1, settings{"message.timestamp.type": "LogAppendTime"})
	producer := wiretest.Ask[*kmsg.InitProducerIDResponse](t, r.conn, 5, kmsg.NewPtrInitProducerIDRequest())
	r.code(nil, producer.ErrorCode)
	send := func(epoch int16, sequence int32) kmsg.ProduceResponseTopicPartition {
		return r.send(r.produceRequest(-1, 0, build(protocol.Builder{Producer: &protocol.Producer{ID: producer.ProducerID, Epoch: epoch, BaseSequence: sequence}}, "a", "b")))
	}
	before := time.Now().UnixMilli()
	first := send(1, 0)
	require.GreaterOrEqual(t, first.LogAppendTime, before)
	require.EqualValues(t, 2, send(1, 2).BaseOffset)

	require.NoError(t, r.nodes.Kill(1))
	require.NoError(t, r.nodes.Restart(t.Context(), 1))
	r = r.at(1)
	require.Equal(t, first, send(1, 0))
	r.code(kerr.OutOfOrderSequenceNumber, send(1, math.MaxInt32-5).ErrorCode)
	r.code(kerr.InvalidProducerEpoch, send(0, 4).ErrorCode)

	request := &kmsg.DescribeProducersRequest{Topics: []kmsg.DescribeProducersRequestTopic{{Topic: topic, Partitions: []int32{0, 1}}}}
	described := wiretest.Ask[*kmsg.DescribeProducersResponse](t, r.conn, 0, request).Topics[0].Partitions
	require.Len(t, described[0].ActiveProducers, 1)
	require.Equal(t, producer.ProducerID, described[0].ActiveProducers[0].ProducerID)
	require.EqualValues(t, 3, described[0].ActiveProducers[0].LastSequence)
	r.code(kerr.UnknownTopicOrPartition, described[1].ErrorCode)
}

func TestRecreatedTopicStartsEmpty(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 1, 1, nil)
	r.produce(0, "old")
	r.deleteTopic()
	r.code(kerr.UnknownTopicID, r.fetch(0).ErrorCode)

	create := &kmsg.CreateTopicsRequest{TimeoutMillis: forever, Topics: []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: 1, ReplicationFactor: 1}}}
	r.topicID = wiretest.Ask[*kmsg.CreateTopicsResponse](t, r.conn, 7, create).Topics[0].TopicID
	require.Zero(t, r.produce(0, "new"))
	require.Equal(t, []string{"new"}, r.values(r.fetch(0)))
}

func TestReplyListsOnlySoManyBadRecordsHoweverManyPartitionsHaveThem(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 1, 3, settings{"cleanup.policy": "compact"})
	keyless := build(protocol.Builder{Codec: protocol.Zstd}, make([]string, 6000)...)
	request := r.produceRequest(1, 0, keyless)
	request.Topics[0].Partitions = []kmsg.ProduceRequestTopicPartition{
		{Partition: 0, Records: keyless}, {Partition: 1, Records: keyless}, {Partition: 2, Records: keyless},
	}
	var listed []int
	for _, reply := range wiretest.Ask[*kmsg.ProduceResponse](r, r.conn, request.Version, request).Topics[0].Partitions {
		r.code(kerr.InvalidRecord, reply.ErrorCode)
		listed = append(listed, len(reply.ErrorRecords))
	}
	require.Equal(t, []int{6000, 4000, 0}, listed)
}

func TestOneRequestDecompressesOnlySoMuchAndTheRestCanBeSentAgain(t *testing.T) {
	t.Parallel()
	r := startReplicaRig(t, 1, 1, nil)
	squeezed := build(protocol.Builder{Codec: protocol.Zstd}, strings.Repeat("x", 31<<20))
	request := r.produceRequest(1, 0, squeezed)
	asked := &request.Topics[0].Partitions
	*asked = append(slices.Repeat(*asked, 11), kmsg.ProduceRequestTopicPartition{Records: batchOf("plain")})

	replies := wiretest.Ask[*kmsg.ProduceResponse](t, r.conn, request.Version, request).Topics[0].Partitions
	r.code(nil, replies[8].ErrorCode)
	r.code(kerr.RequestTimedOut, replies[9].ErrorCode)
	r.code(kerr.RequestTimedOut, replies[10].ErrorCode)
	require.EqualValues(t, 9, replies[11].BaseOffset, "an uncompressed batch costs nothing")
	require.EqualValues(t, 10, r.send(r.produceRequest(1, 0, squeezed)).BaseOffset)
}
