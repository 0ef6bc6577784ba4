package mirror

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// pauseTimeout bounds the time for which the copy rests.
const pauseTimeout = time.Minute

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
