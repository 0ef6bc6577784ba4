package active

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// Decisions are made one at a time, but those that wait while Raft is busy are
// committed together, as one entry. A round ends early at either bound.
const (
	maxRoundDecisions = 256
	// maxRoundBytes keeps an entry well within what a loader retains for the brokers
	// that follow it. The decision that passes it is still committed whole.
	maxRoundBytes = 256 << 10
)

// decision makes records of an image. It runs on the goroutine of the rounds, and must not block.
type decision func(controller.Controller) ([]metadata.Record, error)

// proposal is a decision on its way through a round.
type proposal struct {
	decide decision
	// made has its cause from the start, and its records once it is part of an entry.
	made events.Decision
	// losses counts the partitions that may lose committed records by it.
	losses int
	// done is closed once outcome and err are final.
	done    chan struct{}
	outcome Outcome
	err     error
}

// round is an entry in the making.
type round struct {
	// image shows the entry so far, but keeps the index of the committed image.
	image     *metadata.Image
	entry     []byte
	proposals []*proposal
	// epochTaken says that a broker has been given the epoch that follows from that index.
	epochTaken bool
}

// decide commits what a decision makes of the latest image, which includes the
// earlier decisions of its round. So even a refusal, or a decision that changes
// nothing, is not returned before that round has committed.
func (t *term) decide(ctx context.Context, decide decision) (Outcome, error) {
	p := &proposal{decide: decide, made: causeOf(ctx), done: make(chan struct{})}
	select {
	case t.proposals <- p:
		<-p.done
		return p.outcome, p.err
	case <-ctx.Done():
		return Outcome{}, context.Cause(ctx)
	case <-t.ctx.Done():
		return Outcome{}, errNotActive
	}
}

// change is decide for a decision that cannot fail.
func (t *term) change(ctx context.Context, decide func(controller.Controller) []metadata.Record) (Outcome, error) {
	return t.decide(ctx, func(c controller.Controller) ([]metadata.Record, error) { return decide(c), nil })
}

// read is decide for a question that can change nothing. It waits for no round,
// only for a majority to confirm that the committed image is the latest.
func (t *term) read(_ context.Context, answer decision) (Outcome, error) {
	if err := t.Quorum.Verify(); err != nil {
		return Outcome{}, deposedBy(err)
	}
	image := t.Loader.Image()
	entry, _, err := t.evaluate(image, nil, answer)
	if len(entry) > 0 {
		err = errors.New("the controller took a request for a read, but it would change the metadata")
	}
	return Outcome{Index: image.Index()}, err
}

// commitRounds is the only writer of the metadata during the term.
func (t *term) commitRounds() {
	for {
		select {
		case first := <-t.proposals:
			r := &round{proposals: []*proposal{first}}
			outcome, err := t.inTurn(t.ctx, func() error { return t.commit(r) })
			t.recordRound(r, err)
			if err != nil && t.ctx.Err() != nil {
				err = errNotActive
			}
			for _, p := range r.proposals {
				p.outcome, p.err = outcome, cmp.Or(err, p.err)
				close(p.done)
			}
		case <-t.ctx.Done():
			return
		}
	}
}

// commit decides a round's first proposal and those that wait behind it, and has Raft commit the result.
func (t *term) commit(r *round) error {
	base := t.Loader.Image()
	r.image = base
	for p := r.proposals[0]; p != nil; p = r.takeWaiting(t.proposals) {
		old := r.image
		var records []metadata.Record
		p.err = t.add(r, func(c controller.Controller) (_ []metadata.Record, err error) {
			c.OnLoss = func(partitions int) { p.losses += partitions }
			records, err = p.decide(c)
			return records, err
		})
		if p.err == nil {
			p.made.Old, p.made.New, p.made.Records = old, r.image, records
		}
	}
	if len(r.entry) == 0 {
		// A leader that has been cut off must not answer from what it last knew.
		return deposedBy(t.Quorum.Verify())
	}
	if !t.hasTimeline {
		if err := t.add(r, func(controller.Controller) ([]metadata.Record, error) { return loader.BeginTimeline(base), nil }); err != nil {
			return err
		}
	}
	if err := t.Quorum.Commit(base.Index(), r.entry); err != nil {
		return deposedBy(err)
	}
	t.hasTimeline = true
	return nil
}

// takeWaiting admits the next proposal to the round, if one waits and there is room.
func (r *round) takeWaiting(waiting <-chan *proposal) *proposal {
	if r.epochTaken || len(r.proposals) >= maxRoundDecisions || len(r.entry) >= maxRoundBytes {
		return nil
	}
	select {
	case p := <-waiting:
		r.proposals = append(r.proposals, p)
		return p
	default:
		return nil
	}
}

// add appends a decision's records to the round. One that fails leaves the round as it was.
func (t *term) add(r *round, decide decision) error {
	entry, change, err := t.evaluate(r.image, t.logEnds, decide)
	if len(entry) == 0 {
		return err
	}
	r.image, r.entry = change.New, append(r.entry, entry...)
	r.epochTaken = change.Brokers && slices.ContainsFunc(change.New.Brokers(), func(broker *metadata.Broker) bool {
		old := change.Old.Broker(broker.ID)
		return old == nil || old.Epoch != broker.Epoch
	})
	return nil
}

// evaluate returns a decision's encoded records and their effect, or none if it fails or changes nothing.
func (t *term) evaluate(image *metadata.Image, logEnds map[int32]controller.LogEnds, decide decision) (entry []byte, change metadata.Change, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			t.Logger.Error().Interface("cause", cause).Bytes("stack", debug.Stack()).Msg("a controller decision panicked")
			entry, err = nil, fmt.Errorf("the controller could not decide: %v", cause)
		}
	}()
	records, err := decide(controller.Controller{
		Image:    image,
		Settings: t.Settings,
		LogEnds:  logEnds,
		NewID:    protocol.NewUUID,
		Now:      time.Now(),
		Warn:     func(message string) { t.Logger.Warn().Msg(message) },
	})
	if err != nil || len(records) == 0 {
		return nil, metadata.Change{}, err
	}
	if entry, change, err = image.Propose(records); err != nil {
		t.Logger.Error().Err(err).Msg("a controller decision does not fit the metadata")
	}
	return entry, change, err
}
