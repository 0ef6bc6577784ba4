// Package sharestate keeps what share groups have done with their records. A
// [State] is one partition of __share_group_state, and is used only under its
// shard's lock.
//
// It judges nothing: the leader of a partition decides what becomes of each
// record, and this package makes that durable and fences the leaders before it.
// The topic is not compacted, since an update means nothing without the records
// before it. From time to time every state is written anew and the rest deleted.
package sharestate

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// State is the share-partitions of one shard.
type State struct {
	shard   *shard.Shard
	broker  view.Broker
	entries map[Key]*entry
	// byTopic holds the keys of entries.
	byTopic map[protocol.UUID]map[Key]struct{}
	// records counts those in the log, as far as it has not been pruned.
	records int
	pruning *shard.Timer
}

type entry struct {
	// Progress has batches that are replaced and never changed, so callers may keep them.
	Progress
	snapshotEpoch int32
	// updates counts those since the last snapshot.
	updates int
}

// New returns the state of an empty log.
func New(s *shard.Shard, broker view.Broker) *State {
	state := &State{shard: s, broker: broker, entries: map[Key]*entry{}, byTopic: map[protocol.UUID]map[Key]struct{}{}}
	state.pruning = s.NewTimer(state.prune)
	return state
}

// Apply implements shard.State.
func (s *State) Apply(r *protocol.Record, _ int64) error {
	kind := record.TypeOf(r.Key)
	if kind != snapshotType && kind != updateType || record.Version(r.Value) > 0 { // from a later Kafka
		return nil
	}
	key, err := decodeKey(r.Key)
	if err != nil {
		return err
	}
	s.records++
	if r.Value == nil {
		delete(s.entries, key)
		if delete(s.byTopic[key.TopicID], key); len(s.byTopic[key.TopicID]) == 0 {
			delete(s.byTopic, key.TopicID)
		}
		return nil
	}
	progress, snapshotEpoch, err := decodeProgress(kind, r.Value)
	if err != nil {
		return fmt.Errorf("decoding the state of %q: %w", key, err)
	}
	if e := s.entries[key]; e != nil && kind == updateType {
		e.Progress = e.after(progress)
		e.updates++
	} else {
		s.entries[key] = &entry{Progress: progress, snapshotEpoch: snapshotEpoch}
		if s.byTopic[key.TopicID] == nil {
			s.byTopic[key.TopicID] = map[Key]struct{}{}
		}
		s.byTopic[key.TopicID][key] = struct{}{}
	}
	return nil
}

// after returns the progress once an update has been laid over it.
func (p Progress) after(update Progress) Progress {
	if update.StartOffset >= p.StartOffset { // or it was overtaken on its way
		p.StartOffset, p.DeliveryCompleteCount = update.StartOffset, update.DeliveryCompleteCount
	}
	p.LeaderEpoch = max(p.LeaderEpoch, update.LeaderEpoch)
	p.Batches = merge(p.Batches, update.Batches, p.StartOffset)
	return p
}

// EndTransaction implements shard.State. No transaction writes to this log.
func (s *State) EndTransaction(protocol.Marker) {}

// Loaded implements shard.State.
func (s *State) Loaded() {
	var deleted []view.Topic
	metadata := s.broker.Metadata()
	for id := range s.byTopic {
		if _, exists := metadata.TopicByID(id); !exists {
			deleted = append(deleted, view.Topic{ID: id})
		}
	}
	s.DropDeletedTopics(deleted)
}

// Dropped implements shard.State.
func (s *State) Dropped() {}

// Do carries out a command.
func (s *State) Do(c Command) (Progress, error) {
	e := s.entries[c.Key]
	if topic, _ := s.broker.Metadata().TopicByID(c.TopicID); c.Operation != Delete && (c.Partition < 0 || c.Partition >= topic.Partitions) {
		return Progress{}, protocol.Errorf(kerr.UnknownTopicOrPartition, "topic %s has no partition %d", c.TopicID, c.Partition)
	}
	switch c.Operation {
	case Create, Reset:
		return Progress{}, s.initialize(e, c)
	case Claim, Write:
		if err := e.admit(c); err != nil {
			return Progress{}, err
		}
		if c.Operation == Write {
			return Progress{}, s.update(e, c.Key, c.Progress)
		}
		return s.claim(e, c)
	case Summarize:
		if e == nil {
			return Progress{StartOffset: Unset, DeliveryCompleteCount: Unset}, nil
		}
		summary := e.Progress
		summary.Batches = nil
		return summary, nil
	case Delete:
		if e != nil {
			s.shard.Add(c.encodeKey(snapshotType), nil)
		}
		return Progress{}, s.flush()
	}
	return Progress{}, protocol.Errorf(kerr.InvalidRequest, "there is no operation %d on share state", c.Operation)
}

func (s *State) initialize(e *entry, c Command) error {
	switch {
	case e == nil:
	case c.Operation == Create, c.StateEpoch == e.StateEpoch:
		return nil
	case c.StateEpoch < e.StateEpoch:
		return protocol.Errorf(kerr.FencedStateEpoch, "%q is already at state epoch %d", c.Key, e.StateEpoch)
	}
	fresh := Progress{StateEpoch: c.StateEpoch, StartOffset: c.StartOffset}
	if c.Operation == Create || c.StartOffset < 0 {
		fresh.StartOffset, fresh.DeliveryCompleteCount = Unset, Unset
	}
	s.addSnapshot(e, c.Key, fresh)
	return s.flush()
}

// admit checks that a command comes from the partition's latest leader.
func (e *entry) admit(c Command) error {
	switch {
	case e == nil:
		return protocol.Errorf(kerr.InvalidRequest, "group %q has no state in this partition; a member must subscribe to the topic first", c.Group)
	case c.LeaderEpoch < e.LeaderEpoch:
		return protocol.Errorf(kerr.FencedLeaderEpoch, "%q belongs to the leader in epoch %d", c.Key, e.LeaderEpoch)
	case c.Operation == Write && c.StateEpoch != e.StateEpoch:
		return protocol.Errorf(kerr.FencedStateEpoch, "the start offset of %q has been reset", c.Key)
	case !inOrder(c.Batches):
		return protocol.Errorf(kerr.InvalidRequest, "the batches for %q are out of order", c.Key)
	}
	return nil
}

func (s *State) claim(e *entry, c Command) (Progress, error) {
	if c.LeaderEpoch > e.LeaderEpoch {
		unchanged := Progress{LeaderEpoch: c.LeaderEpoch, StartOffset: e.StartOffset, DeliveryCompleteCount: e.DeliveryCompleteCount}
		if err := s.update(e, c.Key, unchanged); err != nil {
			return Progress{}, err
		}
	}
	return s.entries[c.Key].Progress, nil
}

func (s *State) update(e *entry, key Key, update Progress) error {
	if e.updates >= setting.ShareCoordinatorSnapshotUpdateRecordsPerSnapshot.Get(s.broker.Settings()) {
		s.addSnapshot(e, key, e.after(update))
	} else {
		s.shard.Add(key.encodeKey(updateType), update.encode(updateType, e.snapshotEpoch))
	}
	return s.flush()
}

// addSnapshot adds a record that replaces e, which may be nil.
func (s *State) addSnapshot(e *entry, key Key, progress Progress) {
	var snapshotEpoch int32
	if e != nil {
		snapshotEpoch = e.snapshotEpoch + 1
	}
	s.shard.Add(key.encodeKey(snapshotType), progress.encode(snapshotType, snapshotEpoch))
}

func (s *State) flush() error {
	err := s.shard.Flush()
	// Pruning rewrites every entry, so it waits until that halves the log.
	if s.records > 2*len(s.entries) && !s.pruning.Armed() {
		s.pruning.Reset(setting.ShareCoordinatorStateTopicPruneIntervalMs.Get(s.broker.Settings()))
	}
	return err
}

func (s *State) prune() {
	err := s.shard.Supersede(func() error {
		for key, e := range s.entries {
			s.addSnapshot(e, key, e.Progress)
			if err := s.shard.Spill(); err != nil {
				return err
			}
		}
		return s.shard.Flush()
	})
	if err != nil {
		s.shard.Logger().Warn().Err(err).Int32("partition", s.shard.Partition()).Msg("cannot prune share state; trying again after the next write")
		return
	}
	s.records = len(s.entries)
}

// DropDeletedTopics deletes the states of topics that no longer exist.
func (s *State) DropDeletedTopics(deleted []view.Topic) {
	var err error
	for _, topic := range deleted {
		for key := range s.byTopic[topic.ID] {
			if err == nil {
				s.shard.Add(key.encodeKey(snapshotType), nil)
				err = s.shard.Spill()
			}
		}
	}
	if err == nil {
		err = s.flush()
	}
	if err != nil {
		s.shard.Logger().Warn().Err(err).Int32("partition", s.shard.Partition()).Msg("cannot delete the share state of deleted topics")
	}
}
