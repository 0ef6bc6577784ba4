package web

import (
	"github.com/klamm/klamm/broker/internal/metadata"
)

func (s *scrape) collectCluster(node Node, id string) {
	s.emit("active_controller", "1 on the node that leads the controllers.", one(node.Cluster.ActiveController()), "node", id)
	s.emit("cluster_version", "The version that the cluster has been upgraded to.", float64(node.Metadata.Image().ClusterVersion()), "node", id)

	var fenced, leaderless float64
	image := node.Metadata.Image()
	for _, broker := range image.Brokers() {
		fenced += one(broker.Fenced)
	}
	for topic := range image.Topics() {
		for _, partition := range topic.Partitions {
			leaderless += one(partition.Leader == metadata.NoLeader)
		}
	}
	s.emit("fenced_brokers", "Registered brokers that are out of service, as the node sees the cluster.", fenced, "node", id)
	s.emit("leaderless_partitions", "Partitions of the whole cluster that have no leader, as the node sees it.", leaderless, "node", id)

	counts := node.Cluster.ControllerCounts()
	if counts == nil {
		return
	}
	s.emit("controller_elections_total", "Times that the node has become the active controller.", float64(counts.Terms.Load()), "node", id)
	s.emit("isr_shrinks_total", "Removals from an ISR that the node has committed as the active controller.", float64(counts.ISRShrinks.Load()), "node", id)
	s.emit("isr_expansions_total", "Additions to an ISR that the node has committed as the active controller.", float64(counts.ISRExpansions.Load()), "node", id)
	s.emit("leader_elections_total", "New leaders that the node has given partitions as the active controller.", float64(counts.Elections.Load()), "node", id)
	s.emit("unclean_elections_total", "Partitions that the node, as the active controller, has left to replicas that may lack committed records.",
		float64(counts.UncleanElections.Load()), "node", id)
}
