package registry

import (
	"context"
	"errors"
	"fmt"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/registry/catalog"
	"github.com/klamm/klamm/protocol"
)

var errNoLeader = errors.New("it has no leader")

// Cached returns the state that this broker has, without a lock or a wait. It is
// empty until [Registry.Current] has loaded the log, and may trail the log by a moment after that.
func (r *Registry) Cached() *catalog.State {
	// A topic that is created again gives the same ids to other schemas.
	if latest := r.latest.Load(); latest != nil && latest.TopicID == r.topicID() {
		return latest.State
	}
	return r.empty
}

// topicInImage is the id of _schemas in the image with some index.
type topicInImage struct {
	index uint64
	id    protocol.UUID
}

func (r *Registry) topicID() protocol.UUID {
	image, known := r.image(), r.topic.Load()
	if known == nil || known.index != image.Index() {
		known = &topicInImage{image.Index(), leadershipIn(image).TopicID}
		r.topic.Store(known)
	}
	return known.id
}

// Current returns a state that shows every change that any broker had answered
// when it was called. Its error is a [catalog.Error].
func (r *Registry) Current(ctx context.Context) (state *catalog.State, err error) {
	err = r.retry(ctx, func(ctx context.Context) error {
		current, err := r.current(ctx)
		if err == nil {
			state = current.State
		}
		return err
	})
	return state, err
}

func (r *Registry) current(ctx context.Context) (*snapshot, error) {
	end, err := r.end(ctx)
	if err != nil {
		return nil, err
	}
	if end.TopicID == (protocol.UUID{}) {
		return &snapshot{State: r.empty}, nil
	}
	return r.await(ctx, end)
}

// end returns where the committed log ends.
func (r *Registry) end(ctx context.Context) (position, error) {
	l := leadershipIn(r.image())
	if !l.hasTopic() {
		// Another broker may have created it a moment ago.
		select {
		case <-r.options.Cluster.Forwarder.CatchUp():
		case <-ctx.Done():
			return position{}, errors.New("no controller says whether it exists")
		}
		if l = leadershipIn(r.image()); !l.hasTopic() {
			return position{}, nil
		}
	}
	if l.Leader == r.options.NodeID {
		return r.localEnd(ctx, l)
	}
	round := r.ends.Join()
	select {
	case <-round.Answered:
		return round.Answer.end, round.Answer.err
	case <-ctx.Done():
		return position{}, errors.New("its leader does not answer")
	}
}

type endOrError struct {
	end position
	err error
}

// askEnd is one round of the question, which concurrent readers share.
func (r *Registry) askEnd() (endOrError, error) {
	l := leadershipIn(r.image())
	if l.Leader == metadata.NoLeader {
		return endOrError{err: errNoLeader}, nil
	}
	ctx, cancel := context.WithTimeout(r.running, peerTimeout)
	defer cancel()
	ctx, stop := r.during(ctx, l)
	defer stop()
	answer, err := r.ask(ctx, l.Leader, question{Leadership: l, End: true})
	return endOrError{answer.Position, err}, nil
}

// await returns a snapshot that has reached a committed position.
func (r *Registry) await(ctx context.Context, target position) (*snapshot, error) {
	if r.latest.Load() == nil && r.latest.CompareAndSwap(nil, &snapshot{State: r.empty, replaced: make(chan struct{})}) {
		r.spawn(r.follow)
	}
	for {
		latest := r.latest.Load()
		// A snapshot from a later leader has all that was committed under an earlier one.
		if latest.TopicID == target.TopicID &&
			(latest.LeaderEpoch > target.LeaderEpoch || latest.LeaderEpoch == target.LeaderEpoch && latest.Offset >= target.Offset) {
			return latest, nil
		}
		if leadershipIn(r.image()).TopicID != target.TopicID {
			return nil, errors.New("it has been deleted")
		}
		select {
		case <-latest.replaced:
		case <-r.running.Done():
			return nil, errors.New("the broker is stopping")
		case <-ctx.Done():
			if trouble := r.trouble.Load(); trouble != nil {
				return nil, fmt.Errorf("reading it: %w", *trouble)
			}
			return nil, errors.New("it is still being read")
		}
	}
}
