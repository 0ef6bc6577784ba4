package controller

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// maxPartitionsPerRequest is Kafka's bound, and keeps a Raft entry small.
const maxPartitionsPerRequest = 10_000

func checkPartitionsPerRequest(count int) error {
	if count > maxPartitionsPerRequest {
		return protocol.Errorf(kerr.PolicyViolation, "one request may create %d partitions, not %d", maxPartitionsPerRequest, count)
	}
	return nil
}

// checkRoom says whether the cluster may hold this many more topics and partitions.
func (d *decision) checkRoom(topics, partitions int) error {
	if limit := setting.KlammMaxTopics.Get(d.settings()); topics > 0 && d.Image.TopicCount()+topics > limit {
		return protocol.Errorf(kerr.PolicyViolation, "the cluster may hold %d topics; delete some or raise klamm.max.topics", limit)
	}
	if limit := setting.KlammMaxPartitions.Get(d.settings()); d.Image.PartitionCount()+partitions > limit {
		return protocol.Errorf(kerr.PolicyViolation, "the cluster may hold %d partitions; delete topics or raise klamm.max.partitions", limit)
	}
	return nil
}
