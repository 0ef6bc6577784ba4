package endtoend

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func topicCreation(names ...string) *kmsg.CreateTopicsRequest {
	request := new(kmsg.CreateTopicsRequest)
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: 1, ReplicationFactor: 1})
	}
	return request
}

func TestTopicIsCreatedGrownAndDeletedAtEveryVersionThroughAnyBroker(t *testing.T) {
	t.Parallel()
	addresses := brokertest.Start(t, brokertest.Brokers(3)).Addrs()
	for version := range int16(8) {
		conn, name := wiretest.Dial(t, addresses[version%3]), fmt.Sprint("v", version)
		partitions := func() int { return len(metadataAtVersion(t, conn, 12, false, name).Topics[0].Partitions) }
		require.Empty(t, errorsInReply(wiretest.Ask[kmsg.Response](t, conn, version, topicCreation(name))))
		require.Equal(t, 1, partitions())
		grow := &kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: name, Count: 4}}}
		require.Empty(t, errorsInReply(wiretest.Ask[kmsg.Response](t, conn, version%4, grow)))
		require.Equal(t, 4, partitions())
		remove := &kmsg.DeleteTopicsRequest{TopicNames: []string{name}, Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: &name}}}
		require.Empty(t, errorsInReply(wiretest.Ask[kmsg.Response](t, conn, version%7, remove)))
		require.Zero(t, partitions())
	}
}

func TestValidationGivesTheFullAnswerAndChangesNothing(t *testing.T) {
	t.Parallel()
	conn := wiretest.Dial(t, brokertest.Start(t, brokertest.Topic("old", 1)).Addrs()[0])
	request := topicCreation("new", "old", "twice", "twice")
	request.ValidateOnly = true
	request.Topics[0].Configs = []kmsg.CreateTopicsRequestTopicConfig{{Name: "retention.ms", Value: new("5")}}
	results := wiretest.Ask[*kmsg.CreateTopicsResponse](t, conn, 5, request).Topics
	require.Len(t, results, 3)
	require.Equal(t, []int16{0, kerr.TopicAlreadyExists.Code, kerr.InvalidRequest.Code}, []int16{results[0].ErrorCode, results[1].ErrorCode, results[2].ErrorCode})
	require.Greater(t, len(results[0].Configs), 30)
	require.Contains(t, results[0].Configs, kmsg.CreateTopicsResponseTopicConfig{Name: "retention.ms", Value: new("5"), Source: int8(kmsg.ConfigSourceDynamicTopicConfig)})

	grow := &kmsg.CreatePartitionsRequest{ValidateOnly: true, Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: "old", Count: 2}}}
	require.Empty(t, errorsInReply(wiretest.Ask[kmsg.Response](t, conn, 3, grow)))
	topics := metadataAtVersion(t, conn, 12, false).Topics
	require.Len(t, topics, 1)
	require.Len(t, topics[0].Partitions, 1)
}

func TestAmbiguousDeletionDeletesNothing(t *testing.T) {
	t.Parallel()
	conn := wiretest.Dial(t, brokertest.Start(t, brokertest.Topic("t", 1)).Addrs()[0])
	byName, byID := kmsg.DeleteTopicsRequestTopic{Topic: new("t")}, kmsg.DeleteTopicsRequestTopic{TopicID: metadataAtVersion(t, conn, 12, false).Topics[0].TopicID}
	remove := func(topics ...kmsg.DeleteTopicsRequestTopic) []int16 {
		response := wiretest.Ask[*kmsg.DeleteTopicsResponse](t, conn, 6, &kmsg.DeleteTopicsRequest{Topics: topics})
		require.Len(t, response.Topics, 1)
		return errorsInReply(response)
	}
	for _, topics := range [][]kmsg.DeleteTopicsRequestTopic{{{}}, {byName, byName}, {byID, byID}, {byID, byName}, {{Topic: byName.Topic, TopicID: byID.TopicID}}} {
		require.Equal(t, []int16{kerr.InvalidRequest.Code}, remove(topics...))
	}
	require.Empty(t, remove(byID))
	require.Equal(t, []int16{kerr.UnknownTopicID.Code}, remove(byID))
}

func TestDeletionCanBeSwitchedOff(t *testing.T) {
	t.Parallel()
	conn := wiretest.Dial(t, brokertest.Start(t, brokertest.Topic("t", 1), brokertest.Setting("delete.topic.enable", "false")).Addrs()[0])
	request := &kmsg.DeleteTopicsRequest{TopicNames: []string{"t"}}
	require.Equal(t, []int16{kerr.InvalidRequest.Code}, errorsInReply(wiretest.Ask[kmsg.Response](t, conn, 2, request)))
	require.Equal(t, []int16{kerr.TopicDeletionDisabled.Code}, errorsInReply(wiretest.Ask[kmsg.Response](t, conn, 3, request)))
}

func TestOlderAlterConfigsClearsWhatItOmitsAndTheNewerDoesNot(t *testing.T) {
	t.Parallel()
	conn := wiretest.Dial(t, brokertest.Start(t, brokertest.Topics(broker.Topic{Name: "t", Settings: map[string]string{"retention.ms": "5"}})).Addrs()[0])
	const topic = kmsg.ConfigResourceTypeTopic
	overrides := func() map[string]string {
		values := map[string]string{}
		request := &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: topic, ResourceName: "t"}}}
		for _, entry := range wiretest.Ask[*kmsg.DescribeConfigsResponse](t, conn, 4, request).Resources[0].Configs {
			if entry.Source == kmsg.ConfigSourceDynamicTopicConfig {
				values[entry.Name] = *entry.Value
			}
		}
		return values
	}

	compact := []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "cleanup.policy", Op: kmsg.IncrementalAlterConfigOpAppend, Value: new("compact")}}
	var codes []int16
	for _, result := range wiretest.Ask[*kmsg.IncrementalAlterConfigsResponse](t, conn, 1, &kmsg.IncrementalAlterConfigsRequest{
		Resources: []kmsg.IncrementalAlterConfigsRequestResource{
			{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: "9"},
			{ResourceType: topic, ResourceName: "t", Configs: compact},
			{ResourceType: topic, ResourceName: "twice", Configs: append(compact, compact...)},
			{ResourceType: topic, ResourceName: "absent", Configs: compact},
		},
	}).Resources {
		codes = append(codes, result.ErrorCode)
	}
	require.Equal(t, []int16{kerr.InvalidRequest.Code, 0, kerr.InvalidRequest.Code, kerr.UnknownTopicOrPartition.Code}, codes)
	require.Equal(t, map[string]string{"retention.ms": "5", "cleanup.policy": "delete,compact"}, overrides())

	replace := func(value string) []int16 {
		return errorsInReply(wiretest.Ask[kmsg.Response](t, conn, 0, &kmsg.AlterConfigsRequest{Resources: []kmsg.AlterConfigsRequestResource{
			{ResourceType: topic, ResourceName: "t", Configs: []kmsg.AlterConfigsRequestResourceConfig{{Name: "segment.ms", Value: &value}}},
		}}))
	}
	require.Equal(t, []int16{kerr.InvalidConfig.Code}, replace("soon"))
	require.Empty(t, replace("7"))
	require.Equal(t, map[string]string{"segment.ms": "7"}, overrides())
}

func TestRefusalOfTheLongestNameStillFitsItsReply(t *testing.T) {
	t.Parallel()
	conn := wiretest.Dial(t, brokertest.Start(t).Addrs()[0])
	request := &kmsg.AlterConfigsRequest{Resources: []kmsg.AlterConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: strings.Repeat("n", math.MaxInt16)},
	}}
	result := wiretest.Ask[*kmsg.AlterConfigsResponse](t, conn, 0, request).Resources[0]
	require.Equal(t, kerr.InvalidRequest.Code, result.ErrorCode)
	require.Equal(t, request.Resources[0].ResourceName, result.ResourceName)
}
