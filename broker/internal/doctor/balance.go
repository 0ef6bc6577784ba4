package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/klamm/klamm/internal/balance"
	"github.com/klamm/klamm/protocol"
)

// A plan that changes a broker's load by less than these is not worth a finding.
const (
	minUnevenPartitions = 4
	minUnevenBytes      = 1_000_000_000
)

// checkBalance goes by the plan of klamm brokers balance, so it never asks for what that would not do.
func (e *examination) checkBalance() {
	if e.Group != "" || len(e.Image.Brokers()) < 2 || len(e.Survey.Silent) > 0 || !e.maySeeCluster() {
		return
	}
	cluster, steady := e.placement()
	if !steady {
		return
	}
	plan := balance.Even(cluster)
	var evidence []string
	worst := func(of func(balance.Load) int64, isFar func(now, even int64) bool, say func(id int32, now, even int64) string) {
		words, widest := "", int64(0)
		for _, broker := range cluster.Brokers {
			if now, even := of(plan.Before[broker.ID]), of(plan.After[broker.ID]); isFar(now, even) && max(now-even, even-now) >= widest {
				words, widest = say(broker.ID, now, even), max(now-even, even-now)
			}
		}
		if words != "" {
			evidence = append(evidence, words)
		}
	}
	// A broker leads nothing for some minutes after each restart, so only too many leaders count.
	worst(func(l balance.Load) int64 { return int64(l.Leaders) },
		func(now, even int64) bool { return isOverloaded(now, even, minUnevenPartitions) },
		func(id int32, now, even int64) string {
			return fmt.Sprintf("broker %d leads %d partitions, where %d would be even", id, now, even)
		})
	worst(func(l balance.Load) int64 { return int64(l.Replicas) },
		func(now, even int64) bool { return isLopsided(now, even, minUnevenPartitions) },
		func(id int32, now, even int64) string {
			return fmt.Sprintf("broker %d holds %s, where %d would be even", id, plural(int(now), "replica"), even)
		})
	worst(func(l balance.Load) int64 { return l.Bytes },
		func(now, even int64) bool { return isLopsided(now, even, minUnevenBytes) },
		func(id int32, now, even int64) string {
			return fmt.Sprintf("broker %d holds %s, where %s would be even", id, size(float64(now)), size(float64(even)))
		})
	if evidence == nil {
		return
	}
	advice := "Run klamm brokers balance to see the moves that even it out, and again with --execute to make them."
	if len(plan.Moves) == 0 {
		advice = "Run klamm brokers elect, which returns each partition to its preferred leader and copies nothing."
	}
	e.find(Finding{Kind: Unbalanced, Severity: Warning, Evidence: strings.Join(evidence, "; "), Advice: advice})
}

func isOverloaded(now, even, least int64) bool { return now-even >= least && 5*even < 3*now }

func isLopsided(now, even, least int64) bool {
	return isOverloaded(now, even, least) || even-now >= least && 2*now < even
}

// placement is not steady while replicas are on a broker that is down, or are being moved.
func (e *examination) placement() (cluster balance.Cluster, steady bool) {
	for _, broker := range e.Image.Brokers() {
		cluster.Brokers = append(cluster.Brokers, balance.Broker{ID: broker.ID, Rack: broker.Rack, Closed: !broker.Active() || e.Image.Cordoned(broker.ID)})
	}
	sizes := make(map[protocol.TopicPartition]int64, len(e.Survey.Partitions))
	for _, p := range e.Survey.Partitions {
		sizes[p.TopicPartition] = p.SizeBytes
	}
	for topic := range e.Image.Topics() {
		for index, p := range topic.Partitions {
			if p.Reassigning() || slices.ContainsFunc(p.Replicas, func(id int32) bool { return !e.Image.Broker(id).Active() }) {
				return cluster, false
			}
			name := protocol.TopicPartition{Topic: topic.Name, Partition: int32(index)}
			cluster.Partitions = append(cluster.Partitions, balance.Partition{TopicPartition: name, Replicas: p.Replicas, Leader: p.Leader, ISR: p.ISR, Bytes: sizes[name]})
		}
	}
	return cluster, true
}
