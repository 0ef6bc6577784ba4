package controller

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// PromotionStep puts all of some topics in a state, or none of them.
//
//	Copying <-> Paused -> Promoting -> Promoted
//	           Stopped -> Promoting
type PromotionStep struct {
	To metadata.MirrorState
	// LeaderEpochs names the topics, with the epoch of each partition. The steps to Promoting
	// and Promoted rest on what the leaders have reported, and need those to be the leaders still.
	LeaderEpochs map[protocol.UUID][]int32
}

// StepOf returns the step of some topics as they are.
func StepOf(topics []*metadata.Topic, to metadata.MirrorState) *PromotionStep {
	step := &PromotionStep{To: to, LeaderEpochs: make(map[protocol.UUID][]int32, len(topics))}
	for _, topic := range topics {
		step.LeaderEpochs[topic.ID] = leaderEpochs(topic)
	}
	return step
}

func leaderEpochs(topic *metadata.Topic) []int32 {
	epochs := make([]int32, len(topic.Partitions))
	for i, partition := range topic.Partitions {
		epochs[i] = partition.LeaderEpoch
	}
	return epochs
}

func (s PromotionStep) startsFrom(state metadata.MirrorState) bool {
	switch s.To {
	case metadata.Copying:
		return state == metadata.Paused
	case metadata.Paused:
		return state == metadata.Copying
	case metadata.Promoting:
		return state == metadata.Paused || state == metadata.Stopped
	case metadata.Promoted:
		return state == metadata.Promoting
	}
	return false
}

func (d *decision) stepToPromotion(mirror metadata.Mirror, step PromotionStep) error {
	var moving []*metadata.Topic
	for _, topic := range d.Image.MirroredTopics(mirror.ID) {
		epochs, named := step.LeaderEpochs[topic.ID]
		switch {
		case !named, topic.Mirroring.State == step.To:
		case !step.startsFrom(topic.Mirroring.State):
			return protocol.Errorf(kerr.OperationNotAttempted, "the state of topic %q has changed", topic.Name)
		case (step.To == metadata.Promoting || step.To == metadata.Promoted) && !slices.Equal(epochs, leaderEpochs(topic)):
			return protocol.Errorf(kerr.OperationNotAttempted, "a leader of topic %q has changed", topic.Name)
		default:
			moving = append(moving, topic)
		}
	}
	for _, topic := range moving {
		d.emit(inState(topic, step.To, ""))
		if step.To == metadata.Paused || step.To == metadata.Promoted {
			d.raiseLeaderEpochs(topic, step.To)
		}
	}
	if step.To == metadata.Promoted && len(moving) > 0 {
		mirror.Promoted = slices.Clone(mirror.Promoted)
		for _, topic := range moving {
			mirror.Promoted = append(mirror.Promoted, topic.Name)
		}
		slices.Sort(mirror.Promoted)
		d.emit(&metadata.MirrorRecord{Mirror: mirror})
	}
	return nil
}

// raiseLeaderEpochs fences the batches that are on their way from the source. At the promotion
// it adds [protocol.PromotedEpoch], so that one which is repeated after a [Recover] ends higher than the first.
func (d *decision) raiseLeaderEpochs(topic *metadata.Topic, state metadata.MirrorState) {
	for index := range int32(len(topic.Partitions)) {
		d.change(topic, index, func(p *draft) {
			p.voidsProposals, p.voidsFetches = true, true
			if state == metadata.Promoted && p.LeaderEpoch < protocol.PromotedEpoch {
				p.LeaderEpoch += protocol.PromotedEpoch
			}
		})
	}
}
