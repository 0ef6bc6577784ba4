package restore

import (
	"cmp"
	"time"

	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/coordinator/offsets"
	"github.com/klamm/klamm/internal/backup/archive"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// groupBatchBytes is the size at which a batch of a coordinator's topic ends.
const groupBatchBytes = 16 << 10

// restoreGroups writes the coordinators' topics.
func (j *job) restoreGroups(store *storage.Store) (err error) {
	byName, names := map[string]archive.Topic{}, map[protocol.UUID]string{}
	for _, topic := range j.backup.Topics {
		byName[topic.Name], names[topic.ID] = topic, topic.Name
	}
	batches := map[storage.ID]*protocol.Builder{}
	flush := func(id storage.ID) {
		err = cmp.Or(err, j.appendBatch(store, id, batches[id].Finish()))
		delete(batches, id)
	}
	seeder := coordinator.Seeder{Write: func(name, shardKey string, key, value []byte) {
		topic := byName[name]
		id := logID(topic, coordinator.PartitionFor(shardKey, int32(len(topic.Partitions))))
		if batches[id] == nil {
			batches[id] = new(protocol.Builder)
		}
		if batches[id].Add(protocol.Record{Timestamp: time.Now().UnixMilli(), Key: key, Value: value}); batches[id].Size() >= groupBatchBytes {
			flush(id)
		}
	}}
	for _, group := range j.backup.Groups {
		positions := make([]offsets.Partition, len(group.Offsets))
		for i, at := range group.Offsets {
			positions[i] = offsets.Partition{
				TopicPartition: protocol.TopicPartition{Topic: names[at.TopicID], Partition: at.Partition}, TopicID: at.TopicID,
				Offset: at.Offset, LeaderEpoch: at.LeaderEpoch, Metadata: string(at.Metadata),
			}
		}
		if group.Share {
			seeder.ShareGroup(string(group.ID), positions)
			continue
		}
		for _, position := range positions {
			seeder.Commit(string(group.ID), position)
		}
	}
	for id := range batches {
		flush(id)
	}
	return err
}

func (j *job) appendBatch(store *storage.Store, id storage.ID, batch protocol.Batch) error {
	log, err := j.openLog(store, id)
	if err != nil {
		return err
	}
	appended, err := log.Append(storage.Append{Batch: batch, FromCoordinator: true})
	log.SetHighWatermark(appended.EndOffset)
	return err
}
