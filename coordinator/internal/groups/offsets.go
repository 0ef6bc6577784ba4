package groups

import (
	"cmp"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/classic"
	"github.com/klamm/klamm/coordinator/offsets"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// Commit writes a commit's offsets as one batch.
func (s *State) Commit(commit *offsets.Commit) error {
	g, exists := s.groups[commit.Group]
	var err error
	switch {
	case exists:
		err = g.CheckCommit(commit)
	case commit.Generation < 0:
		err = s.checkRoom()
	case commit.KnowsConsumerGroups():
		err = errNotFound(commit.Group)
	default:
		err = kerr.IllegalGeneration
	}
	if err != nil {
		return err
	}

	if growth := s.offsets.Growth(commit); growth > 0 {
		if limit := setting.KlammMaxOffsetBytes.Get(s.broker.Settings()); !s.offsets.Memory.Fits(growth, limit) {
			return protocol.Errorf(kerr.InvalidCommitOffsetSize,
				"this broker's committed offsets may hold %d bytes in all; delete unused groups or raise %s", limit, setting.KlammMaxOffsetBytes)
		}
	}

	nowMs := time.Now().UnixMilli()
	for i := range commit.Partitions {
		p := &commit.Partitions[i]
		if p.Metadata != "" && s.isTooLarge(p.Metadata) {
			p.Err = kerr.OffsetMetadataTooLarge
			continue
		}
		if commit.NamesNoMember() {
			p.Previous = -1
			if entry, ok := s.offsets.Get(commit.Group, p.TopicPartition); ok {
				p.Previous = entry.Offset
			}
		}
		s.offsets.Add(commit.Group, p.TopicPartition, &offsets.Entry{
			Offset: p.Offset, LeaderEpoch: p.LeaderEpoch, Metadata: p.Metadata, TopicID: p.TopicID, Mirrored: commit.Mirrored,
			CommitMs: cmp.Or(p.CommitMs, nowMs), ExpireMs: cmp.Or(p.ExpireMs, -1),
		})
	}
	if commit.Transaction != nil {
		err = s.shard.FlushIn(*commit.Transaction)
	} else {
		err = s.shard.Flush()
	}
	if err == nil && !exists {
		s.put(commit.Group, classic.New(commit.Group, s.shard, s.broker))
	}
	return err
}

// isTooLarge measures as Kafka does, in UTF-16 code units, whatever the
// setting's name says.
func (s *State) isTooLarge(metadata string) bool {
	units := 0
	for _, r := range metadata {
		if units++; r > math.MaxUint16 {
			units++
		}
	}
	return units > setting.OffsetMetadataMaxBytes.Get(s.broker.Settings()) || len(metadata) > math.MaxInt16
}

type (
	fetchedTopic     = kmsg.OffsetFetchResponseGroupTopic
	fetchedPartition = kmsg.OffsetFetchResponseGroupTopicPartition
)

// Fetch returns the offsets that a request names by topic name, or all of the
// group's if its topics are nil. With requireStable, an offset that an open
// transaction may change is withheld.
func (s *State) Fetch(request *kmsg.OffsetFetchRequestGroup, requireStable bool) ([]kmsg.OffsetFetchResponseGroupTopic, error) {
	if g := s.groups[request.Group]; g != nil {
		if err := g.CheckFetch(request.MemberID, request.MemberEpoch); err != nil {
			return nil, err
		}
	}
	metadata := s.broker.Metadata()
	fetch := func(at protocol.TopicPartition) (_ fetchedPartition, found bool) {
		fetched := fetchedPartition{Partition: at.Partition, Offset: -1, LeaderEpoch: -1, Metadata: new("")}
		if requireStable && s.offsets.IsPending(request.Group, at) {
			fetched.ErrorCode = kerr.UnstableOffsetCommit.Code
			return fetched, true
		}
		// The tombstones for a deleted topic are written in the background.
		entry, ok := s.offsets.Get(request.Group, at)
		if !ok || outlivedTopic(metadata, at.Topic, entry) {
			return fetched, false
		}
		fetched.Offset, fetched.LeaderEpoch, *fetched.Metadata = entry.Offset, entry.LeaderEpoch, entry.Metadata
		return fetched, true
	}

	var topics []fetchedTopic
	for _, requested := range request.Topics {
		topic := fetchedTopic{Topic: requested.Topic, TopicID: requested.TopicID}
		for _, partition := range requested.Partitions {
			fetched, _ := fetch(protocol.TopicPartition{Topic: requested.Topic, Partition: partition})
			topic.Partitions = append(topic.Partitions, fetched)
		}
		topics = append(topics, topic)
	}
	if request.Topics != nil {
		return topics, nil
	}
	for at := range s.offsets.Committed(request.Group) {
		if fetched, found := fetch(at); found {
			if len(topics) == 0 || topics[len(topics)-1].Topic != at.Topic {
				topics = append(topics, fetchedTopic{Topic: at.Topic})
			}
			last := &topics[len(topics)-1]
			last.Partitions = append(last.Partitions, fetched)
		}
	}
	return topics, nil
}

// DeleteOffsets serves OffsetDelete, and returns the outcome for each partition.
func (s *State) DeleteOffsets(id string, partitions []protocol.TopicPartition) ([]error, error) {
	g := s.groups[id]
	if g == nil {
		return nil, errNotFound(id)
	}
	if err := g.CheckOffsetDelete(); err != nil {
		return nil, err
	}
	outcomes := make([]error, len(partitions))
	for i, at := range partitions {
		if g.IsSubscribedTo(at.Topic) {
			outcomes[i] = kerr.GroupSubscribedToTopic
		} else if _, ok := s.offsets.Get(id, at); ok || s.offsets.IsPending(id, at) {
			s.offsets.AddTombstone(id, at)
		}
		if err := s.shard.Spill(); err != nil {
			return nil, err
		}
	}
	return outcomes, s.shard.Flush()
}

// VisitCommitted passes on every offset of the groups that have committed since the last call.
func (s *State) VisitCommitted(visit func(group string, at protocol.TopicPartition, offset int64)) {
	s.offsets.VisitCommitted(visit)
}
