package mirror

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// lastWordTimeout is how long a forced promotion waits for a source that is probably gone.
const lastWordTimeout = 3 * time.Second

// closeByForce takes topics to Promoting with what they have, and with the source's last word if it has one.
func (p *promotion) closeByForce(ctx context.Context, topics []*metadata.Topic) error {
	if p.earlier == nil {
		var err error
		if p.earlier, err = p.lastWord(ctx, topics); err != nil {
			p.result.SourceTrouble = err.Error()
		}
	}
	image := p.image()
	before := p.progress(ctx, image)
	for _, topic := range inState(topics, metadata.Copying, metadata.Paused) {
		for index := range int32(len(topic.Partitions)) {
			if _, reported := before[partitionID{topic.ID, index}]; !reported {
				p.result.Waiting = waitingFor(topic, index, "", "to say how far it has copied")
				return nil
			}
		}
	}
	return p.whilePaused(ctx, topics, func(ctx context.Context, paused []*metadata.Topic, copied progress) error {
		last, known := p.earlier, ends{}
		for _, topic := range paused {
			for index := range int32(len(topic.Partitions)) {
				at := protocol.TopicPartition{Topic: topic.Name, Partition: index}
				if report, reported := before[partitionID{topic.ID, index}]; reported && report.SourceEnd >= 0 {
					known[at] = report.SourceEnd
				}
				if end, told := last.ends[at]; told {
					known[at] = max(known[at], end)
				}
			}
			p.outcomeOf(topic).Behind = behind(topic, known, copied)
		}
		intact := byName(last.topics)
		p.result.ActiveGroups = p.activeGroups(last.groups, last.groups, intact)
		if err := p.commitLast(ctx, last.groups, intact, copied); err != nil {
			p.result.SourceTrouble = cmp.Or(p.result.SourceTrouble, err.Error())
		}
		return nil
	})
}

// lastSurvey asks a source that may well be gone.
func (s *Service) lastSurvey(ctx context.Context, mirrorID protocol.UUID) (*remote, survey, error) {
	source, err := s.sourceOf(mirrorID)
	if err != nil {
		return nil, survey{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, lastWordTimeout)
	defer cancel()
	found, err := source.survey(ctx)
	return source, found, err
}

// lastWord returns what the source still says of the topics that it still has. It is never nil.
func (p *promotion) lastWord(ctx context.Context, topics []*metadata.Topic) (*cut, error) {
	held := p.held(ctx)
	source, found, err := p.lastSurvey(ctx, p.mirrorID)
	if err != nil {
		return new(cut), err
	}
	ctx, cancel := context.WithTimeout(ctx, firstContactTimeout)
	defer cancel()
	return source.look(ctx, slices.DeleteFunc(inState(topics, metadata.Copying, metadata.Paused), func(topic *metadata.Topic) bool {
		now, exists := found.topics[topic.Name]
		return !exists || !continues(now, topic)
	}), held)
}
