package endtoend

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func TestSettingsAreDescribedWithTheirSourcesAtEveryVersion(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.Setting("message.max.bytes", "2000000"), brokertest.Setting("ssl.key.password", "secret"),
		brokertest.Topics(broker.Topic{Name: "t", Settings: map[string]string{"retention.ms": "5000"}}))
	conn := wiretest.Dial(t, cluster.Addrs()[0])
	for version := range int16(5) {
		described := wiretest.Ask[*kmsg.DescribeConfigsResponse](t, conn, version, &kmsg.DescribeConfigsRequest{
			IncludeSynonyms: true, IncludeDocumentation: true,
			Resources: []kmsg.DescribeConfigsRequestResource{
				{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: "t", ConfigNames: []string{"max.message.bytes", "retention.ms", "segment.ms", "none"}},
				{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: "1", ConfigNames: []string{"ssl.key.password"}},
			},
		}).Resources
		topic, secret := described[0].Configs, described[1].Configs[0]
		require.Len(t, topic, 3)
		require.Equal(t, []string{"2000000", "5000", "604800000"}, []string{*topic[0].Value, *topic[1].Value, *topic[2].Value})
		require.True(t, secret.IsSensitive)
		require.Nil(t, secret.Value)
		require.Equal(t, version >= 3, topic[0].Documentation != nil)
		if version == 0 {
			require.False(t, topic[1].IsDefault)
			require.True(t, topic[2].IsDefault)
			continue
		}
		require.Equal(t, []kmsg.ConfigSource{kmsg.ConfigSourceStaticBrokerConfig, kmsg.ConfigSourceDynamicTopicConfig, kmsg.ConfigSourceDefaultConfig},
			[]kmsg.ConfigSource{topic[0].Source, topic[1].Source, topic[2].Source})
		require.Equal(t, "message.max.bytes", topic[0].ConfigSynonyms[0].Name)
		require.Nil(t, secret.ConfigSynonyms[0].Value)
	}
}

func TestEachResourceOfDescribeConfigsHasItsOwnError(t *testing.T) {
	t.Parallel()
	conn := wiretest.Dial(t, brokertest.Start(t, brokertest.Setting("min.insync.replicas", "1")).Addrs()[0])
	describe := func(resources ...kmsg.DescribeConfigsRequestResource) (errs []error) {
		for _, result := range wiretest.Ask[*kmsg.DescribeConfigsResponse](t, conn, 4, &kmsg.DescribeConfigsRequest{Resources: resources}).Resources {
			require.Equal(t, result.ErrorCode == 0, len(result.Configs) > 0)
			errs = append(errs, kerr.ErrorForCode(result.ErrorCode))
		}
		return errs
	}
	resource := func(kind kmsg.ConfigResourceType, name string) kmsg.DescribeConfigsRequestResource {
		return kmsg.DescribeConfigsRequestResource{ResourceType: kind, ResourceName: name}
	}
	self := resource(kmsg.ConfigResourceTypeBroker, "1")
	require.Equal(t, []error{kerr.UnknownTopicOrPartition, kerr.InvalidTopicException, kerr.InvalidRequest, kerr.InvalidRequest, nil, nil, nil, nil}, describe(
		resource(kmsg.ConfigResourceTypeTopic, "missing"), resource(kmsg.ConfigResourceTypeTopic, ""),
		resource(kmsg.ConfigResourceTypeBroker, "2"), resource(kmsg.ConfigResourceTypeGroupConfig, ""),
		resource(kmsg.ConfigResourceTypeGroupConfig, "any"), resource(kmsg.ConfigResourceTypeBroker, ""),
		resource(kmsg.ConfigResourceTypeBrokerLogger, "1"), self))
	require.Equal(t, []error{kerr.InvalidRequest, kerr.InvalidRequest}, describe(self, resource(99, "x")))

	repeated := describe(slices.Repeat([]kmsg.DescribeConfigsRequestResource{self}, 1000)...)
	require.NoError(t, repeated[0])
	require.ErrorIs(t, repeated[999], kerr.InvalidRequest, "a small request cannot ask for an endless reply")
}

func TestResourcesWithSettingsAreListedByType(t *testing.T) {
	t.Parallel()
	conn := wiretest.Dial(t, brokertest.Start(t, brokertest.Topic("t", 1)).Addrs()[0])
	altered := wiretest.Ask[*kmsg.IncrementalAlterConfigsResponse](t, conn, 1, &kmsg.IncrementalAlterConfigsRequest{
		Resources: []kmsg.IncrementalAlterConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: "g",
			Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "share.auto.offset.reset", Value: new("earliest")}}}},
	})
	require.Zero(t, altered.Resources[0].ErrorCode)
	list := func(version int16, types ...int8) *kmsg.ListConfigResourcesResponse {
		return wiretest.Ask[*kmsg.ListConfigResourcesResponse](t, conn, version, &kmsg.ListConfigResourcesRequest{ResourceTypes: types})
	}
	require.Equal(t, []kmsg.ListConfigResourcesResponseConfigResource{{Name: "g", Type: 32}, {Name: "1", Type: 8}, {Name: "1", Type: 4}, {Name: "t", Type: 2}},
		list(1).ConfigResources)
	require.Len(t, list(1, 2).ConfigResources, 1)
	require.Empty(t, list(0).ConfigResources)
	require.Equal(t, kerr.UnsupportedVersion.Code, list(1, 99).ErrorCode)
}
