package observe

import (
	"slices"
	"time"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/protocol"
)

// Quorum is a node's view of the controllers.
type Quorum interface {
	// Controllers has the voters' node ids as its keys.
	Controllers() map[int32]string
	// HasController reports whether the node is in a session with the active controller.
	HasController() bool
}

// IsDown reports whether a broker is fenced or did not answer. Only a controller fences, so the image alone cannot say.
func (s *Survey) IsDown(broker *metadata.Broker) bool {
	return broker.Fenced || slices.Contains(s.Silent, broker.ID)
}

// IsOffline reports whether a partition has no leader that answers.
func (s *Survey) IsOffline(partition *metadata.Partition) bool {
	return partition.Leader == metadata.NoLeader || slices.Contains(s.Silent, partition.Leader)
}

// Covers reports whether the survey would have a group if it existed.
func (s *Survey) Covers(image *metadata.Image, group string) bool {
	offsets := image.Topic(protocol.ConsumerOffsetsTopic)
	if offsets == nil {
		return true
	}
	name := protocol.TopicPartition{Topic: offsets.Name, Partition: coordinator.PartitionFor(group, int32(len(offsets.Partitions)))}
	return slices.ContainsFunc(s.Partitions, func(p Partition) bool { return p.TopicPartition == name && !slices.Contains(s.Unlisted, p.Leader) })
}

// noteOutages adds what follows from the image, and from who has answered.
func (o *Observer) noteOutages(survey *Survey, image *metadata.Image) {
	for topic := range image.Topics() {
		switch {
		case !slices.ContainsFunc(topic.Partitions, survey.IsOffline):
		case topic.Name == protocol.ConsumerOffsetsTopic:
			survey.Gaps = append(survey.Gaps, "groups whose coordinator is down are left out")
		case !protocol.IsInternalTopic(topic.Name):
			survey.Gaps = append(survey.Gaps, "some partitions are offline, and their lag is unknown")
		}
	}

	voters, down := o.options.Quorum.Controllers(), 0
	for id := range voters {
		if broker := image.Broker(id); broker != nil && survey.IsDown(broker) {
			down++
		}
	}
	// A fenced broker may still vote, and a session outlasts its controller for a while, so neither is proof alone.
	attached := o.options.Quorum.HasController()
	lostMajority := down > 0 && 2*down >= len(voters) && (!attached || len(survey.Silent) > 0)
	survey.NoController = lostMajority || !attached && o.now()-time.Duration(o.attached.Load()) >= Window
}
