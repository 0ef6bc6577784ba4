package reference

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// What must differ between two brokers, or between two runs of one, is listed
// here. A step may mask more with its mask and mine options.

// masked stands for any value but the field's default.
const masked = "*"

// isMasked reports whether only a field's presence is compared: prose, which is
// Klamm's own, and what describes the machine or the metadata log.
func isMasked(name string) bool {
	switch name {
	case "Documentation", "StatusDetail", "Dir", "TotalBytes", "UsableBytes", "FinalizedFeaturesEpoch":
		return true
	}
	return strings.HasSuffix(name, "ErrorMessage")
}

// isTime reports whether a field holds a timestamp.
func isTime(name string) bool { return strings.HasSuffix(name, "Timestamp") || name == "LogAppendTime" }

// dropLaterAborts takes out of a fetch the aborted transactions that begin after
// its records. How many of them Kafka lists depends on its offset index.
func dropLaterAborts(response *kmsg.FetchResponse) {
	for _, topic := range response.Topics {
		for i := range topic.Partitions {
			partition, last := &topic.Partitions[i], int64(-1)
			for _, batch := range wholeBatches(partition.RecordBatches) {
				if len(batch) >= lastOffsetDeltaEnd {
					last = int64(binary.BigEndian.Uint64(batch)) + int64(binary.BigEndian.Uint32(batch[lastOffsetDeltaEnd-4:]))
				}
			}
			partition.AbortedTransactions = slices.DeleteFunc(partition.AbortedTransactions,
				func(aborted kmsg.FetchResponseTopicPartitionAbortedTransaction) bool {
					return aborted.FirstOffset > last
				})
		}
	}
}

// unordered is the lists that Kafka fills from a hash table, by API and path.
// They are sorted before they are compared; every other list keeps its order.
var unordered = setOf(
	"Produce.Topics", "Produce.Topics.Partitions",
	"Fetch.Brokers",
	"Fetch.Topics.Partitions.AbortedTransactions", // no hash order, but the difference aborted-list
	"ListOffsets.Topics", "ListOffsets.Topics.Partitions",
	"Metadata.Brokers", "Metadata.Topics", "Metadata.Topics.Partitions",
	"OffsetFetch.Topics", "OffsetFetch.Topics.Partitions", "OffsetFetch.Groups.Topics", "OffsetFetch.Groups.Topics.Partitions",
	"JoinGroup.Members",
	"DescribeGroups.Groups", "DescribeGroups.Groups.Members",
	"ListGroups.Groups",
	"DeleteGroups.Groups",
	"SASLHandshake.SupportedMechanisms",
	"ApiVersions.SupportedFeatures", "ApiVersions.FinalizedFeatures",
	"CreateTopics.Topics",
	"DeleteTopics.Topics",
	"CreatePartitions.Topics",
	"DeleteRecords.Topics", "DeleteRecords.Topics.Partitions",
	"AddPartitionsToTxn.Topics", "AddPartitionsToTxn.Topics.Partitions",
	"AddPartitionsToTxn.Transactions.Topics", "AddPartitionsToTxn.Transactions.Topics.Partitions",
	"WriteTxnMarkers.Markers", "WriteTxnMarkers.Markers.Topics", "WriteTxnMarkers.Markers.Topics.Partitions",
	"DescribeACLs.Resources", "DescribeACLs.Resources.ACLs",
	"DeleteACLs.Results.MatchingACLs",
	"DescribeConfigs.Resources.Configs",
	"AlterReplicaLogDirs.Topics", "AlterReplicaLogDirs.Topics.Partitions",
	"DescribeLogDirs.Dirs.Topics", "DescribeLogDirs.Dirs.Topics.Partitions",
	"ElectLeaders.Topics",
	"DescribeClientQuotas.Entries", "DescribeClientQuotas.Entries.Entity", "DescribeClientQuotas.Entries.Values",
	"AlterClientQuotas.Entries", "AlterClientQuotas.Entries.Entity",
	"DescribeUserSCRAMCredentials.Results", "DescribeUserSCRAMCredentials.Results.CredentialInfos",
	"AlterUserSCRAMCredentials.Results",
	"DescribeQuorum.Nodes", "DescribeQuorum.Topics.Partitions.CurrentVoters",
	"DescribeCluster.Brokers",
	"DescribeProducers.Topics.Partitions.ActiveProducers",
	"DescribeTransactions.TransactionStates.Topics", "DescribeTransactions.TransactionStates.Topics.Partitions",
	"ListTransactions.TransactionStates", "ListTransactions.UnknownStateFilters",
	"ConsumerGroupHeartbeat.Assignment.Topics", "ConsumerGroupHeartbeat.Assignment.Topics.Partitions",
	"ConsumerGroupDescribe.Groups", "ConsumerGroupDescribe.Groups.Members", "ConsumerGroupDescribe.Groups.Members.SubscribedTopics",
	"ConsumerGroupDescribe.Groups.Members.Assignment.TopicPartitions",
	"ConsumerGroupDescribe.Groups.Members.Assignment.TopicPartitions.Partitions",
	"ConsumerGroupDescribe.Groups.Members.TargetAssignment.TopicPartitions",
	"ConsumerGroupDescribe.Groups.Members.TargetAssignment.TopicPartitions.Partitions",
	"ListConfigResources.ConfigResources",
	"ShareGroupHeartbeat.Assignment.TopicPartitions", "ShareGroupHeartbeat.Assignment.TopicPartitions.Partitions",
	"ShareGroupDescribe.Groups", "ShareGroupDescribe.Groups.Members", "ShareGroupDescribe.Groups.Members.SubscribedTopicNames",
	"ShareGroupDescribe.Groups.Members.Assignment.TopicPartitions",
	"ShareGroupDescribe.Groups.Members.Assignment.TopicPartitions.Partitions",
	"ShareFetch.Topics", "ShareFetch.Topics.Partitions",
	"ShareAcknowledge.Topics", "ShareAcknowledge.Topics.Partitions",
	"DescribeShareGroupOffsets.Groups.Topics", "DescribeShareGroupOffsets.Groups.Topics.Partitions",
	"AlterShareGroupOffsets.Topics", "AlterShareGroupOffsets.Topics.Partitions",
	"DeleteShareGroupOffsets.Topics",
	"StreamsGroupHeartbeat.ActiveTasks", "StreamsGroupHeartbeat.StandbyTasks", "StreamsGroupHeartbeat.PartitionsByUserEndpoint",
	"StreamsGroupHeartbeat.PartitionsByUserEndpoint.ActivePartitions", "StreamsGroupHeartbeat.PartitionsByUserEndpoint.StandbyPartitions",
	"StreamsGroupDescribe.Groups", "StreamsGroupDescribe.Groups.Members", "StreamsGroupDescribe.Groups.Members.ClientTags",
)

func setOf(members ...string) map[string]bool {
	set := make(map[string]bool, len(members))
	for _, member := range members {
		set[member] = true
	}
	return set
}
