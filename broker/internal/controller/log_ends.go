package controller

import (
	"slices"

	"github.com/klamm/klamm/broker/internal/metadata"
)

// LogEnds is what one incarnation of a broker has said of the logs for which
// [metadata.Partition.AwaitsLogEnd].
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

// UseLogEnds draws the consequences of the report that a broker has just made.
func (c Controller) UseLogEnds(brokerID int32) []metadata.Record {
	d := c.begin()
	d.eachPartition(func(topic *metadata.Topic, index int32, partition *metadata.Partition) {
		key := partitionKey{topic.ID, index}
		if partition.Leader == metadata.NoLeader {
			d.change(topic, index, nil)
		} else if end, ok := d.logEnd(brokerID, key, partition); ok && partition.AwaitsLogEnd(brokerID) && end.PartitionEpoch == partition.PartitionEpoch {
			d.change(topic, index, func(p *draft) { p.FormerISR = boundedBy(p.FormerISR, end.Offset) })
		}
	})
	return d.finish()
}

func (d *decision) electWhereLeaderless() {
	d.eachPartition(func(topic *metadata.Topic, index int32, partition *metadata.Partition) {
		if partition.Leader == metadata.NoLeader {
			d.change(topic, index, nil)
		}
	})
}

// logEnd returns what a registered broker has said of a log, since it last started and in the current leader epoch.
func (d *decision) logEnd(brokerID int32, key partitionKey, p *metadata.Partition) (metadata.LogEnd, bool) {
	report := d.LogEnds[brokerID]
	end, reported := report.ends[key]
	return end, reported && report.brokerEpoch == d.Image.Broker(brokerID).Epoch && end.LeaderEpoch == p.LeaderEpoch
}

// boundedBy notes that nothing has been committed at or beyond an offset.
func boundedBy(members []metadata.FormerMember, offset int64) []metadata.FormerMember {
	members = slices.Clone(members)
	for i, member := range members {
		if member.MaxOffset == metadata.UnknownOffset || member.MaxOffset > offset {
			members[i].MaxOffset = offset
		}
	}
	return members
}

// electLongestLog finds a leader when no replica can be trusted, as after every
// broker was killed at once. It reports false while it must wait for one of them.
func (d *decision) electLongestLog(key partitionKey, p *draft) bool {
	// By unregistering a broker, an operator says that it will not be back.
	registered := func(broker int32) bool { return d.Image.Broker(broker) != nil }
	lastKnown, former := filter(p.LastKnownELR, registered), filterFormer(p.FormerISR, registered)
	if len(lastKnown) == 0 {
		return false
	}
	leader, mayHaveLost := lastKnown[0], len(lastKnown) < len(p.LastKnownELR)
	if len(lastKnown)+len(former) > 1 {
		var end metadata.LogEnd
		var known bool
		if leader, end, known = d.longestLog(key, p, slices.Concat(asFormer(lastKnown), former)); !known {
			return false
		}
		mayHaveLost = mayHaveLost || containsAll(p.Offline, lastKnown) ||
			slices.ContainsFunc(p.FormerISR, func(member metadata.FormerMember) bool { return member.MaxOffset > end.Offset })
		former = boundedBy(former, end.Offset)
	}
	if !d.isLive(p, leader) {
		return false
	}
	// The others stay on the lists, since the leader may yet lose what it has before they have copied it.
	p.Leader, p.ISR, p.LastKnownELR, p.FormerISR = leader, []int32{leader}, lastKnown, former
	p.mayHaveLost = p.mayHaveLost || mayHaveLost
	return true
}

// longestLog returns the candidate that holds the most committed records, once all
// who matter have said where their logs end. The earlier candidate wins a tie.
//
// Each candidate once held everything committed, at least as recently as those after
// it, and a crash takes only a log's tail. So a log that lacks something of a later
// candidate's is a prefix of that one's. Length alone would not do: a deposed leader's
// log can be the longest and end in records that were never committed.
func (d *decision) longestLog(key partitionKey, p *draft, candidates []metadata.FormerMember) (broker int32, longest metadata.LogEnd, known bool) {
	if p.Leader != metadata.NoLeader {
		// Logs stand still only in an epoch that has no leader.
		return 0, longest, false
	}
	var offline []metadata.LogEnd
	// complete says that a sound log had every committed record on disk when its broker stopped.
	complete := false
	for _, candidate := range candidates {
		if known && candidate.MaxOffset != metadata.UnknownOffset && candidate.MaxOffset <= longest.Offset {
			continue
		}
		switch end, reported := d.logEnd(candidate.Broker, key, &p.Partition); {
		case !reported:
			return 0, longest, false
		case end.Offline || slices.Contains(p.Offline, candidate.Broker):
			offline = append(offline, end)
		default:
			complete = complete || end.Synced && slices.Contains(p.LastKnownELR, candidate.Broker)
			if !known || supersedes(p, end, longest) {
				broker, longest, known = candidate.Broker, end, true
			}
		}
	}
	// An offline log cannot lead, but is waited for if a restart or a repair could bring back more.
	// What it has beyond a complete log was never committed, unless its own high watermark says otherwise.
	return broker, longest, known && !slices.ContainsFunc(offline, func(end metadata.LogEnd) bool {
		uncommitted := complete && end.Synced && end.HighWatermark <= longest.Offset
		return !uncommitted && !longest.Covers(end)
	})
}

// supersedes reports whether a later candidate's log should lead in place of an earlier one's.
func supersedes(p *draft, later, earlier metadata.LogEnd) bool {
	// After a recovery the candidates' order may be out of date. The log of the latest leader
	// then has the best claim, since that one held all that was committed before it.
	if isRecoveryEpoch(p.LeaderEpoch) && len(later.Epochs) > 0 && len(earlier.Epochs) > 0 && later.Epochs[0].Epoch != earlier.Epochs[0].Epoch {
		return later.Epochs[0].Epoch > earlier.Epochs[0].Epoch
	}
	return later.Offset > earlier.Offset && later.Covers(earlier)
}
