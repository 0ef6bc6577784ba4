package api

import (
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/protocol"
)

// FindCoordinator names the broker that leads a key's partition of an internal
// topic, and creates that topic on first use. v1 adds transactions, v4 asks for
// many keys at once, and v6 adds share partitions.
func init() {
	enter(row{key: kmsg.FindCoordinator, maxVersion: 6, access: perResource, serve: with((*call).findCoordinator, refuseFindCoordinator)})
}

// The kinds of key.
const (
	groupKey int8 = iota
	transactionKey
	sharePartitionKey
)

func (c *call) findCoordinator(request *kmsg.FindCoordinatorRequest) kmsg.Response {
	var name string
	switch request.CoordinatorType {
	case groupKey:
		name = protocol.ConsumerOffsetsTopic
	case transactionKey:
		name = protocol.TransactionStateTopic
	case sharePartitionKey:
		name = protocol.ShareGroupStateTopic
	default:
		err := protocol.Errorf(kerr.InvalidRequest, "there is no coordinator of type %d", request.CoordinatorType)
		c.refused(err)
		return refuseFindCoordinator(request, err)
	}

	// The topic is sought at most once, however many keys there are.
	var topic *metadata.Topic
	var topicErr error
	return answerEachKey(request, func(key string, found *kmsg.FindCoordinatorResponseCoordinator) error {
		if err := c.checkCoordinatorKey(request, key); err != nil {
			c.refused(err)
			return err
		}
		if topic == nil && topicErr == nil {
			if topic, topicErr = c.internalTopic(name); topicErr != nil {
				topicErr = protocol.Errorf(kerr.CoordinatorNotAvailable, "%s is not ready: %s", name, topicErr.Error())
				c.refused(topicErr)
			}
		}
		if topicErr != nil {
			return topicErr
		}
		partition := coordinator.PartitionFor(key, int32(len(topic.Partitions)))
		if leader := c.Metadata.Image().Broker(topic.Partitions[partition].Leader); leader != nil && !leader.Fenced {
			if host, port, ok := c.endpoint(leader); ok {
				found.NodeID, found.Host, found.Port = leader.ID, host, port
				return nil
			}
		}
		return protocol.Errorf(kerr.CoordinatorNotAvailable, "%s-%d has no leader on this listener", name, partition)
	})
}

func (c *call) checkCoordinatorKey(request *kmsg.FindCoordinatorRequest, key string) error {
	switch {
	case request.CoordinatorType == groupKey:
		return c.checkGroup(kmsg.ACLOperationDescribe, key)
	case request.CoordinatorType == transactionKey:
		if !c.mayTransaction(kmsg.ACLOperationDescribe, key) {
			return protocol.Errorf(kerr.TransactionalIDAuthorizationFailed, "DESCRIBE on transactional id %q is not allowed", key)
		}
	case request.Version < 6:
		return protocol.Errorf(kerr.InvalidRequest, "a share coordinator can be found only from v6 on")
	case !c.mayCluster(kmsg.ACLOperationClusterAction):
		return protocol.Errorf(kerr.ClusterAuthorizationFailed, "CLUSTER_ACTION on the cluster is not allowed")
	case !isSharePartitionKey(key):
		return protocol.Errorf(kerr.InvalidRequest, "%q is not of the form group:topicId:partition", key)
	}
	return nil
}

// isSharePartitionKey reads from the right, since a group id may hold colons.
func isSharePartitionKey(key string) bool {
	fields := strings.Split(key, ":")
	last := len(fields) - 1
	if last < 2 || strings.TrimSpace(strings.Join(fields[:last-1], ":")) == "" {
		return false
	}
	_, idErr := protocol.ParseUUID(fields[last-1])
	_, partitionErr := strconv.ParseInt(fields[last], 10, 32)
	return idErr == nil && partitionErr == nil
}

func answerEachKey(request *kmsg.FindCoordinatorRequest, find func(key string, found *kmsg.FindCoordinatorResponseCoordinator) error) kmsg.Response {
	answer := func(key string) kmsg.FindCoordinatorResponseCoordinator {
		found := kmsg.NewFindCoordinatorResponseCoordinator()
		found.Key, found.NodeID, found.Port, found.ErrorMessage = key, -1, -1, new("")
		if err := find(key, &found); err != nil {
			found.ErrorCode, found.ErrorMessage = protocol.ErrorCode(err), protocol.ErrorMessage(err)
		}
		return found
	}
	response := kmsg.NewPtrFindCoordinatorResponse()
	if request.Version < 4 {
		found := answer(request.CoordinatorKey)
		response.ErrorCode, response.ErrorMessage = found.ErrorCode, found.ErrorMessage
		response.NodeID, response.Host, response.Port = found.NodeID, found.Host, found.Port
	}
	for _, key := range request.CoordinatorKeys {
		response.Coordinators = append(response.Coordinators, answer(key))
	}
	return response
}

func refuseFindCoordinator(request *kmsg.FindCoordinatorRequest, err error) kmsg.Response {
	return answerEachKey(request, func(string, *kmsg.FindCoordinatorResponseCoordinator) error { return err })
}
