package web

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/klamm/klamm/broker/internal/doctor"
)

// maxLagSeries bounds the pairs of group and topic, whose names clients choose.
const maxLagSeries = 2000

func (s *scrape) collectLag(report doctor.Report) {
	type series struct{ group, topic string }
	records, seconds := map[series]int64{}, map[series]float64{}
	unknown := map[series]float64{}
	for _, g := range report.Groups {
		for _, p := range g.Partitions {
			if key := (series{g.Group, p.Topic}); p.Lag == nil {
				unknown[key]++
			} else {
				records[key], seconds[key] = records[key]+*p.Lag, max(seconds[key], *p.LagSeconds)
			}
		}
	}
	for key := range unknown {
		records[key] = math.MaxInt64 // so that it is not among those left out
	}
	worstFirst := slices.SortedFunc(maps.Keys(records), func(a, b series) int {
		return cmp.Or(cmp.Compare(records[b], records[a]), cmp.Compare(a.group, b.group), cmp.Compare(a.topic, b.topic))
	})
	for _, key := range worstFirst[:min(len(worstFirst), maxLagSeries)] {
		s.emit("group_lag_unknown_partitions", "Partitions in which a group's lag is unknown, as it is in an offline one.", unknown[key], "group", key.group, "topic", key.topic)
		if unknown[key] > 0 {
			continue // a sum of the other partitions would look like a lag that has fallen
		}
		s.emit("group_lag_records", "Records that a group has yet to commit.", float64(records[key]), "group", key.group, "topic", key.topic)
		s.emit("group_lag_seconds", "How long a group's oldest uncommitted record has waited.", seconds[key], "group", key.group, "topic", key.topic)
	}
	s.emit("group_lag_omitted", "Pairs of group and topic left out, as those with the least lag.", float64(max(len(worstFirst)-maxLagSeries, 0)))
}

func (s *scrape) collectRebalances(node Node, id string) {
	for cause, count := range node.Coordinator.RebalanceCounts().All {
		s.emit("group_rebalances_total", "Rebalances of the groups that the node coordinates, by the cause that began each.", float64(count),
			"node", id, "cause", strings.ReplaceAll(string(cause), " ", "-"))
	}
}
