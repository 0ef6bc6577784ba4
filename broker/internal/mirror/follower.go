package mirror

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/protocol"
)

// A follower rests between two rounds for some times as long as the last one took, so that it asks little of a large source.
const (
	minRest      = time.Second
	maxRest      = 30 * time.Second
	restPerRound = 5
)

// notes are what a follower has found in its latest round.
type notes struct {
	LastContact time.Time
	// Trouble names no topic and no group, since it is shown to users who may not know of them.
	Trouble string
	// Topics and Groups say, by name, why each is not followed, or not in full.
	Topics, Groups map[string]string
}

// follower keeps one mirror's topics, groups and ACLs in line with the source. Each
// round compares the two clusters afresh, so that any broker can take over at any time.
type follower struct {
	*Service
	mirrorID protocol.UUID
	stop     context.CancelFunc
	notes    atomic.Pointer[notes]
}

func (s *Service) startFollower(mirrorID protocol.UUID, index uint64) *follower {
	ctx, stop := context.WithCancel(s.tasks.Context())
	f := &follower{Service: s, mirrorID: mirrorID, stop: stop}
	f.notes.Store(new(notes))
	s.tasks.Go(func(context.Context) {
		if s.options.Metadata.Reach(ctx, index) == nil {
			f.run(ctx)
		}
	})
	return f
}

func (f *follower) run(ctx context.Context) {
	for {
		began, last := time.Now(), f.notes.Load()
		next := notes{LastContact: last.LastContact, Topics: last.Topics, Groups: last.Groups}
		// An update closes the client in the middle of a round, and the next one has the new credentials.
		if err := f.round(ctx, &next); err != nil && !errors.Is(err, kgo.ErrClientClosed) {
			next.Trouble = err.Error()
		}
		if ctx.Err() != nil {
			return
		}
		f.notes.Store(&next)
		rest := min(max(restPerRound*time.Since(began), minRest), maxRest)
		if next.Trouble != "" {
			rest = minRest // the time has gone into waiting, and not into the source's work
		}
		if mirror := f.image().MirrorByID(f.mirrorID); mirror != nil && next.Trouble != "" && last.Trouble == "" {
			f.options.Logger.Warn().Str("mirror", mirror.Name).Str("reason", next.Trouble).Msg("cannot follow a mirror's source, and will keep trying")
		}
		if !watch.Sleep(ctx, rest) {
			return
		}
	}
}

// round reads the offsets before the survey, which then shows that they are those of the
// topics that were copied, and not of others that have taken their names.
func (f *follower) round(ctx context.Context, next *notes) error {
	source, err := f.sourceOf(f.mirrorID)
	if err != nil {
		return err
	}
	held := f.gather(ctx, f.image(), question{Offsets: f.mirrorID}).offsets
	groups, groupsErr := source.groups(ctx, held)
	found, err := source.survey(ctx)
	if err != nil {
		return err
	}
	next.LastContact = time.Now()
	followed, err := f.followMetadata(ctx, source, found, &f.options.NodeID)
	if err == nil {
		next.Topics = followed.troubles
	}
	image := f.image()
	progress := f.gather(ctx, image, question{Progress: []protocol.UUID{f.mirrorID}}).progress
	left, commitErr := f.commitOffsets(ctx, offsetsCommit{MirrorID: f.mirrorID, Follower: &f.options.NodeID}, groups.changes(held, followed.intact, progress))
	next.Groups = groups.withRefusals(left)
	return cmp.Or(err, groupsErr, commitErr)
}
