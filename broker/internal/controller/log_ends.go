package controller

import (
	"slices"

	"github.com/klamm/klamm/broker/internal/metadata"
)

// LogEnds is what one incarnation of a broker has said of its logs of
// [metadata.Partition.Contested] partitions.
type LogEnds struct {
	brokerEpoch int64
	ends        map[partitionKey]metadata.LogEnd
}

// NewLogEnds indexes a broker's report.
func NewLogEnds(brokerEpoch int64, ends []metadata.LogEnd) LogEnds {
	indexed := LogEnds{brokerEpoch, make(map[partitionKey]metadata.LogEnd, len(ends))}
	for _, end := range ends {
		indexed.ends[partitionKey{end.TopicID, end.Partition}] = end
	}
	return indexed
}

// ElectWhereLeaderless gives a leader to each partition that can now have one.
func (c Controller) ElectWhereLeaderless() []metadata.Record {
	d := c.begin()
	d.electWhereLeaderless()
	return d.finish()
}

func (d *decision) electWhereLeaderless() {
	d.eachPartition(func(topic *metadata.Topic, index int32, partition *metadata.Partition) {
		if partition.Leader == metadata.NoLeader {
			d.change(topic, index, nil)
		}
	})
}

// longestLog returns the member of the last known ELR whose log ends last, once
// all have said where theirs do. The last leader wins a tie.
//
// Each of those logs began with everything committed, and a crash takes only a
// log's tail. So if any of them is still whole, the longest is.
func (d *decision) longestLog(key partitionKey, p *draft) (longest int32, known bool) {
	// A replica that cannot answer counts as one that has lost its data.
	candidates := filter(p.LastKnownELR, func(broker int32) bool {
		return d.Image.Broker(broker) != nil && !slices.Contains(p.Offline, broker)
	})
	if len(candidates) == 1 {
		return candidates[0], true
	}
	furthest := int64(-1)
	for _, id := range candidates {
		report := d.LogEnds[id]
		end, reported := report.ends[key]
		// A log stays as it is until its broker restarts, or the partition has a leader.
		if !reported || report.brokerEpoch != d.Image.Broker(id).Epoch || end.LeaderEpoch != p.LeaderEpoch {
			return 0, false
		}
		if end.Offset > furthest {
			longest, furthest = id, end.Offset
		}
	}
	return longest, furthest >= 0
}
