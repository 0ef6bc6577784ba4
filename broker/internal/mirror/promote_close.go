package mirror

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

const (
	// watchTime is how long the source is watched for writers and consumers before the cut.
	watchTime = time.Second
	// patience is how long a promotion tries again after what may pass, such as a transaction or an election.
	patience = 30 * time.Second
	// pauseTimeout bounds the time for which the copy rests.
	pauseTimeout = time.Minute
	// lastWordTimeout is how long a forced promotion waits for a source that is probably gone.
	lastWordTimeout = 3 * time.Second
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

// lastWord returns what the source still says of the topics that it still has. It is never nil.
func (p *promotion) lastWord(ctx context.Context, topics []*metadata.Topic) (*cut, error) {
	held := p.held(ctx)
	source, err := p.sourceOf(p.mirrorID)
	if err != nil {
		return new(cut), err
	}
	first, cancel := context.WithTimeout(ctx, lastWordTimeout)
	defer cancel()
	found, err := source.survey(first)
	if err != nil {
		return new(cut), err
	}
	ctx, cancel = context.WithTimeout(ctx, firstContactTimeout)
	defer cancel()
	return source.look(ctx, slices.DeleteFunc(inState(topics, metadata.Copying, metadata.Paused), func(topic *metadata.Topic) bool {
		now, exists := found.topics[topic.Name]
		return !exists || !continues(now, topic)
	}), held)
}

// look reads offsets and ends with no regard for transactions. With an error it returns what it could read.
func (r *remote) look(ctx context.Context, topics []*metadata.Topic, held offsetsByGroup) (*cut, error) {
	groups, groupsErr := r.groups(ctx, held)
	last, err := r.ends(ctx, topics, readUncommitted)
	return &cut{topics: topics, groups: groups, ends: last}, cmp.Or(groupsErr, err)
}

// whilePaused stops the copying of topics, and takes them to Promoting if conclude agrees. Otherwise the copying
// goes on. A user who hangs up does not interrupt it, so that only a broker's death leaves a topic Paused.
func (p *promotion) whilePaused(ctx context.Context, topics []*metadata.Topic, conclude func(context.Context, []*metadata.Topic, progress) error) (err error) {
	lasting, release := p.tasks.Bind(context.WithoutCancel(ctx))
	defer release()
	defer func() {
		if err != nil {
			_ = p.resume(lasting) // if this fails, the next attempt resumes
		}
	}()
	ctx, cancel := context.WithTimeout(lasting, pauseTimeout)
	defer cancel()
	if err := p.step(ctx, inState(topics, metadata.Copying), metadata.Paused); err != nil {
		return err
	}
	for ; ; watch.Sleep(ctx, stepInterval) {
		image := p.image()
		var paused []*metadata.Topic
		for _, topic := range topics {
			now := image.TopicByID(topic.ID)
			if now == nil || now.Mirroring.State != metadata.Paused && now.Mirroring.State != metadata.Stopped {
				return protocol.Errorf(kerr.OperationNotAttempted, "topic %s has been deleted, or someone else is promoting it", topic.Name)
			}
			paused = append(paused, now)
		}
		// A leader that reports at the epoch of the pause appends nothing more.
		if copied := p.progress(ctx, image); copied.covers(inState(paused, metadata.Paused)) {
			if err := conclude(ctx, paused, copied); err != nil {
				return err
			}
			return p.step(ctx, paused, metadata.Promoting)
		}
		if ctx.Err() != nil {
			return protocol.Errorf(kerr.OperationNotAttempted, "some leaders here do not say how far they have copied")
		}
	}
}

func (p *promotion) held(ctx context.Context) offsetsByGroup {
	return p.gather(ctx, p.image(), question{Offsets: p.mirrorID}).offsets
}

// commitLast commits the groups' last offsets. It sends them all, since a follower's commit may be landing on what is held.
func (p *promotion) commitLast(ctx context.Context, groups sourceGroups, topics map[string]*metadata.Topic, copied progress) error {
	held := p.held(ctx)
	for _, positions := range held {
		for at := range positions {
			positions[at] = position{offset: deleted}
		}
	}
	left, err := p.commitOffsets(ctx, offsetsCommit{MirrorID: p.mirrorID}, groups.changes(held, topics, copied))
	p.result.LeftGroups = listLeft(groups.withRefusals(left), kmsg.ACLResourceTypeGroup, Everything)
	return err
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
