package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// The isolation levels of ListOffsets, which give the high watermark and the last stable offset.
const (
	readUncommitted int8 = iota
	readCommitted
)

type ends map[protocol.TopicPartition]int64

// ends returns where the source's logs end, for each partition of some copies.
func (r *remote) ends(ctx context.Context, topics []*metadata.Topic, isolation int8) (ends, error) {
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = isolation
	count := 0
	for _, topic := range topics {
		asked := kmsg.ListOffsetsRequestTopic{Topic: topic.Name}
		for index := range topic.Partitions {
			partition := kmsg.NewListOffsetsRequestTopicPartition()
			partition.Partition, partition.Timestamp = int32(index), -1
			asked.Partitions = append(asked.Partitions, partition)
		}
		request.Topics, count = append(request.Topics, asked), count+len(asked.Partitions)
	}
	found := ends{}
	if count == 0 {
		return found, nil
	}
	parts, err := askAll[*kmsg.ListOffsetsResponse](ctx, r, request)
	for _, part := range parts {
		for _, topic := range part.Topics {
			for _, p := range topic.Partitions {
				if at := (protocol.TopicPartition{Topic: topic.Topic, Partition: p.Partition}); p.ErrorCode != 0 {
					err = fmt.Errorf("%s: %w", at, kerr.ErrorForCode(p.ErrorCode))
				} else {
					found[at] = p.Offset
				}
			}
		}
	}
	if err == nil && len(found) != count {
		err = errors.New("its answer lacks a partition")
	}
	if err != nil {
		return found, fmt.Errorf("the source does not say where its logs end: %w", err)
	}
	return found, nil
}

func indexes(topic *metadata.Topic) (all []int32) {
	for index := range int32(len(topic.Partitions)) {
		all = append(all, index)
	}
	return all
}

type producerAt struct {
	protocol.TopicPartition
	id int64
}

// producerState changes with each marker of its producer, and with each batch that does not just add to an open transaction.
type producerState struct {
	epoch, lastSequence, coordinatorEpoch int32
	lastTimestamp                         int64
	// openedAt is the first offset of the open transaction, or -1.
	openedAt int64
}

// transactionalProducers is the state of every producer that has used transactions in some partitions.
// If it is the same at two moments, no transaction has begun or ended there in between.
type transactionalProducers map[producerAt]producerState

func (r *remote) transactionalProducers(ctx context.Context, topics []*metadata.Topic) (transactionalProducers, error) {
	request := kmsg.NewPtrDescribeProducersRequest()
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.DescribeProducersRequestTopic{Topic: topic.Name, Partitions: indexes(topic)})
	}
	found := transactionalProducers{}
	parts, err := askAll[*kmsg.DescribeProducersResponse](ctx, r, request)
	for _, part := range parts {
		for _, topic := range part.Topics {
			for _, partition := range topic.Partitions {
				at := protocol.TopicPartition{Topic: topic.Topic, Partition: partition.Partition}
				if partition.ErrorCode != 0 {
					err = fmt.Errorf("%s: %w", at, kerr.ErrorForCode(partition.ErrorCode))
				}
				for _, p := range partition.ActiveProducers {
					if p.CurrentTxnStartOffset >= 0 {
						p.LastSequence, p.LastTimestamp = 0, 0
					}
					if p.CoordinatorEpoch >= 0 || p.CurrentTxnStartOffset >= 0 {
						found[producerAt{at, p.ProducerID}] = producerState{p.ProducerEpoch, p.LastSequence, p.CoordinatorEpoch, p.LastTimestamp, p.CurrentTxnStartOffset}
					}
				}
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the source does not describe its producers: %w", err)
	}
	return found, nil
}

// transactionStates returns, by producer id, what the source's coordinators say of the transactions
// of some producers. It lacks those that the mirror may not describe, and before Kafka 3.0 all.
func (r *remote) transactionStates(ctx context.Context, producers transactionalProducers) (map[int64]string, error) {
	states := map[int64]string{}
	if len(producers) == 0 {
		return states, nil
	}
	versions := kmsg.NewPtrApiVersionsRequest()
	versions.ClientSoftwareName, versions.ClientSoftwareVersion = "klamm-mirror", "1"
	served, err := ask[*kmsg.ApiVersionsResponse](ctx, r.client, versions)
	if err == nil {
		err = kerr.ErrorForCode(served.ErrorCode)
	}
	if err != nil || !kversion.FromApiVersionsResponse(served).HasKey(kmsg.ListTransactions.Int16()) {
		return states, err
	}
	request := kmsg.NewPtrListTransactionsRequest()
	for at := range producers {
		request.ProducerIDFilters = append(request.ProducerIDFilters, at.id)
	}
	slices.Sort(request.ProducerIDFilters)
	request.ProducerIDFilters = slices.Compact(request.ProducerIDFilters)
	parts, err := askAll[*kmsg.ListTransactionsResponse](ctx, r, request)
	for _, part := range parts {
		err = cmp.Or(err, kerr.ErrorForCode(part.ErrorCode))
		for _, transaction := range part.TransactionStates {
			states[transaction.ProducerID] = transaction.TransactionState
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the source does not list its transactions: %w", err)
	}
	return states, nil
}
