package consumer

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/internal/setting"
)

// enrol records what a member says of itself, and begins a new epoch if that
// or the cluster's topics call for one. A static member takes over the
// partitions of predecessor, if there is one, with no new epoch.
func (g *Group) enrol(client view.Client, id string, next profile, predecessor *member) (*member, error) {
	m, metadata := g.members[id], g.broker.Metadata()
	stale := g.isStale(metadata)
	if m != nil && predecessor == nil && !stale && m.profile.equal(&next) {
		return m, nil
	}
	if err := g.checkMemoryFor(id, cmp.Or(predecessor, m), &next); err != nil {
		return nil, err
	}

	census, former, cause := g.census.clone(), &profile{}, rebalance.Join
	if m != nil && m != predecessor {
		former, cause = &m.profile, rebalance.Subscription
		census.count(former, -1)
	}
	if predecessor != nil {
		former, cause = &predecessor.profile, rebalance.Subscription
		census.count(former, -1)
		g.addMemberTombstones(predecessor.id)
	}
	census.count(&next, +1)
	if m == nil || predecessor != nil || !former.equal(&next) {
		g.add(record.ConsumerGroupMemberMetadata, next.encode(), id)
	}
	if predecessor != nil {
		inherited := predecessor.progress
		inherited.epoch, inherited.previousEpoch = joinEpoch, joinEpoch
		g.add(record.ConsumerGroupTargetAssignment, encodeTarget(g.targets[predecessor.id]), id)
		g.add(record.ConsumerGroupCurrentAssignment, inherited.encode(), id)
	}

	matches, rematched := g.rematch(census, stale, metadata, client)
	fingerprint := g.settle(census, matches, metadata)
	settings := g.broker.Settings()
	changed := !former.sameSubscription(&next) || census.assignor(settings) != g.census.assignor(settings)
	event := rebalance.Event{Generation: g.epoch, Cause: cause, MemberID: id, ClientID: next.clientID}
	if !changed {
		event = rebalance.Event{Generation: g.epoch, Cause: rebalance.Partitions}
	}
	if changed || rematched || fingerprint != g.fingerprint {
		g.add(record.ConsumerGroupMetadata, encodeEpoch(g.epoch+1, fingerprint))
	}
	if err := g.flush(); err != nil {
		return nil, err
	}
	if g.epoch > event.Generation {
		g.history.Add(g.shard.Logger(), g.id, event)
	}
	if stale {
		g.checkedVersion, g.checkedAt = metadata.Version(), time.Now()
	}
	return g.members[id], nil
}

// rematch adds records for the regular expressions that are new or, if the
// metadata is stale, that match other topics than before. Like Kafka, it asks
// with the rights of whichever member happens to call.
func (g *Group) rematch(census census, stale bool, metadata view.Metadata, client view.Client) (matches map[string][]string, changed bool) {
	matches = maps.Clone(g.matches)
	for regex := range census.regexes {
		before, known := matches[regex]
		if known && !stale {
			continue
		}
		if matches[regex] = matchTopics(regex, metadata, client); !known || !slices.Equal(before, matches[regex]) {
			g.add(record.ConsumerGroupRegularExpression, encodeMatches(matches[regex], metadata.Version()), regex)
			changed = true
		}
	}
	return matches, changed
}

// settle adds tombstones for the regular expressions that nobody will want any
// more, and returns the fingerprint of the topics that somebody will. It uses up census.
func (g *Group) settle(census census, matches map[string][]string, metadata view.Metadata) int64 {
	for regex, topics := range matches {
		if census.regexes[regex] == 0 {
			g.add(record.ConsumerGroupRegularExpression, nil, regex)
			continue
		}
		for _, topic := range topics {
			census.topics[topic]++
		}
	}
	return assign.Fingerprint(metadata, census.topics)
}

type departure struct {
	*member
	cause  rebalance.Cause
	reason string
}

// remove takes members out of the group, which frees their partitions at once.
// If only classic members stay, the group may become a classic one.
func (g *Group) remove(departures []departure) error {
	if len(departures) == 0 {
		return nil
	}
	staying, events := maps.Clone(g.members), make([]rebalance.Event, len(departures))
	for i, d := range departures {
		delete(staying, d.id)
		events[i] = rebalance.Event{Generation: g.epoch, Cause: d.cause, MemberID: d.id, ClientID: d.clientID, Reason: d.reason}
	}
	log := &g.history
	if g.mayDowngradeTo(staying) {
		successor, err := g.downgrade(g.classicSnapshot(staying))
		if err != nil {
			return err
		}
		successor.Rebalance()
		log = successor.History()
	} else if err := g.shrinkTo(staying); err != nil {
		return err
	}
	for _, event := range events {
		log.Add(g.shard.Logger(), g.id, event)
	}
	return nil
}

func (g *Group) shrinkTo(staying map[string]*member) error {
	census := g.census.clone()
	for id, m := range g.members {
		if staying[id] == nil {
			census.count(&m.profile, -1)
			g.addMemberTombstones(id)
		}
	}
	g.add(record.ConsumerGroupMetadata, encodeEpoch(g.epoch+1, g.settle(census, g.matches, g.broker.Metadata())))
	if len(staying) == 0 {
		// There is nothing to assign, and the next member need not wait for the assignor.
		g.add(record.ConsumerGroupTargetMetadata, encodeEpoch(g.epoch+1, 0))
	}
	return g.flush()
}

// retarget runs the assignor if the group has changed, unless it has only just run.
func (g *Group) retarget(settings view.GroupSettings) error {
	if g.targetEpoch >= g.epoch {
		return nil
	}
	nowMs := time.Now().UnixMilli()
	if assign.RanWithin(g.targetMs, nowMs, setting.ConsumerAssignmentIntervalMs.Get(settings)) {
		return nil
	}

	metadata := g.broker.Metadata()
	members := make([]assign.Member, 0, len(g.members))
	for _, m := range g.ordered() {
		members = append(members, assign.Member{ID: m.id, InstanceID: m.instanceID, Topics: g.subscribedTopics(m, metadata), Target: g.targets[m.id]})
	}
	for i, target := range assign.Named(g.census.assignor(g.broker.Settings()))(members) {
		if before, ok := g.targets[members[i].ID]; !ok || !slices.Equal(before, target) {
			g.add(record.ConsumerGroupTargetAssignment, encodeTarget(target), members[i].ID)
		}
	}
	g.add(record.ConsumerGroupTargetMetadata, encodeEpoch(g.epoch, nowMs))
	return g.flush()
}
