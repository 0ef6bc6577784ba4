package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/mirroradmin"
	"github.com/klamm/klamm/protocol"
)

const (
	// answerInterval is how often a user hears of a promotion's progress.
	answerInterval = 500 * time.Millisecond
	// stepInterval spaces the questions to this cluster's leaders, and retryInterval the attempts that involve the source.
	stepInterval  = 20 * time.Millisecond
	retryInterval = 250 * time.Millisecond
	// abandonedAfter is when a promotion that nobody asks about is forgotten.
	abandonedAfter = 5 * time.Minute
)

// promotion is what a broker remembers between the requests of one klamm mirror promote. It moves only
// during a request, and all that it has done is in the metadata, so another can always take over.
type promotion struct {
	*Service
	// asked is guarded by the service's mutex, and the rest by stepping.
	asked    time.Time
	stepping sync.Mutex

	mirrorID protocol.UUID
	patterns mirroradmin.Patterns
	// force opens the topics with what they have. remove then deletes the mirror.
	force, remove bool

	closing
	outcomes map[protocol.UUID]*mirroradmin.PromotedTopic
	result   mirroradmin.Promotion
}

// Promote takes a promotion, or the deletion of a mirror, as far as it gets in a moment. The caller asks again until it is done.
func (s *Service) Promote(ctx context.Context, request *mirroradmin.Request) (mirroradmin.Promotion, error) {
	p, err := s.promotionFor(ctx, request)
	if err != nil {
		return mirroradmin.Promotion{}, err
	}
	p.stepping.Lock()
	defer p.stepping.Unlock()
	for answerAt := time.Now().Add(answerInterval); ; {
		p.result.Waiting, p.result.Remaining = "", 0
		if err = p.advance(ctx); errors.Is(err, kerr.OperationNotAttempted) {
			err = nil // the next step starts from the metadata as it is now
		}
		if err != nil || p.result.Done {
			s.mu.Lock()
			delete(s.promotions, request.Attempt)
			s.mu.Unlock()
			return p.result, err
		}
		if time.Now().After(answerAt) || !watch.Sleep(ctx, stepInterval) {
			return mirroradmin.Promotion{Waiting: p.result.Waiting, Remaining: p.result.Remaining}, nil
		}
	}
}

func (s *Service) promotionFor(ctx context.Context, request *mirroradmin.Request) (*promotion, error) {
	s.mu.Lock()
	maps.DeleteFunc(s.promotions, func(_ protocol.UUID, p *promotion) bool { return time.Since(p.asked) > abandonedAfter })
	p := s.promotions[request.Attempt]
	s.mu.Unlock()
	if p == nil {
		var err error
		if p, err = s.newPromotion(ctx, request); err != nil {
			return nil, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	p.asked, s.promotions[request.Attempt] = time.Now(), p
	return p, nil
}

func (s *Service) newPromotion(ctx context.Context, request *mirroradmin.Request) (*promotion, error) {
	remove := request.Action == mirroradmin.Delete
	if request.Attempt.IsZero() || remove && len(request.Topics) > 0 {
		return nil, protocol.Errorf(kerr.InvalidRequest, "a promotion needs an attempt id, and a deletion is of a whole mirror")
	}
	mirror, err := s.find(ctx, request.Name)
	if err != nil {
		return nil, err
	}
	patterns, err := mirroradmin.ParsePatterns(request.Topics)
	if err != nil {
		return nil, protocol.Errorf(kerr.InvalidRequest, "%w", err)
	}
	p := &promotion{
		Service: s, mirrorID: mirror.ID, patterns: patterns, force: request.Force, remove: remove,
		outcomes: map[protocol.UUID]*mirroradmin.PromotedTopic{},
		result: mirroradmin.Promotion{
			Topics: []mirroradmin.PromotedTopic{}, ActiveGroups: []string{}, LeftTopics: []mirroradmin.Left{}, LeftGroups: []mirroradmin.Left{},
		},
	}
	switch {
	case p.force, mirror.Finished:
	case remove:
		// Only a transaction is worth the wait for a cut, and only a source that answers can give one.
		transacts, _ := s.transacts(ctx, mirror.ID, inState(p.readOnly(s.image()), metadata.Copying, metadata.Paused))
		p.force = !transacts
	default:
		if err := p.takeInNewTopics(ctx); err != nil {
			return nil, err
		}
	}
	topics := s.image().MirroredTopics(mirror.ID)
	for i, pattern := range patterns {
		if !slices.ContainsFunc(topics, func(topic *metadata.Topic) bool { return pattern.MatchString(topic.Name) }) {
			return nil, protocol.Errorf(kerr.InvalidRequest, "mirror %s has no topic whose whole name matches %q; klamm mirror status %[1]s lists them", mirror.Name, request.Topics[i])
		}
	}
	return p, nil
}

// takeInNewTopics makes sure that the promotion covers every topic and partition that the source has at the call.
func (p *promotion) takeInNewTopics(ctx context.Context) error {
	if topics := p.readOnly(p.image()); len(topics) > 0 && len(inState(topics, metadata.Promoting)) == len(topics) {
		return nil // an earlier attempt has finished with the source
	}
	if err := p.resume(ctx); err != nil {
		return err
	}
	source, err := p.sourceOf(p.mirrorID)
	if err != nil {
		return err
	}
	first, cancel := context.WithTimeout(ctx, firstContactTimeout)
	defer cancel()
	found, err := source.survey(first)
	var outcome followed
	if err == nil {
		outcome, err = p.followMetadata(ctx, source, found, nil)
	}
	if err != nil {
		return protocol.Errorf(kerr.InvalidRequest, "cannot learn what the source has: %v\nif it is gone, --force promotes what has been copied", err)
	}
	image := p.image()
	for _, left := range listLeft(outcome.troubles, kmsg.ACLResourceTypeTopic, Everything) {
		switch local := image.Topic(left.Name); {
		case !p.patterns.Match(left.Name):
		case local == nil, outcome.intact[left.Name] != nil && len(local.Partitions) < int(found.topics[left.Name].Partitions):
			return protocol.Errorf(kerr.InvalidRequest, "topic %s is not copied in full: %s\nmend that, or promote without it with --topic or --force", left.Name, left.Reason)
		case local.Mirroring == nil || local.Mirroring.MirrorID != p.mirrorID:
			p.result.LeftTopics = append(p.result.LeftTopics, left)
		}
	}
	return nil
}

// readOnly returns the topics that are yet to be promoted.
func (p *promotion) readOnly(image *metadata.Image) []*metadata.Topic {
	return slices.DeleteFunc(image.MirroredTopics(p.mirrorID), func(topic *metadata.Topic) bool { return !topic.ReadOnly() || !p.patterns.Match(topic.Name) })
}

func inState(topics []*metadata.Topic, states ...metadata.MirrorState) []*metadata.Topic {
	return slices.DeleteFunc(slices.Clone(topics), func(topic *metadata.Topic) bool { return !slices.Contains(states, topic.Mirroring.State) })
}

func (p *promotion) step(ctx context.Context, topics []*metadata.Topic, to metadata.MirrorState) error {
	if len(topics) == 0 {
		return nil
	}
	return p.change(ctx, controller.MirrorChange{MirrorID: p.mirrorID, Step: controller.StepOf(topics, to)})
}

func (p *promotion) resume(ctx context.Context) error {
	return p.step(ctx, inState(p.readOnly(p.image()), metadata.Paused), metadata.Copying)
}

// advance takes the next step, or says what it waits for.
func (p *promotion) advance(ctx context.Context) error {
	image := p.image()
	topics := p.readOnly(image)
	copying := inState(topics, metadata.Copying, metadata.Paused, metadata.Stopped)
	switch stopped := inState(topics, metadata.Stopped); {
	case image.MirrorByID(p.mirrorID) == nil && !p.remove:
		return protocol.Errorf(kerr.ResourceNotFound, "the mirror has been deleted")
	case len(topics) == 0:
		return p.finish(ctx)
	case len(copying) == 0:
		return p.open(ctx, image, topics)
	case p.force:
		return p.closeByForce(ctx, copying)
	case p.remove && len(stopped) == len(copying):
		return p.step(ctx, stopped, metadata.Promoting)
	case p.remove:
		copying = inState(copying, metadata.Copying, metadata.Paused)
	case len(stopped) > 0:
		return protocol.Errorf(kerr.InvalidRequest, "topic %s has stopped: %s\ndelete it here to have it copied anew, or promote it as it is with --force --topic %[1]s",
			stopped[0].Name, stopped[0].Mirroring.Reason)
	}
	return p.closeAtCut(ctx, image, copying)
}

// open lets writers in, once every leader has sealed its log. The controller refuses if one of them has been replaced since.
func (p *promotion) open(ctx context.Context, image *metadata.Image, topics []*metadata.Topic) error {
	reported := p.progress(ctx, image)
	aborted := map[protocol.UUID]int{}
	for _, topic := range topics {
		for index := range int32(len(topic.Partitions)) {
			report := reported[partitionID{topic.ID, index}]
			if !report.Sealed {
				p.result.Waiting = waitingFor(topic, index, report.Trouble, "to abort open transactions and have its replicas in sync")
				return nil
			}
			aborted[topic.ID] += report.Aborted
		}
	}
	if err := p.step(ctx, topics, metadata.Promoted); err != nil {
		return err
	}
	for _, topic := range topics {
		outcome := p.outcomeOf(topic)
		outcome.Aborted = aborted[topic.ID]
		p.result.Topics = append(p.result.Topics, *outcome)
	}
	return nil
}

func (p *promotion) finish(ctx context.Context) (err error) {
	if len(p.patterns) == 0 {
		err = p.change(ctx, controller.MirrorChange{MirrorID: p.mirrorID, Finish: !p.remove, Remove: p.remove})
	}
	if p.result.Done = err == nil; p.result.Done {
		p.awaitBrokers(ctx)
	}
	return err
}

// awaitBrokers lets the other brokers learn of the promotion, since a producer that one of them refused would not try again.
func (p *promotion) awaitBrokers(ctx context.Context) { p.gather(ctx, p.image(), question{}) }

func (p *promotion) progress(ctx context.Context, image *metadata.Image) progress {
	return p.gather(ctx, image, question{Progress: []protocol.UUID{p.mirrorID}}).progress
}

func (p *promotion) outcomeOf(topic *metadata.Topic) *mirroradmin.PromotedTopic {
	if p.outcomes[topic.ID] == nil {
		p.outcomes[topic.ID] = &mirroradmin.PromotedTopic{Name: topic.Name}
	}
	return p.outcomes[topic.ID]
}

func waitingFor(topic *metadata.Topic, index int32, trouble, what string) string {
	at := protocol.TopicPartition{Topic: topic.Name, Partition: index}
	switch {
	case topic.Partitions[index].Leader == metadata.NoLeader:
		return fmt.Sprintf("%s has no leader here", at)
	case trouble != "":
		return fmt.Sprintf("%s: %s", at, trouble)
	}
	return fmt.Sprintf("the leader of %s has yet %s", at, what)
}
