package streams

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/streams/task"
)

type (
	activePartitions  = kmsg.StreamsGroupHeartbeatResponsePartitionsByUserEndpointActivePartition
	standbyPartitions = kmsg.StreamsGroupHeartbeatResponsePartitionsByUserEndpointStandbyPartition
)

// endpoints returns where interactive queries find each partition's state: an entry for each
// member that has an endpoint. A warm-up task counts as a standby.
func (g *Group) endpoints() []kmsg.StreamsGroupHeartbeatResponsePartitionsByUserEndpoint {
	entries := []kmsg.StreamsGroupHeartbeatResponsePartitionsByUserEndpoint{}
	for _, m := range g.SortedMembers() {
		if m.Endpoint == nil {
			continue
		}
		tasks := TasksOf(m.Assigned)
		for i := range tasks {
			tasks[i].Role = min(tasks[i].Role, task.Standby)
		}
		lists := task.List(task.Sorted(tasks))
		entry := kmsg.NewStreamsGroupHeartbeatResponsePartitionsByUserEndpoint()
		entry.UserEndpoint.Host, entry.UserEndpoint.Port = m.Endpoint.Host, m.Endpoint.Port
		entry.ActivePartitions = g.inputPartitions(lists[task.Active])
		for _, topic := range g.inputPartitions(lists[task.Standby]) {
			entry.StandbyPartitions = append(entry.StandbyPartitions, standbyPartitions(topic))
		}
		entries = append(entries, entry)
	}
	return entries
}

// inputPartitions returns what tasks read. A topic may have fewer partitions than its subtopology has tasks.
func (g *Group) inputPartitions(tasks []kmsg.TaskIDs) (topics []activePartitions) {
	partitionsOf := partitionsIn(g.Broker.Metadata())
	for _, ids := range tasks {
		for _, topic := range g.topology.inputs[ids.SubtopologyID] {
			if existing, _ := slices.BinarySearch(ids.Partitions, partitionsOf(topic)); existing > 0 {
				topics = append(topics, activePartitions{Topic: topic, Partitions: ids.Partitions[:existing]})
			}
		}
	}
	return topics
}
