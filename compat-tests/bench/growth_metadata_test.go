package bench

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func changeACL(t *testing.T, others int) func() []float64 {
	s, _ := startGrowing(t, map[string]string{
		"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users": "User:ANONYMOUS",
	})
	conn := wiretest.Dial(t, s.addrs[0])
	create := func(topics []string) {
		var request kmsg.CreateACLsRequest
		for _, topic := range topics {
			request.Creations = append(request.Creations, kmsg.CreateACLsRequestCreation{
				ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: topic, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
				Principal: "User:" + topic, Host: "*", Operation: kmsg.ACLOperationRead, PermissionType: kmsg.ACLPermissionTypeAllow,
			})
		}
		for _, result := range wiretest.Ask[*kmsg.CreateACLsResponse](t, conn, 3, &request).Results {
			require.NoError(t, kerr.ErrorForCode(result.ErrorCode))
		}
	}
	inThousands(others, create)
	return repeating(t, s, func() {
		topic := newName()
		create([]string{topic})
		deleted := wiretest.Ask[*kmsg.DeleteACLsResponse](t, conn, 3, &kmsg.DeleteACLsRequest{Filters: []kmsg.DeleteACLsRequestFilter{{
			ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: &topic, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
			Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
		}}})
		require.Len(t, deleted.Results[0].MatchingACLs, 1)
	})
}

func changeQuota(t *testing.T, others int) func() []float64 {
	s, _ := startGrowing(t, nil)
	conn := wiretest.Dial(t, s.addrs[0])
	alter := func(users []string, remove bool) {
		var request kmsg.AlterClientQuotasRequest
		for _, user := range users {
			request.Entries = append(request.Entries, kmsg.AlterClientQuotasRequestEntry{
				Entity: []kmsg.AlterClientQuotasRequestEntryEntity{{Type: "user", Name: &user}},
				Ops:    []kmsg.AlterClientQuotasRequestEntryOp{{Key: "producer_byte_rate", Value: 1e6, Remove: remove}},
			})
		}
		for _, result := range wiretest.Ask[*kmsg.AlterClientQuotasResponse](t, conn, 1, &request).Entries {
			require.NoError(t, kerr.ErrorForCode(result.ErrorCode))
		}
	}
	inThousands(others, func(users []string) { alter(users, false) })
	return repeating(t, s, func() {
		user := []string{newName()}
		alter(user, false)
		alter(user, true)
	})
}

func changeGroupConfig(t *testing.T, others int) func() []float64 {
	s, _ := startGrowing(t, nil)
	conn, timeoutMs := wiretest.Dial(t, s.addrs[0]), 50_000
	alter := func(groups []string) {
		var request kmsg.IncrementalAlterConfigsRequest
		timeoutMs++
		for _, group := range groups {
			request.Resources = append(request.Resources, kmsg.IncrementalAlterConfigsRequestResource{
				ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: group,
				Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "consumer.session.timeout.ms", Value: new(fmt.Sprint(timeoutMs))}},
			})
		}
		for _, result := range wiretest.Ask[*kmsg.IncrementalAlterConfigsResponse](t, conn, 1, &request).Resources {
			require.NoError(t, kerr.ErrorForCode(result.ErrorCode))
		}
	}
	inThousands(others, alter)
	return repeating(t, s, func() { alter([]string{"changing"}) })
}

// createAndDeleteTopic calls after once the topic exists, and again once it is gone.
func createAndDeleteTopic(t *testing.T, conn *wiretest.Conn, after func()) {
	topic := kmsg.CreateTopicsRequestTopic{Topic: newName(), NumPartitions: 1, ReplicationFactor: 1}
	created := wiretest.Ask[*kmsg.CreateTopicsResponse](t, conn, 5, &kmsg.CreateTopicsRequest{TimeoutMillis: 60_000, Topics: []kmsg.CreateTopicsRequestTopic{topic}})
	require.NoError(t, kerr.ErrorForCode(created.Topics[0].ErrorCode))
	after()
	deleted := wiretest.Ask[*kmsg.DeleteTopicsResponse](t, conn, 5, &kmsg.DeleteTopicsRequest{TimeoutMillis: 60_000, TopicNames: []string{topic.Topic}})
	require.NoError(t, kerr.ErrorForCode(deleted.Topics[0].ErrorCode))
	after()
}

func changeTopicBesideGroups(t *testing.T, groups int) func() []float64 {
	s, _ := startGrowing(t, map[string]string{"klamm.sync.acks": "false"}) // only to build the groups sooner
	growGroups(t, s, groups)
	conn := wiretest.Dial(t, s.addrs[0])
	return repeating(t, s, func() { createAndDeleteTopic(t, conn, func() {}) })
}

func changeTopicBesideSession(t *testing.T, partitions int) func() []float64 {
	const partitionsOfEach = 2
	s, _ := startGrowing(t, nil)
	admin, consumer := wiretest.Dial(t, s.addrs[0]), wiretest.Dial(t, s.addrs[0])
	request := fetchRequest("", 0, 0, 1<<20, 0)
	first := request.Topics[0].Partitions[0]
	second := first
	second.Partition, request.Topics = 1, nil
	inThousands(partitions/partitionsOfEach, func(topics []string) {
		creation := kmsg.CreateTopicsRequest{TimeoutMillis: 60_000}
		for _, topic := range topics {
			creation.Topics = append(creation.Topics, kmsg.CreateTopicsRequestTopic{Topic: topic, NumPartitions: partitionsOfEach, ReplicationFactor: 1})
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{first, second}})
		}
		for _, result := range wiretest.Ask[*kmsg.CreateTopicsResponse](t, admin, 5, &creation).Topics {
			require.NoError(t, kerr.ErrorForCode(result.ErrorCode))
		}
	})
	request.SessionEpoch = 0
	isIdle := func() bool {
		response := wiretest.Ask[*kmsg.FetchResponse](t, consumer, fetchVersion, request)
		require.NotZero(t, response.SessionID)
		request.SessionID, request.SessionEpoch, request.Topics = response.SessionID, request.SessionEpoch+1, nil
		return len(response.Topics) == 0
	}
	s.processes[0].Await("every partition to be served", isIdle)
	return repeating(t, s, func() { createAndDeleteTopic(t, admin, func() { require.True(t, isIdle()) }) })
}
