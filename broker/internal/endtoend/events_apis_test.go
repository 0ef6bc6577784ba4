package endtoend

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

// eventless lists the APIs that only read, or that carry the everyday traffic of producers and group members.
var eventless = []kmsg.Key{
	kmsg.ApiVersions, kmsg.SASLHandshake, kmsg.SASLAuthenticate, kmsg.FindCoordinator,
	kmsg.Produce, kmsg.Fetch, kmsg.ShareFetch, kmsg.ShareAcknowledge, kmsg.ListOffsets, kmsg.OffsetForLeaderEpoch, kmsg.OffsetFetch,
	kmsg.JoinGroup, kmsg.SyncGroup, kmsg.Heartbeat, kmsg.ConsumerGroupHeartbeat, kmsg.ShareGroupHeartbeat,
	kmsg.StreamsGroupHeartbeat, kmsg.StreamsGroupTopologyDescriptionUpdate,
	kmsg.AddPartitionsToTxn, kmsg.AddOffsetsToTxn, kmsg.TxnOffsetCommit, kmsg.EndTxn,
	kmsg.DescribeACLs, kmsg.DescribeClientQuotas, kmsg.DescribeCluster, kmsg.DescribeConfigs, kmsg.DescribeDelegationToken, kmsg.DescribeGroups,
	kmsg.DescribeLogDirs, kmsg.DescribeProducers, kmsg.DescribeQuorum, kmsg.DescribeShareGroupOffsets, kmsg.DescribeTopicPartitions,
	kmsg.DescribeTransactions, kmsg.DescribeUserSCRAMCredentials, kmsg.ConsumerGroupDescribe, kmsg.ShareGroupDescribe, kmsg.StreamsGroupDescribe,
	kmsg.ListConfigResources, kmsg.ListGroups, kmsg.ListPartitionReassignments, kmsg.ListTransactions,
}

// recordedElsewhere lists the APIs whose events need more than one request to one broker, and have tests of their own.
var recordedElsewhere = []kmsg.Key{
	kmsg.AlterPartitionAssignments, kmsg.ElectLeaders, kmsg.UnregisterBroker, kmsg.InitProducerID, kmsg.AlterReplicaLogDirs,
	kmsg.AddRaftVoter, kmsg.RemoveRaftVoter, kmsg.UnregisterController, kmsg.LeaveGroup,
}

func TestEveryAPIThatChangesSomethingRecordsOneEvent(t *testing.T) {
	t.Parallel()
	v, s, _ := openAuditedVault(t, brokertest.Settings(settings{
		"delegation.token.secret.key": "key", "offsets.topic.num.partitions": "1", "transaction.state.log.num.partitions": "1",
		"share.coordinator.state.topic.num.partitions": "1",
	}))
	conn := v.logIn(t, "admin")
	conn.ClientID = "operator"
	versions, covered := map[kmsg.Key]int16{}, slices.Concat(eventless, recordedElsewhere)
	for _, api := range v.apis() {
		versions[kmsg.Key(api.ApiKey)] = api.MaxVersion
	}
	versions[kmsg.OffsetCommit], versions[kmsg.DeleteTopics] = 8, 5 // which name topics
	records := func(want string, request kmsg.Request) kmsg.Response {
		t.Helper()
		key, before := kmsg.Key(request.Key()), s.events("")
		response := wiretest.Ask[kmsg.Response](t, conn, versions[key], request)
		require.Empty(t, errorsInReply(response), key.Name())
		// A first use may create an internal topic as well.
		recorded := slices.DeleteFunc(s.events("")[len(before):], func(event events.Event) bool { return event.Resource == "topic:__share_group_state" })
		require.Len(t, recorded, 1, key.Name())
		assert.Contains(t, happenings(recorded)[0], want)
		assert.Equal(t, events.Actor{Principal: "User:admin", Address: "127.0.0.1", ClientID: "operator", API: key.Name()}, recorded[0].Actor)
		covered = append(covered, key)
		return response
	}

	records("topic.created topic:t", &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: 1, ReplicationFactor: 1}}})
	records("topic.created topic:auto", &kmsg.MetadataRequest{AllowAutoTopicCreation: true, Topics: []kmsg.MetadataRequestTopic{{Topic: new("auto")}}})
	records("partitions.added topic:t", &kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: topic, Count: 3}}})
	records("setting.changed topic:t", &kmsg.AlterConfigsRequest{Resources: []kmsg.AlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, Configs: []kmsg.AlterConfigsRequestResourceConfig{{Name: "retention.ms", Value: new("-1")}},
	}}})
	records("setting.changed cluster", &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeBroker, Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "log.retention.ms", Value: new("-1")}},
	}}})
	records("setting.changed broker-logger:1", &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeBrokerLogger, ResourceName: "1", Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "root", Value: new("WARN")}},
	}}})
	records("acl.created group:g", &kmsg.CreateACLsRequest{Creations: []kmsg.CreateACLsRequestCreation{{
		ResourceType: kmsg.ACLResourceTypeGroup, ResourceName: "g", ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
		Principal: "User:eve", Host: "*", Operation: kmsg.ACLOperationRead, PermissionType: kmsg.ACLPermissionTypeAllow,
	}}})
	records("acl.deleted group:g", &kmsg.DeleteACLsRequest{Filters: []kmsg.DeleteACLsRequestFilter{{ResourceType: 1, ResourcePatternType: 1, Operation: 1, PermissionType: 1}}})
	records("user.created user:eve", &kmsg.AlterUserSCRAMCredentialsRequest{Upsertions: []kmsg.AlterUserSCRAMCredentialsRequestUpsertion{{
		Name: "eve", Mechanism: 1, Iterations: 4096, Salt: []byte("salt"), SaltedPassword: make([]byte, 32),
	}}})
	records("user.deleted user:eve", &kmsg.AlterUserSCRAMCredentialsRequest{Deletions: []kmsg.AlterUserSCRAMCredentialsRequestDeletion{{Name: "eve", Mechanism: 1}}})
	records("quota.changed user:eve", &kmsg.AlterClientQuotasRequest{Entries: []kmsg.AlterClientQuotasRequestEntry{{
		Entity: []kmsg.AlterClientQuotasRequestEntryEntity{{Type: "user", Name: new("eve")}},
		Ops:    []kmsg.AlterClientQuotasRequestEntryOp{{Key: "producer_byte_rate", Value: 1000}},
	}}})
	token := records("token.created", kmsg.NewPtrCreateDelegationTokenRequest()).(*kmsg.CreateDelegationTokenResponse)
	records("token.changed", &kmsg.RenewDelegationTokenRequest{HMAC: token.HMAC, RenewTimeMillis: time.Hour.Milliseconds()})
	records("token.deleted", &kmsg.ExpireDelegationTokenRequest{HMAC: token.HMAC, ExpiryPeriodMillis: -1})
	records("feature.changed feature:streams.version", &kmsg.UpdateFeaturesRequest{FeatureUpdates: []kmsg.UpdateFeaturesRequestFeatureUpdate{{Feature: "streams.version", UpgradeType: 2}}})

	producer := v.client("admin", kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.TransactionalID("hanging"), kgo.TransactionTimeout(15*time.Minute))
	require.NoError(t, producer.BeginTransaction())
	written, err := producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic}).First()
	require.NoError(t, err)
	records("transaction.aborted topic:t", &kmsg.WriteTxnMarkersRequest{Markers: []kmsg.WriteTxnMarkersRequestMarker{{
		ProducerID: written.ProducerID, ProducerEpoch: written.ProducerEpoch, Topics: []kmsg.WriteTxnMarkersRequestMarkerTopic{{Topic: topic, Partitions: []int32{0}}},
	}}})
	records("records.deleted topic:t", &kmsg.DeleteRecordsRequest{TimeoutMillis: forever, Topics: []kmsg.DeleteRecordsRequestTopic{{
		Topic: topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: 1}},
	}}})

	_, err = v.admin.FetchOffsets(t.Context(), "g") // which waits for the coordinator
	require.NoError(t, err)
	records("offsets.committed group:g", &kmsg.OffsetCommitRequest{Group: "g", Generation: -1, RetentionTimeMillis: -1, Topics: []kmsg.OffsetCommitRequestTopic{{
		Topic: topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Partition: 0}, {Partition: 1}},
	}}})
	records("offsets.deleted group:g", &kmsg.OffsetDeleteRequest{Group: "g", Topics: []kmsg.OffsetDeleteRequestTopic{{
		Topic: topic, Partitions: []kmsg.OffsetDeleteRequestTopicPartition{{}},
	}}})
	records("group.deleted group:g", &kmsg.DeleteGroupsRequest{Groups: []string{"g"}})
	records("offsets.reset group:s", &kmsg.AlterShareGroupOffsetsRequest{GroupID: "s", Topics: []kmsg.AlterShareGroupOffsetsRequestTopic{{
		Topic: topic, Partitions: []kmsg.AlterShareGroupOffsetsRequestTopicPartition{{Partition: 1}},
	}}})
	records("offsets.deleted group:s", &kmsg.DeleteShareGroupOffsetsRequest{GroupID: "s", Topics: []kmsg.DeleteShareGroupOffsetsRequestTopic{{Topic: topic}}})
	records("topic.deleted topic:t", &kmsg.DeleteTopicsRequest{TopicNames: []string{topic}})

	for key := range versions {
		assert.Contains(t, covered, key, "%s needs an event and a step in this test, or a place in eventless", key.Name())
	}
}
