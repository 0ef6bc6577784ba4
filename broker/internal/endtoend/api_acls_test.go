package endtoend

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testhook"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func allowMallory() *kadm.ACLBuilder { return kadm.NewACLs().Allow("User:mallory") }

func TestACLsOpenAndCloseAPipelineAtOnce(t *testing.T) {
	t.Parallel()
	v := openVault(t)
	v.grant(allowMallory().Topics("app-").Groups("app-").Operations(kadm.OpCreate, kadm.OpWrite, kadm.OpRead), kadm.ACLPatternPrefixed)
	produce := func() error {
		return v.client("mallory", kgo.AllowAutoTopicCreation()).ProduceSync(t.Context(), &kgo.Record{Topic: "app-1", Value: []byte("v")}).FirstErr()
	}
	require.NoError(t, produce())
	fetches := v.client("mallory", kgo.ConsumerGroup("app-readers"), kgo.ConsumeTopics("app-1")).PollFetches(t.Context())
	require.NoError(t, fetches.Err())
	require.Equal(t, 1, fetches.NumRecords())

	denial := kadm.NewACLs().Deny("User:*").DenyHosts("127.0.0.0/8").Topics("app-1").Operations(kadm.OpWrite)
	v.grant(denial)
	require.ErrorIs(t, produce(), kerr.TopicAuthorizationFailed)
	deleted, err := v.admin.DeleteACLs(t.Context(), denial)
	require.NoError(t, err)
	require.Len(t, deleted[0].Deleted, 1)
	require.NoError(t, produce())
}

func TestACLFiltersPickByNameOrByEffect(t *testing.T) {
	t.Parallel()
	v := openVault(t)
	v.grant(allowMallory().Topics("orders", "*", "other").Operations(kadm.OpRead, kadm.OpWrite))
	v.grant(allowMallory().Topics("orders", "ord", "x").Operations(kadm.OpRead), kadm.ACLPatternPrefixed)
	admin := v.logIn(t, "admin")
	picked := func(version int16, pattern kadm.ACLPattern) (resources []string) {
		request := &kmsg.DescribeACLsRequest{
			ResourceType: kmsg.ACLResourceTypeAny, ResourceName: new("orders"), ResourcePatternType: pattern, Operation: kadm.OpAny, PermissionType: kmsg.ACLPermissionTypeAny,
		}
		for _, resource := range wiretest.Ask[*kmsg.DescribeACLsResponse](t, admin, version, request).Resources {
			resources = append(resources, resource.ResourcePatternType.String()+" "+resource.ResourceName)
		}
		return resources
	}
	require.ElementsMatch(t, []string{"LITERAL orders"}, picked(0, kadm.ACLPatternAny))
	require.ElementsMatch(t, []string{"PREFIXED orders"}, picked(3, kadm.ACLPatternPrefixed))
	require.ElementsMatch(t, []string{"LITERAL orders", "PREFIXED orders"}, picked(3, kadm.ACLPatternAny))
	require.ElementsMatch(t, []string{"LITERAL orders", "LITERAL *", "PREFIXED orders", "PREFIXED ord"}, picked(3, kadm.ACLPatternMatch))
}

func TestMalformedACLsAreRefusedOneByOne(t *testing.T) {
	t.Parallel()
	type creation = kmsg.CreateACLsRequestCreation
	request := kmsg.NewPtrCreateACLsRequest()
	for _, spoil := range []func(*creation){
		func(*creation) {},
		func(c *creation) { c.ResourceName = "" },
		func(c *creation) { c.ResourceType = kmsg.ACLResourceTypeCluster },
		func(c *creation) { c.ResourcePatternType = kadm.ACLPatternMatch },
		func(c *creation) { c.Principal = "mallory" },
		func(c *creation) { c.Host = "10.0.0.0/33" },
		func(c *creation) { c.Operation = -1 },
		func(c *creation) { c.PermissionType = kmsg.ACLPermissionTypeAny },
	} {
		acl := creation{
			ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: "t", ResourcePatternType: kadm.ACLPatternLiteral,
			Principal: "User:mallory", Host: "*", Operation: kadm.OpRead, PermissionType: kmsg.ACLPermissionTypeAllow,
		}
		spoil(&acl)
		request.Creations = append(request.Creations, acl)
	}
	results := wiretest.Ask[*kmsg.CreateACLsResponse](t, openVault(t).logIn(t, "admin"), 3, request).Results
	require.Len(t, results, len(request.Creations))
	require.Zero(t, results[0].ErrorCode)
	for i, result := range results[1:] {
		require.Equal(t, kerr.InvalidRequest.Code, result.ErrorCode, "%+v", request.Creations[i+1])
	}

	unguarded := wiretest.Dial(t, brokertest.Start(t).Addrs()[0])
	require.Equal(t, []int16{kerr.SecurityDisabled.Code}, errorsInReply(wiretest.Ask[kmsg.Response](t, unguarded, 3, request)))
}

func TestPartialRightsShowNoMoreThanTheyAllow(t *testing.T) {
	t.Parallel()
	v := openVault(t)
	v.grant(allowMallory().Topics(secretTopic, "absent").Operations(kadm.OpDescribe))
	v.grant(allowMallory().Topics("mine").Operations(kadm.OpCreate))
	mallory := v.logIn(t, "mallory")

	topics := wiretest.Ask[*kmsg.MetadataResponse](t, mallory, 12, &kmsg.MetadataRequest{
		Topics: []kmsg.MetadataRequestTopic{{Topic: new(secretTopic)}, {Topic: new("absent")}}, AllowAutoTopicCreation: true, IncludeTopicAuthorizedOperations: true,
	}).Topics
	require.EqualValues(t, 1<<kadm.OpDescribe, topics[0].AuthorizedOperations)
	require.Equal(t, kerr.TopicAuthorizationFailed.Code, topics[1].ErrorCode, "seeing a name is no right to create it")

	created := wiretest.Ask[*kmsg.CreateTopicsResponse](t, mallory, 7, &kmsg.CreateTopicsRequest{
		Topics: []kmsg.CreateTopicsRequestTopic{{Topic: "mine", NumPartitions: 1, ReplicationFactor: 1}},
	}).Topics[0]
	require.Equal(t, []int16{0, kerr.TopicAuthorizationFailed.Code}, []int16{created.ErrorCode, created.ConfigErrorCode})
	require.Empty(t, created.Configs)

	deleted := wiretest.Ask[*kmsg.DeleteTopicsResponse](t, mallory, 5, &kmsg.DeleteTopicsRequest{TopicNames: []string{secretTopic, "absent", "unheard-of"}}).Topics
	require.Equal(t, []int16{kerr.TopicAuthorizationFailed.Code, kerr.UnknownTopicOrPartition.Code, kerr.TopicAuthorizationFailed.Code},
		[]int16{deleted[0].ErrorCode, deleted[1].ErrorCode, deleted[2].ErrorCode})
}

func TestACLsHoldOnEveryBrokerAndAfterARestart(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.Brokers(3), brokertest.Settings(vaultSettings),
		brokertest.Topics(broker.Topic{Name: "t", Replicas: 3, Settings: map[string]string{"min.insync.replicas": "3"}}))
	v := &vault{t: t, address: cluster.Addrs()[0]}
	v.admin = kadm.NewClient(v.client("admin"))
	v.grant(allowMallory().Topics("t").Operations(kadm.OpWrite))
	for id := range int32(3) {
		require.NoError(t, testhook.Of(cluster).Stop(id+1))
	}
	require.NoError(t, testhook.Of(cluster).Restart(t.Context(), 1, 2, 3))

	for _, v.address = range cluster.Addrs() {
		topics := metadataAtVersion(t, v.logIn(t, "mallory"), 12, false, "t", "other").Topics
		require.Equal(t, []int16{0, kerr.TopicAuthorizationFailed.Code}, []int16{topics[0].ErrorCode, topics[1].ErrorCode})
	}
	// This needs all three replicas, so followers get past the ACLs too.
	require.NoError(t, v.client("mallory").ProduceSync(t.Context(), &kgo.Record{Topic: "t"}).FirstErr())
}
