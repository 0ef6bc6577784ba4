package api

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/fetch"
	"github.com/klamm/klamm/broker/internal/metrics"
	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/broker/internal/replica/rules"
	"github.com/klamm/klamm/broker/internal/server"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// Fetch reads records for a consumer or a follower, waiting if there are too few.
//
// Versions below 4 want the message formats from before Kafka 0.11. v7 adds
// sessions, v9 leader epochs, v11 reading from a follower, v12 the check for
// divergence, v13 topic ids, v15 the follower's broker epoch, v16 who leads
// instead, and v18 the follower's high watermark.
func init() {
	enter(row{key: kmsg.Fetch, minVersion: 4, maxVersion: 18, access: perResource, serve: with((*call).fetch, refuseFetch)})
}

// fetchClient is a call as package fetch sees it.
type fetchClient struct {
	*call
	// follower says that the request is a broker's, which may read any topic.
	follower bool
	// recordBytes counts the records in the response.
	recordBytes int
}

func (c *call) fetch(request *kmsg.FetchRequest) kmsg.Response {
	follower := rules.Member{ID: request.ReplicaID, BrokerEpoch: rules.UnknownEpoch}
	if request.Version >= 15 {
		follower = rules.Member{ID: request.ReplicaState.ID, BrokerEpoch: request.ReplicaState.Epoch}
	}
	if follower.ID >= 0 && !c.mayCluster(kmsg.ACLOperationClusterAction) {
		// Before it can begin a session, which would outrank those of consumers.
		c.refused(protocol.Errorf(kerr.TopicAuthorizationFailed, "fetching as broker %d needs ClusterAction on the cluster", follower.ID))
		return refusedPartitions(request, kerr.TopicAuthorizationFailed)
	}
	if err := checkIsolationLevel(request.IsolationLevel); err != nil {
		c.refused(err)
		return refuseFetch(request, err)
	}

	settings, client := c.Settings(), &fetchClient{call: c, follower: follower.ID >= 0}
	var allowance auth.Allowance
	var trail *observe.Trail
	if client.follower {
		c.MarkNode()
		c.CountAs(metrics.FetchFollower)
	} else {
		allowance = c.allowance(auth.Fetched)
		trail = c.Observer.NoteFetch(c.Call, request, c.image)
	}
	poll := &fetch.Request{
		FetchRequest: request,
		Follower:     follower,
		Image:        c.image,
		ACLRevision:  c.Guard.ACLRevision(),
		ByteLimit:    min(setting.FetchMaxBytes.Get(settings), allowance.BurstBytes()),
		CopyLimit:    c.copyLimit(),
		Throttled:    allowance.Spend(0) > 0,
		SessionSlots: setting.MaxIncrementalFetchSessionCacheSlots.Get(settings),
		RackAware:    request.Rack != "" && strings.HasSuffix(setting.ReplicaSelectorClass.Get(settings), "RackAwareReplicaSelector"),
	}
	response := c.fetchSessions.Serve(client, poll)
	c.ExcludeWait(poll.Waited)
	c.Traffic.of(c.Conn).countFetched(client.recordBytes, client.follower)
	if trail != nil {
		c.Observer.NoteAnswer(trail, response)
	}
	response.ThrottleMillis = c.throttle(allowance, client.recordBytes)
	if request.Version >= 16 {
		c.hintFetchLeaders(response, client.follower)
	}
	return response
}

// Attach implements fetch.Client.
func (f *fetchClient) Attach(records server.Payload) []byte {
	f.recordBytes += records.Len()
	return f.call.Attach(records)
}

// MayRead implements fetch.Client.
func (f *fetchClient) MayRead(key fetch.Key) bool {
	_, err := f.permittedTopic(kmsg.ACLOperationRead, key.Topic, key.TopicID, f.Header.Version >= 13)
	return err == nil
}

// Locate implements fetch.Client.
func (f *fetchClient) Locate(key fetch.Key) (*replica.Partition, error) {
	byID := f.Header.Version >= 13
	if f.follower && byID {
		// A leader may get the fetch a moment before it publishes the image that has the topic.
		return f.Replicas.Lookup(key.TopicID, key.Partition)
	}
	topic, err := f.image.Topic(key.Topic), error(nil)
	if !f.follower {
		topic, err = f.permittedTopic(kmsg.ACLOperationRead, key.Topic, key.TopicID, byID)
	} else if topic == nil {
		err = kerr.UnknownTopicOrPartition
	}
	if err != nil {
		f.refused(err)
		return nil, err
	}
	return f.Replicas.Lookup(topic.ID, key.Partition)
}

func (c *call) hintFetchLeaders(response *kmsg.FetchResponse, isFollower bool) {
	var hints leaderHints
	for _, topic := range response.Topics {
		for i := range topic.Partitions {
			reply := &topic.Partitions[i]
			if reply.ErrorCode == kerr.NotLeaderForPartition.Code || reply.ErrorCode == kerr.FencedLeaderEpoch.Code {
				reply.CurrentLeader.LeaderID, reply.CurrentLeader.LeaderEpoch = hints.leader(c, topic.Topic, topic.TopicID, reply.Partition)
			}
		}
	}
	if isFollower { // it has the addresses in its own metadata
		return
	}
	for _, broker := range hints.brokers {
		response.Brokers = append(response.Brokers, kmsg.FetchResponseBroker(broker))
	}
}

const readUncommitted, readCommitted = 0, 1

func checkIsolationLevel(level int8) error {
	if level != readUncommitted && level != readCommitted {
		return protocol.Errorf(kerr.UnknownServerError, "isolation level %d is neither 0 (read_uncommitted) nor 1 (read_committed)", level)
	}
	return nil
}

func refuseFetch(request *kmsg.FetchRequest, err error) kmsg.Response {
	response := kmsg.NewPtrFetchResponse()
	if request.Version < 13 {
		response = refusedPartitions(request, err)
	}
	response.ErrorCode, response.SessionID = protocol.ErrorCode(err), request.SessionID
	return response
}

func refusedPartitions(request *kmsg.FetchRequest, err error) *kmsg.FetchResponse {
	response := kmsg.NewPtrFetchResponse()
	for _, asked := range request.Topics {
		topic := kmsg.FetchResponseTopic{Topic: asked.Topic, TopicID: asked.TopicID}
		for _, partition := range asked.Partitions {
			topic.Partitions = append(topic.Partitions, fetch.Refusal(partition.Partition, err, request.Version))
		}
		response.Topics = append(response.Topics, topic)
	}
	return response
}
