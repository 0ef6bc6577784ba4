package api

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/broker/internal/server"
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
		large: true, overlaps: true, spare: new(sync.Pool),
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
	response kmsg.ProduceResponse
	acks     int16
	// unverified holds transactional batches that await their coordinator's word.
	unverified []unverifiedWrite
	// pending holds the appends that cannot be acknowledged yet.
	pending []pendingWrite
	// failure is the first error of any partition.
	failure error
	// listedRecords counts the bad records in the response.
	listedRecords int
	// inflated counts the bytes decompressed so far. No batch is begun beyond maxInflated.
	inflated, maxInflated int64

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
			c.Hangup(err)
		}
		return refuseProduce(request, err)
	}

	c.Traffic.ProducedBytes.Add(int64(len(c.Body)))
	p := newProduction(request)
	c.Borrow(p)
	p.maxInflated = inflationAllowance + inflationRatio*int64(len(c.Body))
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
				p.fail(c, reply, err)
			}
		}
	}
	if len(p.unverified) > 0 {
		c.produceVerified(p, *request.TransactionID)
	}
	return c.acknowledge(p, time.Duration(request.TimeoutMillis)*time.Millisecond)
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
	}
	partition, err := c.Replicas.Lookup(topic.ID, asked.Partition)
	if err != nil {
		return err
	}

	write := replica.Write{Batch: batch, AcksAll: p.acks == acksAll, LeaderEpoch: replica.AnyEpoch}
	if batch.IsTransactional() && batch.ProducerID() >= 0 {
		write.TransactionV2 = p.response.Version >= 12
		var needed bool
		if write.Guard, needed, err = partition.Guard(batch, write.TransactionV2); err != nil {
			return err
		}
		if needed {
			p.unverified = append(p.unverified, unverifiedWrite{partition, write, reply})
			return nil
		}
	}
	return p.append(partition, write, reply)
}

func (p *production) append(partition *replica.Partition, write replica.Write, reply *kmsg.ProduceResponseTopicPartition) error {
	if p.inflated > p.maxInflated && write.Batch.Codec() != protocol.Uncompressed {
		// Every producer retries on this code, and each attempt gets further.
		return protocol.Errorf(kerr.RequestTimedOut, "the request's batches decompress to more than %d bytes; the rest must come in another", p.maxInflated)
	}
	write.Inflated = &p.inflated
	written, err := partition.Append(write)
	if err != nil {
		// A producer tells by the start offset whether retention is why the log has forgotten it.
		routine := errors.Is(err, kerr.NotLeaderForPartition) || errors.Is(err, kerr.MessageTooLarge) ||
			errors.Is(err, kerr.RecordListTooLarge) || errors.Is(err, kerr.CorruptMessage)
		if log, logErr := partition.Log(); logErr == nil && !routine {
			reply.LogStartOffset = log.Offsets().Start
		}
		return err
	}
	reply.BaseOffset, reply.LogAppendTime, reply.LogStartOffset = written.BaseOffset, written.LogAppendTime, written.LogStartOffset
	if written.MustSync || p.acks == acksAll && !written.Committed {
		p.pending = append(p.pending, pendingWrite{partition, written, reply})
	}
	return nil
}

func (p *production) fail(c *call, reply *kmsg.ProduceResponseTopicPartition, err error) {
	if p.failure == nil {
		p.failure = err
	}
	reply.ErrorCode = c.partitionCode(err)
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

// acknowledge returns the response, and holds it back only if an append must
// still reach the disk or the followers.
func (c *call) acknowledge(p *production, timeout time.Duration) kmsg.Response {
	if p.acks == acksNone {
		p.await(c)
		if p.failure != nil {
			// Nothing else will make a producer that reads no replies refresh its metadata.
			c.Hangup(fmt.Errorf("a write with acks=0 failed: %w", p.failure))
		}
		return nil
	}
	if len(p.pending) == 0 {
		if p.failure != nil {
			p.hintLeaders(c)
		}
		return &p.response
	}
	handler, conn, deadline := c.Handler, c.Conn, time.Now().Add(timeout)
	c.Defer(func(ctx context.Context) {
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		if p.await(ctx); p.failure != nil {
			p.hintLeaders(&call{Call: &server.Call{Context: ctx, Conn: conn}, Handler: handler, image: handler.Replicas.Image()})
		}
	})
	return &p.response
}

func (p *production) await(ctx context.Context) {
	for _, write := range p.pending {
		var err error
		if p.acks == acksAll {
			err = write.partition.AwaitCommit(ctx, write.written)
		} else {
			err = write.partition.Sync(write.written)
		}
		if err != nil {
			p.failure, write.reply.ErrorCode = err, protocol.ErrorCode(err)
		}
	}
}

func (p *production) hintLeaders(c *call) {
	if p.response.Version < 10 {
		return
	}
	var hints leaderHints
	for _, topic := range p.response.Topics {
		for i := range topic.Partitions {
			if reply := &topic.Partitions[i]; reply.ErrorCode == kerr.NotLeaderForPartition.Code {
				reply.CurrentLeader.LeaderID, reply.CurrentLeader.LeaderEpoch = hints.leader(c, topic.Topic, topic.TopicID, reply.Partition)
			}
		}
	}
	p.response.Brokers = hints.brokers
}

func refuseProduce(request *kmsg.ProduceRequest, err error) kmsg.Response {
	if request.Acks == acksNone {
		return nil
	}
	p := newProduction(request)
	for _, topic := range p.response.Topics {
		for i := range topic.Partitions {
			topic.Partitions[i].ErrorCode = protocol.ErrorCode(err)
		}
	}
	return &p.response
}
