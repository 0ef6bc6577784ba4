package powercut

import (
	"maps"
	"slices"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// awaitInSync waits until every broker lists a leader and a replica in sync on
// each broker, for each partition.
func (c *clients) awaitInSync() {
	for _, broker := range c.plain.SeedBrokers() {
		c.cluster.processes[0].Await("every replica to be in sync", func() bool {
			response, err := kmsg.NewPtrMetadataRequest().RequestWith(c.ctx, broker)
			require.NoError(c, err)
			return !slices.ContainsFunc(response.Topics, func(topic kmsg.MetadataResponseTopic) bool {
				return slices.ContainsFunc(topic.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool {
					return p.Leader < 0 || len(p.ISR) < len(c.cluster.addrs)
				})
			})
		})
	}
}

// foundLines reads a topic to its end, as kcat does by default: without the records of aborted transactions.
func (c *clients) foundLines(topic string) []string {
	return c.kcat(nil, "-C", "-e", "-t", topic)
}

// foundPayments first lets the coordinator finish a commit whose markers it had yet to write.
func (c *clients) foundPayments() []string {
	c.cluster.processes[0].Await("the last transaction to end", func() bool {
		stable, stableErr := c.admin.ListCommittedOffsets(c.ctx, paymentsTopic)
		ends, endsErr := c.admin.ListEndOffsets(c.ctx, paymentsTopic)
		return stableErr == nil && endsErr == nil && stable.Error() == nil && ends.Error() == nil &&
			stable[paymentsTopic][0].Offset == ends[paymentsTopic][0].Offset
	})
	return c.foundLines(paymentsTopic)
}

func (c *clients) foundOffsets() map[string]int64 {
	found := map[string]int64{}
	for group := range maps.Keys(c.acknowledged.Offsets) {
		offsets, err := c.admin.FetchOffsets(c.ctx, group)
		require.NoError(c, err)
		require.NoError(c, offsets.Error())
		offsets.Each(func(offset kadm.OffsetResponse) { found[group] = offset.At })
	}
	return found
}

func (c *clients) foundAccepted() int64 {
	request := kmsg.NewPtrDescribeShareGroupOffsetsRequest()
	request.Groups = []kmsg.DescribeShareGroupOffsetsRequestGroup{{
		GroupID: shareGroup, Topics: []kmsg.DescribeShareGroupOffsetsRequestGroupTopic{{Topic: jobsTopic, Partitions: []int32{0}}},
	}}
	var found kmsg.DescribeShareGroupOffsetsResponseGroupTopicPartition
	c.cluster.processes[0].Await("the share coordinator to load", func() bool {
		response, err := request.RequestWith(c.ctx, c.plain)
		require.NoError(c, err)
		require.NoError(c, kerr.ErrorForCode(response.Groups[0].ErrorCode))
		found = response.Groups[0].Topics[0].Partitions[0]
		return !kerr.IsRetriable(kerr.ErrorForCode(found.ErrorCode))
	})
	require.NoError(c, kerr.ErrorForCode(found.ErrorCode))
	return found.StartOffset
}
