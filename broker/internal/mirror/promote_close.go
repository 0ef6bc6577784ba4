package mirror

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

const (
	// watchTime is how long the source is watched for writers and consumers before the cut.
	watchTime = time.Second
	// patience is how long a promotion tries again after what may pass, such as a transaction or an election.
	patience = 30 * time.Second
)

// closing is a promotion's way from Copying to Promoting.
type closing struct {
	// endsAtCall must be copied first.
	endsAtCall ends
	// earlier is the source once they have been, against which later changes show who still uses it.
	earlier   *cut
	earlierAt time.Time
	cut       *cut
	// obstacle is why the latest attempt failed. They have been failing since failingSince, and the next is due at retryAt.
	obstacle              error
	failingSince, retryAt time.Time
}

// closeAtCut takes topics towards Promoting, so that they end at a [cut].
func (p *promotion) closeAtCut(ctx context.Context, image *metadata.Image, topics []*metadata.Topic) error {
	if time.Now().After(p.retryAt) {
		if p.obstacle = p.tryCut(ctx, image, topics); p.obstacle == nil {
			return nil
		}
		p.cut, p.retryAt = nil, time.Now().Add(retryInterval)
		if _, endsByItself := errors.AsType[*openTransactionError](p.obstacle); endsByItself || p.failingSince.IsZero() {
			p.failingSince = time.Now()
		}
		if time.Since(p.failingSince) > patience {
			return protocol.Errorf(kerr.InvalidRequest, "not promoted: %v\nrun this again, or take what has been copied with --force", p.obstacle)
		}
	}
	p.result.Waiting = p.obstacle.Error()
	return nil
}

func (p *promotion) tryCut(ctx context.Context, image *metadata.Image, topics []*metadata.Topic) (err error) {
	source, err := p.sourceOf(p.mirrorID)
	if err != nil {
		return err
	}
	if len(inState(topics, metadata.Paused)) > 0 {
		return p.resume(ctx) // another attempt has been cut short
	}
	if p.endsAtCall == nil {
		atCall, err := source.ends(ctx, topics, readUncommitted)
		if err != nil {
			return err
		}
		p.endsAtCall = atCall
	}
	if p.earlier == nil {
		if !p.hasCopied(ctx, image, topics, p.endsAtCall) {
			p.failingSince = time.Time{}
			return nil
		}
		if p.earlier, err = source.look(ctx, topics, nil); err != nil {
			p.earlier = nil
			return err
		}
		p.earlierAt = time.Now()
	}
	if time.Since(p.earlierAt) < watchTime {
		return nil
	}
	if p.cut == nil || !p.cut.covers(topics) {
		if p.cut, err = source.takeCut(ctx, topics, p.held(ctx)); err != nil {
			return err
		}
	}
	if !p.hasCopied(ctx, image, topics, p.cut.ends) {
		return nil
	}
	// The first check spares the copy a pause while transactions are frequent.
	if err := source.holds(ctx, p.cut); err != nil {
		return err
	}
	return p.whilePaused(ctx, topics, func(ctx context.Context, paused []*metadata.Topic, copied progress) error {
		return p.conclude(ctx, source, paused, copied)
	})
}

// conclude checks the cut against the copy at rest, and commits its offsets.
func (p *promotion) conclude(ctx context.Context, source *remote, topics []*metadata.Topic, copied progress) error {
	found, err := source.survey(ctx)
	if err != nil {
		return err
	}
	for _, topic := range topics {
		if now, exists := found.topics[topic.Name]; !exists || !continues(now, topic) || int(now.Partitions) > len(topic.Partitions) {
			return errors.New("topic " + topic.Name + " has just changed in the source")
		}
	}
	if !p.cut.covers(topics) || remaining(topics, p.cut.ends, copied) > 0 {
		return errors.New("the copy has changed while it was being paused")
	}
	if err := source.holds(ctx, p.cut); err != nil {
		return err
	}
	last, err := source.ends(ctx, topics, readUncommitted)
	if err != nil {
		return err
	}
	if err := p.commitLast(ctx, p.cut.groups, byName(topics), copied); err != nil {
		return err
	}
	for _, topic := range topics {
		outcome := p.outcomeOf(topic)
		outcome.Behind, outcome.StillWritten = behind(topic, last, copied), hasGrown(topic, p.earlier.ends, last)
	}
	p.result.ActiveGroups = p.activeGroups(p.earlier.groups, p.cut.groups, byName(topics))
	return nil
}

// hasCopied reports whether the copy has reached some ends, and says what remains if not.
func (p *promotion) hasCopied(ctx context.Context, image *metadata.Image, topics []*metadata.Topic, target ends) bool {
	reported := p.progress(ctx, image)
	p.result.Remaining = remaining(topics, target, reported)
	for _, topic := range topics {
		for index := range int32(len(topic.Partitions)) {
			report, ok := reported[partitionID{topic.ID, index}]
			if !ok || report.Trouble != "" && report.Copied < target[protocol.TopicPartition{Topic: topic.Name, Partition: index}] {
				p.result.Waiting = waitingFor(topic, index, report.Trouble, "to say how far it has copied")
				return false
			}
		}
	}
	return p.result.Remaining == 0
}

// activeGroups lists the groups that have members in the source, or have committed there, and that use one of the topics.
func (p *promotion) activeGroups(earlier, later sourceGroups, topics map[string]*metadata.Topic) []string {
	active := []string{}
	for _, group := range slices.Sorted(maps.Keys(later.offsets)) {
		// Another registry's writer commits no offsets, and would go on giving out ids.
		uses := topics[protocol.SchemasTopic] != nil && group == setting.KlammRegistryGroup.Get(p.options.Settings())
		moved := false
		for at, now := range later.offsets[group] {
			if before, had := earlier.offsets[group][at]; topics[at.Topic] != nil {
				uses, moved = true, moved || !had || before.offset != unstable && before.offset != now.offset
			}
		}
		if moved || uses && later.active[group] {
			active = append(active, group)
		}
	}
	return active
}
