package api

import (
	"context"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// movePatience is how long a request waits for its moves, well within a client's timeout.
const movePatience = 5 * time.Second

// AlterReplicaLogDirs moves logs between this broker's directories. As in Kafka, success
// says that a move has begun. One that ends within a moment is answered with its outcome.
func init() {
	enter(row{
		key: kmsg.AlterReplicaLogDirs, minVersion: 0, maxVersion: 2,
		access: onCluster(kmsg.ACLOperationAlter),
		serve:  with((*call).alterReplicaLogDirs, refuseAlterReplicaLogDirs),
	})
}

func (c *call) alterReplicaLogDirs(request *kmsg.AlterReplicaLogDirsRequest) kmsg.Response {
	// Clients name a directory by its absolute path, and the store as it was given.
	usable := map[string]string{}
	for _, usage := range c.Replicas.Store().Dirs() {
		if usage.Err == nil {
			usable[absolutePath(usage.Path)] = usage.Path
		}
	}
	patient, cancel := context.WithTimeout(c, movePatience)
	defer cancel()
	return answerEachMove(request, func(partition protocol.TopicPartition, dir string) int16 {
		if err := c.moveLog(patient, partition, dir, usable[dir]); err != nil {
			return c.refused(err)
		}
		return 0
	})
}

// moveLog begins a move, and waits for it until patient ends.
func (c *call) moveLog(patient context.Context, name protocol.TopicPartition, dir, storeDir string) error {
	if storeDir == "" {
		for _, configured := range setting.LogDirs.Get(c.Settings()) {
			if absolutePath(configured) == dir {
				return protocol.Errorf(kerr.KafkaStorageError, "log directory %s is offline", dir)
			}
		}
		return protocol.Errorf(kerr.LogDirNotFound, "%q is not the absolute path of one of log.dirs", dir)
	}
	if c.isCordoned(dir) {
		return protocol.Errorf(kerr.InvalidReplicaAssignment, "log directory %s is cordoned", dir)
	}
	if c.image.Topic(name.Topic).Partition(name.Partition) == nil {
		return protocol.Errorf(kerr.UnknownTopicOrPartition, "there is no partition %s", name)
	}
	partition := c.Replicas.Partition(name)
	if partition == nil {
		return protocol.Errorf(kerr.ReplicaNotAvailable, "this broker holds no replica of %s", name)
	}
	handler, actor := c.Handler, c.actor()
	move := c.logMoves.Add(partition.ID(), storeDir, func(id storage.ID, dir string) error { return handler.carryLog(id, dir, actor) })
	select {
	case <-move.Done:
		return move.Err
	case <-patient.Done():
		return nil
	}
}

// carryLog may outlive the request, so it logs a failure as well.
func (h *Handler) carryLog(id storage.ID, dir string, actor events.Actor) error {
	old, _ := h.Replicas.Store().Locate(id)
	if err := h.Replicas.Store().Move(id, dir); err != nil {
		h.Logger.Warn().Err(err).Stringer("partition", id.TopicPartition).Str("dir", dir).Msg("cannot move a log to another directory")
		return protocol.Errorf(kerr.KafkaStorageError, "moving %s to %s: %w", id.TopicPartition, dir, err)
	}
	if old != dir {
		details := events.Details{"partition": strconv.Itoa(int(id.Partition)), "old": old, "new": dir}
		h.Events.Record(events.Event{Kind: events.LogMoved, Resource: "topic:" + id.Topic, Actor: actor, Details: details})
	}
	return nil
}

// answerEachMove answers once for each partition, by topic. One that is named
// twice goes to the later directory.
func answerEachMove(request *kmsg.AlterReplicaLogDirsRequest, move func(protocol.TopicPartition, string) int16) kmsg.Response {
	var order []protocol.TopicPartition
	destinations := map[protocol.TopicPartition]string{}
	for _, dir := range request.Dirs {
		for _, topic := range dir.Topics {
			for _, index := range topic.Partitions {
				name := protocol.TopicPartition{Topic: topic.Topic, Partition: index}
				if _, named := destinations[name]; !named {
					order = append(order, name)
				}
				destinations[name] = dir.Dir
			}
		}
	}
	response := kmsg.NewPtrAlterReplicaLogDirsResponse()
	positions := map[string]int{}
	for _, name := range order {
		at, listed := positions[name.Topic]
		if !listed {
			at, positions[name.Topic] = len(response.Topics), len(response.Topics)
			topic := kmsg.NewAlterReplicaLogDirsResponseTopic()
			topic.Topic = name.Topic
			response.Topics = append(response.Topics, topic)
		}
		result := kmsg.NewAlterReplicaLogDirsResponseTopicPartition()
		result.Partition, result.ErrorCode = name.Partition, move(name, destinations[name])
		response.Topics[at].Partitions = append(response.Topics[at].Partitions, result)
	}
	return response
}

func refuseAlterReplicaLogDirs(request *kmsg.AlterReplicaLogDirsRequest, err error) kmsg.Response {
	return answerEachMove(request, func(protocol.TopicPartition, string) int16 { return protocol.ErrorCode(err) })
}
