package web

import (
	"github.com/klamm/klamm/protocol"
)

const logDirOnlineHelp = "0 for a log directory that has failed or hangs."

func (s *scrape) collectReplicas(node Node, id string) {
	hosted := node.Replicas.Partitions()
	var leading, short, underMin, offline float64
	for _, partition := range hosted {
		status := partition.Status()
		leading, underMin = leading+one(status.Leading), underMin+one(status.UnderMinISR)
		if state := status.State; state != nil {
			short += one(status.Leading && len(state.ISR) < len(state.Replicas)-len(state.Adding))
			offline += one(status.Err != nil || state.Leader < 0)
		}
	}
	s.emit("replicas", "Replicas on the node.", float64(len(hosted)), "node", id)
	s.emit("leader_partitions", "Partitions that the node leads.", leading, "node", id)
	s.emit("under_replicated_partitions", "Led partitions whose ISR lacks a replica.", short, "node", id)
	s.emit("under_min_isr_partitions", "Led partitions whose ISR is below min.insync.replicas.", underMin, "node", id)
	s.emit("offline_replicas", "Replicas that have failed, or whose partition has no leader.", offline, "node", id)
	s.emitHistogram("replication_duration_seconds", "Time from a leader's append to its commit, for a sample of the appends.", node.Replicas.ReplicationTime(), "node", id)
}

// collectDisks returns the bytes that each topic takes, or nil if they cannot be measured.
func (s *scrape) collectDisks(node Node, id string) (topicBytes map[protocol.UUID]int64) {
	for _, dir := range node.Replicas.DiskHealth() {
		labels := []string{"node", id, "dir", dir.Path}
		s.emit("disk_hung", "1 while a directory's disk does not answer.", one(dir.Hung()), labels...)
		s.emit("disk_full", "1 while producers are refused for lack of room in a directory.", one(dir.Full), labels...)
		if dir.HoldsLogs {
			s.emitHistogram("log_sync_duration_seconds", "Time that the sync of a file in a log directory takes.", dir.Syncs, labels...)
		}
	}
	if trouble := node.Replicas.DiskTrouble(); trouble.LogsHang() {
		// To measure the logs would be to wait for them.
		for _, dir := range trouble {
			s.emit("log_dir_online", logDirOnlineHelp, one(!dir.Hung()), "node", id, "dir", dir.Path)
		}
		return nil
	}
	topicBytes = map[protocol.UUID]int64{}
	for _, dir := range node.Replicas.Store().Dirs() {
		var used int64
		for log, size := range dir.LogBytes {
			topicBytes[log.TopicID] += size
			used += size
		}
		labels := []string{"node", id, "dir", dir.Path}
		s.emit("log_dir_online", logDirOnlineHelp, one(dir.Err == nil), labels...)
		s.emit("log_bytes", "Bytes of the logs in a directory.", float64(used), labels...)
		s.emit("disk_size_bytes", "Size of a log directory's disk.", float64(dir.TotalBytes), labels...)
		s.emit("disk_usable_bytes", "Room left on a log directory's disk.", float64(dir.UsableBytes), labels...)
	}
	return topicBytes
}
