package observe

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/protocol"
)

// groupPatience is how long an answer may wait for a log or another broker.
const groupPatience = 500 * time.Millisecond

type groupHistory struct {
	offsets   map[protocol.TopicPartition]History
	committed time.Duration
	// former is offsets as the previous sample left it, while a new one is taken.
	former map[protocol.TopicPartition]History
}

// sampleCommits visits only the groups that have committed since the last sample.
func (o *Observer) sampleCommits(now time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.options.Coordinator.VisitCommitted(func(group string, name protocol.TopicPartition, offset int64) {
		g := o.groups[group]
		if g == nil {
			g = &groupHistory{offsets: map[protocol.TopicPartition]History{}}
			o.groups[group] = g
		}
		if g.former == nil {
			// A visit covers all of a group's offsets, so those that have been deleted drop out.
			g.former, g.offsets = g.offsets, make(map[protocol.TopicPartition]History, len(g.offsets))
		}
		h := g.former[name]
		h.Add(now, offset)
		g.offsets[name], g.committed = h, now
	})
	for id, g := range o.groups {
		if g.former = nil; now-g.committed > maxAge {
			delete(o.groups, id)
		}
	}
}

func (o *Observer) surveyGroups(ctx context.Context, survey *Survey) {
	// While a follower hangs nothing commits, which is just when the groups are looked at.
	ctx = coordinator.Peek(ctx)
	listing, err := o.options.Coordinator.ListGroups(ctx)
	if err != nil {
		survey.Unlisted = []int32{o.options.NodeID}
		survey.Gaps = append(survey.Gaps, fmt.Sprintf("broker %d cannot list its groups: %v", o.options.NodeID, err))
	}
	for _, listed := range listing {
		group := Group{ID: listed.Group, Type: protocol.ListedGroupType(listed.GroupType), State: listed.GroupState, Coordinator: o.options.NodeID}
		ctx, cancel := context.WithTimeout(ctx, groupPatience)
		err := errors.Join(o.describe(ctx, &group), o.addCommits(ctx, &group), o.addRebalances(ctx, &group), o.addSessions(ctx, &group))
		cancel()
		switch {
		case err == nil:
			survey.Groups = append(survey.Groups, group)
			if group.Incomplete {
				survey.Gaps = append(survey.Gaps, "the state of some share groups cannot be read, and their lag is unknown")
			}
		case !errors.Is(err, kerr.GroupIDNotFound):
			survey.Unlisted = []int32{o.options.NodeID}
			reason, _, _ := strings.Cut(err.Error(), "\n")
			survey.Gaps = append(survey.Gaps, fmt.Sprintf("broker %d cannot describe a group: %s", o.options.NodeID, reason))
		}
	}
}

func (o *Observer) addCommits(ctx context.Context, group *Group) error {
	if group.Type == protocol.ShareGroup {
		o.addStartOffsets(ctx, group)
		return nil
	}
	topics, err := o.options.Coordinator.FetchOffsets(ctx, &kmsg.OffsetFetchRequestGroup{Group: group.ID, MemberEpoch: -1}, false)
	o.mu.Lock()
	defer o.mu.Unlock()
	now := o.now()
	g := o.groups[group.ID]
	if g == nil {
		g = &groupHistory{committed: max(now-maxAge, 0)}
	}
	group.Quiet = now - g.committed
	for _, topic := range topics {
		for _, partition := range topic.Partitions {
			if partition.Offset < 0 {
				continue
			}
			name := protocol.TopicPartition{Topic: topic.Topic, Partition: partition.Partition}
			past := g.offsets[name]
			if g.offsets == nil && now > maxAge {
				// Its history has been dropped for want of any change.
				past = History{{g.committed, partition.Offset}}
			}
			offset := past.Series(now, partition.Offset)
			group.Commits = append(group.Commits, Commit{name, offset})
			group.Quiet = min(group.Quiet, offset.Still())
		}
	}
	return err
}

func (o *Observer) addRebalances(ctx context.Context, group *Group) error {
	events, err := o.options.Coordinator.Rebalances(ctx, group.ID)
	joined := map[string]time.Time{}
	for _, e := range events {
		if e.Cause == rebalance.Join && joined[e.MemberID].IsZero() {
			joined[e.MemberID] = e.Time
		}
		group.Rebalances = append(group.Rebalances, Rebalance{time.Since(e.Time), e.Generation, string(e.Cause), e.MemberID, e.ClientID, e.Reason})
	}
	for i := range group.Members {
		group.Members[i].Joined = joined[group.Members[i].ID]
	}
	return err
}

func (o *Observer) addSessions(ctx context.Context, group *Group) error {
	sessions, err := o.options.Coordinator.Sessions(ctx, group.ID)
	for i := range group.Members {
		group.Members[i].Session = sessions[group.Members[i].ID]
	}
	return err
}

func (o *Observer) surveyTransactions(ctx context.Context, survey *Survey) {
	request := kmsg.NewPtrListTransactionsRequest()
	request.StateFilters = []string{"Ongoing", "PrepareCommit", "PrepareAbort"}
	ctx, cancel := context.WithTimeout(ctx, groupPatience)
	defer cancel()
	// Without the list an open transaction is still found, and named by its producer.
	open, _, _ := o.options.Coordinator.ListTransactions(ctx, request)
	for _, transaction := range open {
		survey.Transactions = append(survey.Transactions, Transaction{transaction.TransactionalID, transaction.ProducerID})
	}
}
