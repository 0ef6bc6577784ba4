package controller

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

const (
	// maxPartitionsPerRequest is Kafka's bound, and keeps a Raft entry small.
	maxPartitionsPerRequest = 10_000
	maxTopics               = 100_000
	maxPartitions           = 200_000
)

func checkPartitionsPerRequest(count int) error {
	if count > maxPartitionsPerRequest {
		return protocol.Errorf(kerr.PolicyViolation, "one request may create %d partitions, not %d", maxPartitionsPerRequest, count)
	}
	return nil
}

// checkRoom says whether the cluster may hold this many more topics and partitions.
func (d *decision) checkRoom(topics, partitions int) error {
	if d.Image.TopicCount()+topics > maxTopics || d.Image.PartitionCount()+partitions > maxPartitions {
		return protocol.Errorf(kerr.PolicyViolation, "the cluster may hold %d topics and %d partitions", maxTopics, maxPartitions)
	}
	return nil
}
