package sharefetch

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/coordinator/sharestate"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

const (
	listOffsetsVersion = 7
	// leaderPatience bounds the wait for another broker's high watermarks.
	leaderPatience = 5 * time.Second
)

// Standing is how far a group has come in a partition.
type Standing struct {
	Key
	// StartOffset and Lag are -1 where the group has yet to begin.
	StartOffset, Lag int64
	LeaderEpoch      int32
	Err              error

	// done counts the offsets, from 0 on, that the group is done with.
	done int64
}

// Standings returns a group's standing in some partitions, wherever they are led.
func (s *Service) Standings(ctx context.Context, group string, keys []Key) []Standing {
	image := s.options.Replicas.Image()
	standings, commands := make([]Standing, len(keys)), make([]sharestate.Command, len(keys))
	for i, key := range keys {
		standings[i] = Standing{Key: key, StartOffset: -1, Lag: -1}
		commands[i] = sharestate.Command{
			Operation: sharestate.Summarize, Key: sharestate.Key{Group: group, TopicID: key.TopicID, Partition: key.Partition},
		}
	}
	if image.Topic(protocol.ShareGroupStateTopic) == nil {
		return standings
	}

	byLeader := map[int32][]*Standing{}
	for i, result := range s.options.States.Do(ctx, commands) {
		standing := &standings[i]
		if standing.Err = result.Err; result.Err != nil {
			continue
		}
		standing.StartOffset, standing.LeaderEpoch = result.StartOffset, result.LeaderEpoch
		standing.done = result.StartOffset + int64(result.DeliveryCompleteCount)
		topic := image.TopicByID(standing.TopicID)
		if result.StartOffset >= 0 && result.DeliveryCompleteCount >= 0 && topic != nil && int(standing.Partition) < len(topic.Partitions) {
			leader := topic.Partitions[standing.Partition].Leader
			byLeader[leader] = append(byLeader[leader], standing)
		}
	}
	inParallel(slices.Collect(maps.Keys(byLeader)), func(leader int32) {
		if leader == s.options.NodeID {
			s.measureHere(ctx, byLeader[leader])
		} else {
			s.measureAt(ctx, image, leader, byLeader[leader])
		}
	})
	return standings
}

func (s *Standing) measure(highWatermark int64, err error) {
	if s.Err = err; err == nil {
		s.Lag = max(highWatermark-s.done, 0)
	}
}

func (s *Service) measureHere(ctx context.Context, standings []*Standing) {
	for _, standing := range standings {
		var found storage.Found
		hosted, err := s.options.Replicas.Lookup(standing.TopicID, standing.Partition)
		if err == nil {
			found, err = hosted.FindOffset(ctx, replica.OffsetQuery{Timestamp: replica.Latest, LeaderEpoch: replica.AnyEpoch})
		}
		standing.measure(found.Offset, err)
	}
}

func (s *Service) measureAt(ctx context.Context, image *metadata.Image, leader int32, standings []*Standing) {
	request := kmsg.NewPtrListOffsetsRequest()
	request.Version, request.ReplicaID = listOffsetsVersion, -1
	asked := map[protocol.TopicPartition][]*Standing{}
	for _, standing := range standings {
		standing.Err = protocol.Errorf(kerr.LeaderNotAvailable, "the partition's leader does not answer")
		name := protocol.TopicPartition{Topic: image.TopicByID(standing.TopicID).Name, Partition: standing.Partition}
		if asked[name] = append(asked[name], standing); len(asked[name]) > 1 {
			continue
		}
		if last := len(request.Topics) - 1; last < 0 || request.Topics[last].Topic != name.Topic {
			request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: name.Topic})
		}
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions,
			kmsg.ListOffsetsRequestTopicPartition{Partition: name.Partition, CurrentLeaderEpoch: replica.AnyEpoch, Timestamp: replica.Latest})
	}
	if leader == metadata.NoLeader {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, leaderPatience)
	defer cancel()
	response, err := s.options.Peers.Request(ctx, leader, request)
	if err != nil {
		return
	}
	for _, topic := range response.(*kmsg.ListOffsetsResponse).Topics {
		for _, found := range topic.Partitions {
			for _, standing := range asked[protocol.TopicPartition{Topic: topic.Topic, Partition: found.Partition}] {
				standing.measure(found.Offset, kerr.ErrorForCode(found.ErrorCode))
			}
		}
	}
}
