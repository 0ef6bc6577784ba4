package replica

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// update is what one change of metadata asks of one partition.
type update struct {
	partition *Partition
	state     *metadata.Partition
	settings  *topicSettings
	before    *role
}

// Apply brings the partitions in line with the metadata. Calls come one at a
// time. The first leads from the empty image to one that holds this broker's
// new registration.
//
// It leaves the recovery and removal of logs to the background. A partition whose
// log is not yet open answers NOT_LEADER_OR_FOLLOWER, and takes its latest role once it is.
func (s *Set) Apply(change metadata.Change) {
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.running.Err() != nil {
		return
	}
	if notify := s.options.OnChange; notify != nil {
		notify(change)
	}
	s.image.Store(change.New)
	if change.BrokerConfigs {
		s.configure()
	} else if change.Brokers {
		s.resizeFetchers()
	}

	// Removals come first: a topic that was created again wants its old name's directory.
	if !s.applied {
		s.setStraysAside(change.New)
	}
	s.removeUnassigned(change)
	s.traffic.dropDeleted(change)
	updates := s.plan(change)
	changes := make([]roleChange, len(updates))
	for i, u := range updates {
		changes[i] = roleChange{u.partition, func() { u.partition.update(u.state, u.settings) }, standInFor(u.before)}
		changes[i].standIn.state, changes[i].standIn.settings = u.state, u.settings
	}
	s.changeRoles(changes...)
	for _, u := range updates {
		if u.before.state == nil {
			s.open(u.partition)
		}
	}

	for _, u := range updates {
		if key := keyOf(u.partition.id); s.hosted(key) != u.partition {
			s.partitions.Store(key, u.partition)
		}
	}
	for _, u := range updates {
		s.announce(u.partition, u.before)
	}

	s.applied = true
	if change.Brokers {
		s.tick()
	}
}

// setStraysAside deals with the logs that a start finds and the image does not place here.
func (s *Set) setStraysAside(image *metadata.Image) {
	// On a disk that ignores case, the first release could leave one topic's id in
	// the directory of another. Opening that other topic would delete it.
	belongs := func(id storage.ID) bool { return s.assigned(image, id) && image.TopicByID(id.TopicID).Name == id.Topic }
	for _, id := range s.store.List() {
		if belongs(id) {
			continue
		}
		// Taking a damaged id for another topic's would leave an empty replica that the controller trusts.
		if id = s.store.ConfirmID(id); !belongs(id) {
			s.removeMissed(image, id)
		}
	}
}

// removeMissed removes a log that the broker was not seen to lose. It deletes one whose topic is
// known to have been deleted, and keeps any other. Most of those were moved, but the only
// copy of a topic that restored controllers have forgotten looks just the same.
func (s *Set) removeMissed(image *metadata.Image, id storage.ID) {
	if image.WasDeleted(id.TopicID) {
		s.removeLogSoon(id, s.store.Delete)
	} else {
		s.removeLogSoon(id, s.store.SetAside)
	}
}

// removeUnassigned deletes the logs that a change takes away from this broker.
// A snapshot shows no more than a start does, so what it takes may be set aside.
func (s *Set) removeUnassigned(change metadata.Change) {
	for _, topicID := range change.Topics {
		if topic := change.Old.TopicByID(topicID); topic != nil {
			for index, state := range topic.Partitions {
				if id := logID(topic, index); slices.Contains(state.Replicas, s.options.NodeID) && !s.assigned(change.New, id) {
					s.remove(change, id)
				}
			}
		}
	}
}

func (s *Set) assigned(image *metadata.Image, id storage.ID) bool {
	state := image.TopicByID(id.TopicID).Partition(id.Partition)
	return state != nil && slices.Contains(state.Replicas, s.options.NodeID)
}

func (s *Set) remove(change metadata.Change, id storage.ID) {
	if partition := s.hosted(keyOf(id)); partition != nil {
		s.partitions.Delete(keyOf(id))

		before := partition.role.Load()
		if change.New.TopicByID(id.TopicID) == nil {
			partition.retireUnlessHung(kerr.UnknownTopicOrPartition)
		} else {
			partition.retireUnlessHung(kerr.NotLeaderForPartition)
		}
		s.announce(partition, before)
	}
	if change.ViaSnapshot {
		s.removeMissed(change.New, id)
	} else {
		s.removeLogSoon(id, s.store.Delete)
	}
}

func (s *Set) removeLogSoon(id storage.ID, remove func(storage.ID) error) {
	s.disks.submit(id, func() {
		if err := remove(id); err != nil {
			s.options.Logger.Error().Err(err).Stringer("partition", id.TopicPartition).Msg("cannot remove a log")
		}
	})
}

// plan lists the hosted partitions whose state or settings have changed.
func (s *Set) plan(change metadata.Change) []update {
	var updates []update
	if change.BrokerConfigs || !s.applied {
		for topic := range change.New.Topics() {
			updates = s.planTopic(updates, change.New, topic)
		}
		return updates
	}
	for _, topicID := range change.Topics {
		if topic := change.New.TopicByID(topicID); topic != nil {
			updates = s.planTopic(updates, change.New, topic)
		}
	}
	return updates
}

func (s *Set) planTopic(updates []update, image *metadata.Image, topic *metadata.Topic) []update {
	var settings *topicSettings
	for index, state := range topic.Partitions {
		if !slices.Contains(state.Replicas, s.options.NodeID) {
			continue
		}
		if settings == nil {
			settings = readTopicSettings(s.options.Settings(), image.Configs(kmsg.ConfigResourceTypeTopic, topic.Name))
			if topic.ReadOnly() {
				settings.mirror(image, topic)
			}
		}
		settings = settings.forPartition(state)
		id := logID(topic, index)
		partition := s.hosted(keyOf(id))
		if partition == nil {
			partition = newPartition(s, id)
		}
		partition = partition.successor(state)
		partition.noteRejoined(state)
		if before := partition.role.Load(); before.state != state || *before.settings != *settings {
			updates = append(updates, update{partition, state, settings, before})
		}
	}
	return updates
}

// announce tells the fetchers, the coordinators and the controller what they
// must know of a partition's change of role.
func (s *Set) announce(partition *Partition, before *role) {
	after := partition.role.Load()
	newEpoch := before.leaderEpoch() != after.leaderEpoch()

	if before.source() != after.source() || newEpoch {
		s.follow(partition)
	}

	if notify := s.options.OnLeadership; notify != nil {
		if before.leading != after.leading || after.leading && newEpoch {
			notify(partition, after.leaderEpoch(), after.leading)
		}
	}
	if before.contests(s.options.NodeID) != after.contests(s.options.NodeID) {
		s.noteContested(partition, after)
	}
	if after.postponed() {
		s.reopenSoon()
	}
	if after.failed() && !before.failed() {
		s.options.Controller.ReplicaFailed(partition.id.TopicID, partition.id.Partition)
		if partition.isAt(Offline) {
			s.tasks.Go(partition.replace)
		}
	}
}

func logID(topic *metadata.Topic, index int) storage.ID {
	return storage.ID{TopicPartition: protocol.TopicPartition{Topic: topic.Name, Partition: int32(index)}, TopicID: topic.ID}
}
