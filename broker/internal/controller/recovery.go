package controller

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/klamm/klamm/broker/internal/metadata"
)

// A recovery goes on from an image that may lack the last decisions of controllers
// which are gone. It skips more of each number than those can have handed out.
const (
	skippedProducerIDs = 1 << 32
	// Leader and partition epochs go to the next multiple of this but one.
	recoveryEpochStep = 1 << 20
)

// isRecoveryEpoch reports whether a partition has had no leader since a recovery.
func isRecoveryEpoch(leaderEpoch int32) bool {
	return leaderEpoch > 0 && leaderEpoch%recoveryEpochStep == 0
}

// Recover returns the records that make an image safe to go on from, although later
// ones may be lost. It trusts no ISR: each partition is without a leader until its
// replicas have said where their logs end. Those on lostBrokers are not waited for.
func Recover(image *metadata.Image, lostBrokers []int32) ([]metadata.Record, error) {
	for _, id := range lostBrokers {
		if image.Broker(id) == nil {
			return nil, fmt.Errorf("broker %d is not registered", id)
		}
	}
	records := []metadata.Record{&metadata.ProducerIDsRecord{Next: image.NextProducerID() + skippedProducerIDs}}
	for _, registered := range image.Brokers() {
		if slices.Contains(lostBrokers, registered.ID) {
			records = append(records, &metadata.RemoveBrokerRecord{ID: registered.ID})
			continue
		}
		broker := *registered
		broker.Fenced = true
		records = append(records, &metadata.BrokerRecord{Broker: broker})
	}
	for topic := range image.Topics() {
		if topic.ReadOnly() {
			// The lost decisions may have promoted it, and the source's records must not follow local ones.
			records = append(records, inState(topic, metadata.Stopped, "the controllers were rebuilt from metadata that may lack this topic's promotion"))
		}
		for index, old := range topic.Partitions {
			epoch := (int64(max(old.LeaderEpoch, old.PartitionEpoch))/recoveryEpochStep + 2) * recoveryEpochStep
			if epoch > math.MaxInt32-recoveryEpochStep {
				return nil, errors.New("the partitions' epochs are used up")
			}
			p := *old
			p.Leader, p.LeaderEpoch, p.PartitionEpoch = metadata.NoLeader, int32(epoch), int32(epoch)
			p.LastKnownELR = within(union(nil, slices.Concat([]int32{old.Leader}, old.ISR, old.ELR, old.LastKnownELR, old.Replicas)...), old.Replicas)
			p.ISR, p.ELR, p.FormerISR = nil, nil, nil
			records = append(records, &metadata.PartitionRecord{TopicID: topic.ID, Index: int32(index), Partition: p})
		}
	}
	return records, nil
}
