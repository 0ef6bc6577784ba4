package active

import (
	"slices"
	"sync/atomic"

	"github.com/klamm/klamm/broker/internal/metadata"
)

// Counts is what a node has done while it was the active controller. So a sum over the nodes counts each change once.
type Counts struct {
	// Terms counts the times that the node has become the active controller.
	Terms                     atomic.Int64
	ISRShrinks, ISRExpansions atomic.Int64
	// UncleanElections counts the partitions that had to go on with replicas that may lack committed records.
	Elections, UncleanElections atomic.Int64
}

// Counts returns the controller's counters.
func (c *Controller) Counts() *Counts { return &c.counts }

// add takes a decision that has been committed.
func (c *Counts) add(p *proposal) {
	c.UncleanElections.Add(int64(p.losses))
	made := p.made
	for _, record := range made.Records {
		r, ok := record.(*metadata.PartitionRecord)
		if !ok {
			continue
		}
		oldTopic, topic := made.Old.TopicByID(r.TopicID), made.New.TopicByID(r.TopicID)
		if oldTopic == nil || topic == nil {
			continue
		}
		// Of several records for a partition, the last one counts.
		if old, now := oldTopic.Partition(r.Index), topic.Partition(r.Index); old != nil && now.PartitionEpoch == r.PartitionEpoch {
			c.addChange(old, now)
		}
	}
}

func (c *Counts) addChange(old, now *metadata.Partition) {
	if hasOthers(old.ISR, now.ISR) {
		c.ISRShrinks.Add(1)
	}
	if hasOthers(now.ISR, old.ISR) {
		c.ISRExpansions.Add(1)
	}
	if now.Leader != old.Leader && now.Leader != metadata.NoLeader {
		c.Elections.Add(1)
	}
}

func hasOthers(brokers, than []int32) bool {
	return slices.ContainsFunc(brokers, func(id int32) bool { return !slices.Contains(than, id) })
}
