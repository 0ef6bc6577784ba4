package api

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/sharefetch"
	"github.com/klamm/klamm/broker/internal/sharefetch/delivery"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// ShareFetch acknowledges what a member of a share group has processed, and
// acquires more for it, waiting if there is too little. v2 adds a strict limit
// on records, and the renewal of locks.
func init() {
	enter(row{key: kmsg.ShareFetch, minVersion: 1, maxVersion: 2, access: perResource, serve: with((*call).shareFetch, refuseShareFetch)})
}

const batchOptimized, recordLimit = 0, 1

func (c *call) shareFetch(request *kmsg.ShareFetchRequest) kmsg.Response {
	if err := c.checkShareFetch(request); err != nil {
		c.refused(err)
		return refuseShareFetch(request, err)
	}
	asked := c.shareRequest(*request.GroupID, *request.MemberID, request.ShareSessionEpoch, request.IsRenewAck)
	for _, topic := range request.Topics {
		for _, partition := range topic.Partitions {
			named := sharefetch.Named{Key: sharefetch.Key{TopicID: topic.TopicID, Partition: partition.Partition}}
			for _, batch := range partition.AcknowledgementBatches {
				named.Acknowledgements = append(named.Acknowledgements, delivery.Acknowledgement{First: batch.FirstOffset, Last: batch.LastOffset, Verdicts: batch.AcknowledgeTypes})
			}
			asked.Partitions = append(asked.Partitions, named)
		}
	}
	allowance := c.allowance(auth.Fetched)
	fetch := &sharefetch.Fetch{
		MaxWait:    time.Duration(request.MaxWaitMillis) * time.Millisecond,
		MinBytes:   int(request.MinBytes),
		MaxBytes:   min(int(request.MaxBytes), c.copyLimit(), setting.FetchMaxBytes.Get(c.Settings()), allowance.BurstBytes()),
		MaxRecords: int64(request.MaxRecords),
		BatchSize:  int64(request.BatchSize),
		Strict:     request.ShareAcquireMode == recordLimit,
	}
	if allowance.Spend(0) > 0 {
		fetch.MaxBytes = 0
	}
	for _, topic := range request.ForgottenTopicsData {
		for _, partition := range topic.Partitions {
			fetch.Forgotten = append(fetch.Forgotten, sharefetch.Key{TopicID: topic.TopicID, Partition: partition})
		}
	}
	outcomes, err := c.Shares.Fetch(asked, fetch)
	c.ExcludeWait(fetch.Waited)
	if err != nil {
		c.shareSessionRefused(err)
		return refuseShareFetch(request, err)
	}

	response, recordBytes := c.shareFetchResponse(outcomes)
	response.AcquisitionLockTimeoutMillis = int32(setting.ShareRecordLockDurationMs.Get(asked.Settings).Milliseconds())
	response.ThrottleMillis = c.throttle(allowance, recordBytes)
	return response
}

func (c *call) checkShareFetch(request *kmsg.ShareFetchRequest) error {
	switch err := c.checkShareMember(request.GroupID, request.MemberID); {
	case err != nil:
		return err
	case request.IsRenewAck && request.MaxBytes|request.MinBytes|request.MaxRecords|request.MaxWaitMillis != 0:
		return protocol.Errorf(kerr.InvalidRequest, "a request that renews locks must ask for no bytes, no records and no wait")
	case request.ShareAcquireMode != batchOptimized && request.ShareAcquireMode != recordLimit:
		return protocol.Errorf(kerr.InvalidRequest, "there is no acquire mode %d", request.ShareAcquireMode)
	}
	return nil
}

func (c *call) shareFetchResponse(outcomes []*sharefetch.Outcome) (response *kmsg.ShareFetchResponse, recordBytes int) {
	response = kmsg.NewPtrShareFetchResponse()
	var hints leaderHints
	for _, topic := range byTopic(outcomes) {
		replies := kmsg.ShareFetchResponseTopic{TopicID: topic[0].TopicID}
		for _, outcome := range topic {
			reply := kmsg.NewShareFetchResponseTopicPartition()
			reply.Partition, reply.Records = outcome.Partition, c.AttachBytes(outcome.Batches)
			if len(reply.Records) == 0 {
				reply.Records = []byte{}
			} else if partition, err := c.Replicas.Lookup(outcome.TopicID, outcome.Partition); err == nil {
				partition.CountConsumed(len(outcome.Batches))
			}
			reply.ErrorCode, reply.ErrorMessage = c.shareCode(outcome.Err)
			reply.AcknowledgeErrorCode, reply.AcknowledgeErrorMessage = c.shareCode(outcome.AcknowledgeErr)
			if reply.ErrorCode == kerr.NotLeaderForPartition.Code || reply.AcknowledgeErrorCode == kerr.NotLeaderForPartition.Code {
				reply.CurrentLeader.LeaderID, reply.CurrentLeader.LeaderEpoch = hints.leader(c, "", outcome.TopicID, outcome.Partition)
			}
			for _, grant := range outcome.Grants {
				reply.AcquiredRecords = append(reply.AcquiredRecords,
					kmsg.ShareFetchResponseTopicPartitionAcquiredRecord{FirstOffset: grant.First, LastOffset: grant.Last, DeliveryCount: grant.Deliveries})
			}
			replies.Partitions, recordBytes = append(replies.Partitions, reply), recordBytes+len(outcome.Batches)
		}
		response.Topics = append(response.Topics, replies)
	}
	for _, broker := range hints.brokers {
		response.NodeEndpoints = append(response.NodeEndpoints, kmsg.ShareFetchResponseNodeEndpoint(broker))
	}
	return response, recordBytes
}

func refuseShareFetch(_ *kmsg.ShareFetchRequest, err error) kmsg.Response {
	response := kmsg.NewPtrShareFetchResponse()
	response.ErrorCode = protocol.ErrorCode(err)
	return response
}
