package api

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// DescribeLogDirs gives the size of this broker's logs, by directory. v3 adds
// an error for the whole request, v4 the disk's space, and v5 cordons.
func init() {
	enter(row{
		key: kmsg.DescribeLogDirs, minVersion: 0, maxVersion: 5,
		access: onCluster(kmsg.ACLOperationDescribe),
		serve:  with((*call).describeLogDirs, refuseDescribeLogDirs),
	})
}

func (c *call) describeLogDirs(request *kmsg.DescribeLogDirsRequest) kmsg.Response {
	// A null list asks for every partition, and an empty one for none.
	var wanted map[protocol.TopicPartition]bool
	if request.Topics != nil {
		wanted = map[protocol.TopicPartition]bool{}
	}
	for _, topic := range request.Topics {
		for _, partition := range topic.Partitions {
			wanted[protocol.TopicPartition{Topic: topic.Topic, Partition: partition}] = true
		}
	}

	response, destinations := kmsg.NewPtrDescribeLogDirsResponse(), c.logMoves.Destinations()
	for _, usage := range c.Replicas.Dirs() {
		dir := kmsg.NewDescribeLogDirsResponseDir()
		dir.Dir = absolutePath(usage.Path)
		if usage.Err != nil {
			dir.ErrorCode = kerr.KafkaStorageError.Code
		} else {
			dir.TotalBytes, dir.UsableBytes = usage.TotalBytes, usage.UsableBytes
			dir.IsCordoned = c.isCordoned(dir.Dir)
			dir.Topics = describedLogs(usage.LogBytes, arriving(destinations, usage.Path), wanted)
		}
		response.Dirs = append(response.Dirs, dir)
	}
	return response
}

// arriving returns the logs that are being moved to a directory.
func arriving(destinations map[storage.ID]string, dir string) (logs []storage.ID) {
	for id, destination := range destinations {
		if destination == dir {
			logs = append(logs, id)
		}
	}
	return logs
}

// describedLogs lists the logs that have a size in a directory, and as future ones those that are yet to arrive.
func describedLogs(sizes map[storage.ID]int64, future []storage.ID, wanted map[protocol.TopicPartition]bool) (topics []kmsg.DescribeLogDirsResponseDirTopic) {
	byName := func(a, b storage.ID) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	}
	logs := slices.AppendSeq(future, maps.Keys(sizes))
	slices.SortFunc(logs, byName)
	for _, id := range slices.Compact(logs) {
		if wanted != nil && !wanted[protocol.TopicPartition{Topic: id.Topic, Partition: id.Partition}] {
			continue
		}
		if len(topics) == 0 || topics[len(topics)-1].Topic != id.Topic {
			topic := kmsg.NewDescribeLogDirsResponseDirTopic()
			topic.Topic = id.Topic
			topics = append(topics, topic)
		}
		// The lag stays 0: a move copies files, and has no offset to report.
		size, present := sizes[id]
		partition := kmsg.NewDescribeLogDirsResponseDirTopicPartition()
		partition.Partition, partition.Size, partition.IsFuture = id.Partition, size, !present
		topic := &topics[len(topics)-1]
		topic.Partitions = append(topic.Partitions, partition)
	}
	return topics
}

// absolutePath returns the name by which clients know a log directory.
func absolutePath(dir string) string {
	if absolute, err := filepath.Abs(dir); err == nil {
		return absolute
	}
	return dir
}

func (c *call) isCordoned(absolute string) bool {
	return slices.ContainsFunc(setting.CordonedLogDirs.Get(c.Settings()), func(dir string) bool {
		return dir == "*" || absolutePath(dir) == absolute
	})
}

func refuseDescribeLogDirs(_ *kmsg.DescribeLogDirsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrDescribeLogDirsResponse()
	response.ErrorCode = protocol.ErrorCode(err)
	return response
}
