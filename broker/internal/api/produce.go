package api

import (
	"errors"
	"math"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/registry/validation"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/protocol"
)

// Produce appends one batch to each partition that it names.
//
// Versions below 3 carry the message formats from before Kafka 0.11. They are
// advertised all the same, or old librdkafka would turn compression off.
// v7 allows zstd, v10 says who leads instead, v12 adds the partition to its
// transaction (KIP-890), and v13 names topics by id.
func init() {
	enter(row{
		key: kmsg.Produce, minVersion: 3, maxVersion: 13, advertisedFromZero: true,
		maxBytes: math.MaxInt32, overlaps: true,
		access: perResource, serve: with((*call).produce, refuseProduce),
	})
}

const (
	acksNone, acksLeader, acksAll = 0, 1, -1

	// internalTopicClient is the one client id that may write to the coordinators' topics.
	internalTopicClient = "__admin_client"

	// maxListedRecords bounds the bad records that one reply lists. A few hundred
	// compressed bytes can hold as many, for each partition of the request.
	maxListedRecords = 10_000

	// A request's batches may together decompress to inflationAllowance, and to
	// inflationRatio times the request's size on top.
	inflationAllowance = 256 << 20
	inflationRatio     = 8
)

// production is one Produce request under way.
type production struct {
	call     *call
	response kmsg.ProduceResponse
	acks     int16
	timeout  time.Duration
	// appends is shared with the requests that arrived together with this one. The
	// first of them owns it.
	appends     *appendQueue
	ownsAppends bool
	// unverified holds transactional batches that await their coordinator's word.
	unverified []unverifiedWrite
	// unsettled, unless nil, refuses the batches whose open transaction is in doubt.
	unsettled error
	// pending holds the appends that cannot be acknowledged yet.
	pending []pendingWrite
	// failure is the first error of any partition.
	failure error
	// listedRecords counts the bad records in the response.
	listedRecords int
	inflation     replica.Inflation
	validation    validation.Request
	// registryFailure is why the schema registry could not be asked, if it could not.
	registryFailure error

	// Most requests name one partition, and then need no memory beyond the production.
	oneTopic     [1]kmsg.ProduceResponseTopic
	onePartition [1]kmsg.ProduceResponseTopicPartition
	onePending   [1]pendingWrite
}

var productions = sync.Pool{New: func() any { return new(production) }}

// Release lets another request use the production.
func (p *production) Release() {
	*p = production{}
	productions.Put(p)
}

type pendingWrite struct {
	partition *replica.Partition
	written   replica.Written
	reply     *kmsg.ProduceResponseTopicPartition
}

func (c *call) produce(request *kmsg.ProduceRequest) kmsg.Response {
	if err := c.checkTransactionalBatches(request); err != nil {
		c.refused(err)
		if request.Acks == acksNone {
			c.CountErrors(failedProduce(request, err))
			c.Hangup(err)
		}
		return refuseProduce(request, err)
	}

	c.Traffic.of(c.Conn).producedBytes.Add(int64(len(c.Body)))
	p := newProduction(request)
	c.Borrow(p)
	p.call, p.timeout = c, time.Duration(request.TimeoutMillis)*time.Millisecond
	p.unsettled = c.settleOpenTransactions(request)
	p.joinAppends()
	p.inflation.Limit = inflationAllowance + inflationRatio*int64(len(c.Body))
	p.response.ThrottleMillis = c.throttle(c.allowance(auth.Produced), len(c.Body))
	for i := range request.Topics {
		asked := &request.Topics[i]
		topic, topicErr := c.permittedTopic(kmsg.ACLOperationWrite, asked.Topic, asked.TopicID, request.Version >= 13)
		for j := range asked.Partitions {
			reply, err := &p.response.Topics[i].Partitions[j], topicErr
			if err == nil {
				err = c.producePartition(p, topic, &asked.Partitions[j], reply)
			}
			if err != nil {
				p.fail(reply, err)
			}
		}
	}
	// A producer that reads no replies is held back by waiting here. A fault may wait too.
	if len(p.unverified) == 0 && p.acks != acksNone && c.Faults == nil {
		c.Postpone(p)
		return &p.response
	}
	c.CatchUp()
	p.runAppends()
	if len(p.unverified) > 0 {
		c.produceVerified(p, *request.TransactionID)
	}
	return p.acknowledge()
}

// Resume implements server.Postponed.
func (p *production) Resume() {
	p.runAppends()
	p.acknowledge()
}

func newProduction(request *kmsg.ProduceRequest) *production {
	p := productions.Get().(*production)
	p.acks, p.pending = request.Acks, p.onePending[:0]
	p.response.Default()
	p.response.Version = request.Version
	topics, partitions := p.oneTopic[:], p.onePartition[:]
	if len(request.Topics) != 1 || len(request.Topics[0].Partitions) != 1 {
		count := 0
		for i := range request.Topics {
			count += len(request.Topics[i].Partitions)
		}
		topics, partitions = make([]kmsg.ProduceResponseTopic, len(request.Topics)), make([]kmsg.ProduceResponseTopicPartition, count)
	}
	for i := range request.Topics {
		asked, topic := &request.Topics[i], &topics[i]
		topic.Topic, topic.TopicID = asked.Topic, asked.TopicID
		topic.Partitions, partitions = partitions[:len(asked.Partitions)], partitions[len(asked.Partitions):]
		for j := range topic.Partitions {
			reply := &topic.Partitions[j]
			reply.Default()
			reply.Partition, reply.BaseOffset = asked.Partitions[j].Partition, -1
		}
	}
	p.response.Topics = topics
	return p
}

func (c *call) producePartition(p *production, topic *metadata.Topic, asked *kmsg.ProduceRequestTopicPartition, reply *kmsg.ProduceResponseTopicPartition) error {
	if asked.Partition < 0 || int(asked.Partition) >= len(topic.Partitions) {
		return kerr.UnknownTopicOrPartition
	}
	batch, err := soleBatch(asked.Records)
	switch {
	case errors.Is(err, kerr.CorruptMessage):
		reply.ErrorMessage = protocol.ErrorMessage(err)
		return err
	case err != nil:
		return err
	case batch.Codec() == protocol.Zstd && p.response.Version < 7:
		return protocol.Errorf(kerr.UnsupportedCompressionType, "zstd needs Produce v7 or later")
	case p.acks != acksNone && p.acks != acksLeader && p.acks != acksAll:
		return protocol.Errorf(kerr.InvalidRequiredAcks, "acks must be 0, 1 or -1, not %d", p.acks)
	case protocol.IsInternalTopic(topic.Name) && c.Header.ClientID != internalTopicClient:
		return protocol.Errorf(kerr.InvalidTopicException, "only its coordinator writes to %s", topic.Name)
	case topic.ReadOnly():
		err = c.image.WriteRefusal(topic)
		reply.ErrorMessage = protocol.ErrorMessage(err)
		return err
	}
	partition, err := c.Replicas.Lookup(topic.ID, asked.Partition)
	if err != nil {
		return err
	}
	if partition.AboutToLead() {
		// The requests before this one are appended and answered first.
		c.CatchUp()
		p.runAppends()
		p.joinAppends()
		c.Flush()
		partition.AwaitLog(c)
	}

	write := replica.Write{Batch: batch, AcksAll: p.acks == acksAll, LeaderEpoch: replica.AnyEpoch, Inflation: &p.inflation}
	var unverified bool
	if batch.IsTransactional() && batch.ProducerID() >= 0 {
		if p.unsettled != nil && c.Reconciler.Doubts(partition, batch.ProducerID(), batch.ProducerEpoch()) {
			return p.unsettled
		}
		write.TransactionV2 = p.response.Version >= 12
		if write.Guard, unverified, err = partition.Guard(batch, write.TransactionV2); err != nil {
			return err
		}
	}
	rules, err := partition.SchemaRules()
	if rules != nil {
		err = p.validate(partition, rules, &write)
		reply.ErrorMessage = protocol.ErrorMessage(err)
	}
	switch {
	case err != nil:
		p.record(partition, replica.Written{}, err, reply)
	case unverified:
		p.unverified = append(p.unverified, unverifiedWrite{partition, write, reply})
	default:
		p.appends.add(partition, write, p, reply)
	}
	return nil
}

// record puts the outcome of an append in its reply.
func (p *production) record(partition *replica.Partition, written replica.Written, err error, reply *kmsg.ProduceResponseTopicPartition) {
	if err != nil {
		// A producer tells by the start offset whether retention is why the log has forgotten it.
		routine := errors.Is(err, kerr.NotLeaderForPartition) || errors.Is(err, kerr.MessageTooLarge) ||
			errors.Is(err, kerr.RecordListTooLarge) || errors.Is(err, kerr.CorruptMessage) || errors.Is(err, kerr.RequestTimedOut)
		if log, logErr := partition.Log(); logErr == nil && !routine {
			reply.LogStartOffset = log.Offsets().Start
		}
		p.fail(reply, err)
		return
	}
	reply.BaseOffset, reply.LogAppendTime, reply.LogStartOffset = written.BaseOffset, written.LogAppendTime, written.LogStartOffset
	if written.MustSync || p.acks == acksAll && !written.Committed {
		p.pending = append(p.pending, pendingWrite{partition, written, reply})
	}
}

func (p *production) fail(reply *kmsg.ProduceResponseTopicPartition, err error) {
	if p.failure == nil {
		p.failure = err
	}
	reply.ErrorCode = p.call.partitionCode(err)
	if bad, ok := errors.AsType[*protocol.RecordErrors](err); ok {
		reply.ErrorMessage = protocol.ErrorMessage(err)
		listed := bad.Records[:min(len(bad.Records), maxListedRecords-p.listedRecords)]
		p.listedRecords += len(listed)
		for _, record := range listed {
			reply.ErrorRecords = append(reply.ErrorRecords,
				kmsg.ProduceResponseTopicPartitionErrorRecord{RelativeOffset: record.Index, ErrorMessage: new(record.Message)})
		}
	}
}

func refuseProduce(request *kmsg.ProduceRequest, err error) kmsg.Response {
	if request.Acks == acksNone {
		return nil
	}
	return failedProduce(request, err)
}

func failedProduce(request *kmsg.ProduceRequest, err error) kmsg.Response {
	p := newProduction(request)
	for _, topic := range p.response.Topics {
		for i := range topic.Partitions {
			topic.Partitions[i].ErrorCode = protocol.ErrorCode(err)
		}
	}
	return &p.response
}
