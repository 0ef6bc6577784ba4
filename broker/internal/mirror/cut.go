package mirror

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// prepareCommit is the state of a transaction between its decision and its last marker.
const prepareCommit = "PrepareCommit"

// cut is a state of the source at which some topics can be promoted, with their groups' offsets.
//
// Partitions are copied one by one, so a copy that simply stopped could have a transaction's commit
// marker in one and abort it in another, or have its records without its offsets. A cut avoids both.
// When it is taken, no transaction is between its decision and its markers. The copy is then brought
// up to its ends, and paused. If the cut still holds after that, the copy has exactly the transactions
// that had ended when the offsets were read, and the open ones have committed nowhere.
//
// Plain records, and those of the open transactions, may go on arriving. The offsets are read before the ends,
// so whatever an application wrote before it committed them is in the copy.
type cut struct {
	topics    []*metadata.Topic
	producers transactionalProducers
	groups    sourceGroups
	ends      ends
}

// openTransactionError is an obstacle that the source removes by itself, when the transaction times out.
type openTransactionError struct{ reason string }

func (e *openTransactionError) Error() string { return e.reason }

func errTransactionsGoOn(at protocol.TopicPartition) error {
	return fmt.Errorf("transactions are still being written in the source, as to %s, and a copy that ended now could have half of one; stop their producers", at)
}

func (r *remote) takeCut(ctx context.Context, topics []*metadata.Topic, held offsetsByGroup) (c *cut, err error) {
	c = &cut{topics: topics}
	if c.producers, err = r.transactionalProducers(ctx, topics); err != nil {
		return nil, err
	}
	if err := r.checkMarkersReplicated(ctx, c); err != nil {
		return nil, err
	}
	states, err := r.transactionStates(ctx, c.producers)
	if err != nil {
		return nil, err
	}
	// A transaction that the source says nothing of may still owe a marker to a partition's first
	// offset. Such an offset shows as unstable only to those who name the partition.
	var named []*metadata.Topic
	for at := range c.producers {
		if _, known := states[at.id]; !known {
			named = topics
		}
	}
	if c.groups, err = r.groups(ctx, held, named...); err != nil {
		return nil, err
	}
	if c.ends, err = r.ends(ctx, topics, readUncommitted); err != nil {
		return nil, err
	}
	if err := r.checkUnchanged(ctx, c); err != nil {
		return nil, err
	}
	if err := c.checkUndecided(states); err != nil {
		return nil, err
	}
	return c, c.checkStable()
}

// transacts reports whether transactions may have written to some topics. It fails only if the source seems to be gone.
func (s *Service) transacts(ctx context.Context, mirrorID protocol.UUID, topics []*metadata.Topic) (bool, error) {
	if len(topics) == 0 {
		return false, nil
	}
	source, _, err := s.lastSurvey(ctx, mirrorID)
	if err != nil {
		return false, err
	}
	producers, err := source.transactionalProducers(ctx, topics)
	return err != nil || len(producers) > 0, nil
}

// look reads offsets and ends with no regard for transactions. With an error it returns what it could read.
func (r *remote) look(ctx context.Context, topics []*metadata.Topic, held offsetsByGroup) (*cut, error) {
	groups, groupsErr := r.groups(ctx, held)
	last, err := r.ends(ctx, topics, readUncommitted)
	return &cut{topics: topics, groups: groups, ends: last}, cmp.Or(groupsErr, err)
}

// holds fails if a transaction of the source has moved since the cut. It asks the coordinators first:
// a transaction that was undecided then, and is open in its partitions after that, is the one of the cut.
func (r *remote) holds(ctx context.Context, c *cut) error {
	states, err := r.transactionStates(ctx, c.producers)
	if err != nil {
		return err
	}
	if err := r.checkUnchanged(ctx, c); err != nil {
		return err
	}
	return c.checkUndecided(states)
}

func (r *remote) checkUnchanged(ctx context.Context, c *cut) error {
	now, err := r.transactionalProducers(ctx, c.topics)
	if err != nil {
		return err
	}
	for at, state := range now {
		if before, known := c.producers[at]; !known || state != before {
			return errTransactionsGoOn(at.TopicPartition)
		}
	}
	for at := range c.producers {
		if _, kept := now[at]; !kept {
			return errTransactionsGoOn(at.TopicPartition)
		}
	}
	return nil
}

// checkMarkersReplicated finds a marker that a leader has appended, and that no consumer can read yet.
func (r *remote) checkMarkersReplicated(ctx context.Context, c *cut) error {
	if len(c.producers) == 0 {
		return nil
	}
	expected, err := r.ends(ctx, c.topics, readUncommitted)
	if err != nil {
		return err
	}
	for at, state := range c.producers {
		if state.openedAt >= 0 {
			expected[at.TopicPartition] = min(expected[at.TopicPartition], state.openedAt)
		}
	}
	stable, err := r.ends(ctx, c.topics, readCommitted)
	if err != nil {
		return err
	}
	for at, offset := range stable {
		if offset < expected[at] {
			return errTransactionsGoOn(at)
		}
	}
	return nil
}

func (c *cut) checkUndecided(states map[int64]string) error {
	for at, producer := range c.producers {
		switch state, known := states[at.id]; {
		case state == prepareCommit:
			return &openTransactionError{fmt.Sprintf("the source is still writing the commit markers of producer %d", at.id)}
		case !known && producer.openedAt >= 0:
			return &openTransactionError{fmt.Sprintf("producer %d has a transaction open in %s, and the source does not say whether it is being committed; "+
				"it ends there when it times out, or let the mirror's user describe its transactional id", at.id, at.TopicPartition)}
		}
	}
	return nil
}

func (c *cut) checkStable() error {
	topics := byName(c.topics)
	for group, positions := range c.groups.offsets {
		for at, p := range positions {
			if p.offset == unstable && topics[at.Topic] != nil {
				return &openTransactionError{fmt.Sprintf("group %q has offsets in an open transaction, which the source ends when it times out", group)}
			}
		}
	}
	return nil
}

// covers reports whether the cut is one of exactly these topics and partitions.
func (c *cut) covers(topics []*metadata.Topic) bool {
	return slices.EqualFunc(c.topics, topics, func(a, b *metadata.Topic) bool { return a.ID == b.ID && len(a.Partitions) == len(b.Partitions) })
}

func byName(topics []*metadata.Topic) map[string]*metadata.Topic {
	named := make(map[string]*metadata.Topic, len(topics))
	for _, topic := range topics {
		named[topic.Name] = topic
	}
	return named
}
