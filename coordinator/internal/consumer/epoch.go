package consumer

import (
	"cmp"
	"slices"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/coordinator/view"
)

// updateMember records what a member says of itself, and begins a new epoch if that
// or the cluster's topics call for one. A static member takes over the
// partitions of predecessor, if there is one, with no new epoch.
func (g *Group) updateMember(id string, next MemberMetadata, predecessor *member) (*member, error) {
	m, metadata := g.Members[id], g.Broker.Metadata()
	stale := !g.IsChecked(metadata)
	if m != nil && predecessor == nil && !stale && m.equal(&next) {
		return m, nil
	}
	if err := g.checkMemoryFor(id, cmp.Or(predecessor, m), &next); err != nil {
		return nil, err
	}

	wanted, former, cause := g.subscriptions.clone(), &MemberMetadata{}, rebalance.Join
	if m != nil && m != predecessor {
		former, cause = &m.MemberMetadata, rebalance.Subscription
		wanted.count(former, -1)
	}
	if predecessor != nil {
		former, cause = &predecessor.MemberMetadata, rebalance.Subscription
		wanted.count(former, -1)
		g.AddMemberTombstones(predecessor.ID)
	}
	wanted.count(&next, +1)
	if m == nil || predecessor != nil || !former.equal(&next) {
		g.Add(record.ConsumerGroupMemberMetadata, next.encode(), id)
	}
	if predecessor != nil {
		inherited := predecessor.currentAssignment
		inherited.Epoch, inherited.PreviousEpoch = modern.JoinEpoch, modern.JoinEpoch
		g.AddTarget(id, g.Target(predecessor.ID))
		g.addAssignment(id, inherited)
	}

	hash := g.pruneAndHash(wanted, g.matches, metadata)
	settings := g.Broker.Settings()
	// An expression that is new to the group gets its epoch once it is resolved.
	changed := !slices.Equal(former.Topics, next.Topics) || former.Regex != next.Regex && g.isResolved(next.Regex) ||
		wanted.assignor(settings) != g.subscriptions.assignor(settings)
	event := rebalance.Event{Cause: cause, MemberID: id, ClientID: next.ClientID}
	if !changed {
		event = rebalance.Event{Cause: rebalance.Partitions}
	}
	switch {
	case changed && next.classic == nil && g.isUpgrading():
		g.AddEpoch(g.Epoch(), hash)
	case changed || stale && hash != g.MetadataHash():
		g.AddNextEpoch(hash)
	}
	if err := g.Flush(event); err != nil {
		return nil, err
	}
	g.MarkChecked(metadata)
	return g.Members[id], nil
}

// pruneAndHash adds tombstones for the regular expressions that nobody will want any
// more, and returns the metadata hash of the topics that somebody will. It uses up wanted.
func (g *Group) pruneAndHash(wanted subscriptions, matches map[string][]string, metadata view.Metadata) int64 {
	for regex, topics := range matches {
		if wanted.regexes[regex] == 0 {
			g.Add(record.ConsumerGroupRegularExpression, nil, regex)
			continue
		}
		wanted.topics.Add(+1, topics...)
	}
	return modern.HashTopics(metadata, wanted.topics)
}

// Assign implements modern.Protocol, with the assignor that most members want.
func (g *Group) Assign(members []*member) (targets [][]assign.Partition) {
	metadata, inputs := g.Broker.Metadata(), make([]assign.Member, len(members))
	for i, m := range members {
		inputs[i] = assign.Member{ID: m.ID, InstanceID: m.InstanceID, Topics: g.subscribedTopics(m, metadata), Target: g.Target(m.ID)}
	}
	for _, target := range assign.Named(g.subscriptions.assignor(g.Broker.Settings()))(inputs) {
		targets = append(targets, target)
	}
	return targets
}
