package share

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/view"
)

// add adds one of the group's records to the shard's batch, in Kafka's layout.
func (g *Group) add(kind record.Type, value []byte, memberID ...string) {
	g.shard.Add(record.Key(kind, append([]string{g.id}, memberID...)...), value)
}

// AddCreation adds the record that makes an empty group exist.
func (g *Group) AddCreation() { g.add(record.ShareGroupMetadata, encodeEpoch(g.epoch, 0)) }

// addEpoch adds the record that begins the next epoch.
func (g *Group) addEpoch(fingerprint int64) {
	g.add(record.ShareGroupMetadata, encodeEpoch(g.epoch+1, fingerprint))
}

func encodeEpoch(epoch int32, fingerprint int64) []byte {
	return record.AppendTags(kbin.AppendInt64(kbin.AppendInt32(record.NewValue(), epoch), fingerprint))
}

func (g *Group) addTargetEpoch(epoch int32, timeMs int64) {
	g.add(record.ShareGroupTargetMetadata, record.AppendTags(kbin.AppendInt32(record.NewValue(), epoch), record.OptionalInt64(timeMs)))
}

// addMemberTombstones keeps to the order in which Kafka insists on reading them.
func (g *Group) addMemberTombstones(id string) {
	g.add(record.ShareGroupCurrentAssignment, nil, id)
	g.add(record.ShareGroupTargetAssignment, nil, id)
	g.add(record.ShareGroupMemberMetadata, nil, id)
}

// AddTombstones adds the records that delete the group to the shard's batch.
func (g *Group) AddTombstones() {
	for id := range g.members {
		g.addMemberTombstones(id)
	}
	g.add(record.ShareGroupTargetMetadata, nil)
	g.add(record.ShareGroupStatePartitions, nil)
	g.add(record.ShareGroupMetadata, nil)
}

func (p *profile) encode() []byte {
	value := kbin.AppendCompactNullableString(record.NewValue(), p.rackID)
	value = kbin.AppendCompactString(kbin.AppendCompactString(value, p.clientID), p.clientHost)
	return record.AppendTags(record.AppendStrings(value, p.topics))
}

func (p *progress) encode() []byte {
	const stable = 0 // the one state that a share group's member can be in
	value := kbin.AppendInt32(kbin.AppendInt32(record.NewValue(), p.epoch), p.previousEpoch)
	return record.AppendTags(p.assigned.AppendTo(kbin.AppendInt8(value, stable)))
}

func (l *ledger) encode(metadata view.Metadata) []byte {
	value := record.NewValue()
	for _, set := range []assign.Set{l.pending, l.ready} {
		value = kbin.AppendCompactArrayLen(value, set.CountTopics())
		for id, indexes := range set.Topics() {
			topic, _ := metadata.TopicByID(id)
			value = record.AppendTags(record.AppendInt32s(kbin.AppendCompactString(kbin.AppendUuid(value, id), topic.Name), indexes))
		}
	}
	value = kbin.AppendCompactArrayLen(value, len(l.deleting))
	for _, id := range l.deleting {
		topic, _ := metadata.TopicByID(id)
		value = record.AppendTags(kbin.AppendCompactString(kbin.AppendUuid(value, id), topic.Name))
	}
	return record.AppendTags(value)
}

func decodeLedger(r *record.Reader) (l ledger) {
	for _, set := range []*assign.Set{&l.pending, &l.ready} {
		r.Each(func() {
			id, _ := r.Uuid(), r.CompactString()
			*set = assign.Append(*set, id, r.Int32s())
			r.Tags()
		})
		*set = assign.NewSet(*set)
	}
	r.Each(func() {
		id, _ := r.Uuid(), r.CompactString()
		l.deleting = append(l.deleting, id)
		r.Tags()
	})
	return l
}

// Apply takes in one of the group's records. The tombstone of the group itself
// is the caller's to act on.
func (g *Group) Apply(kind record.Type, memberID string, value []byte) error {
	g.settledVersion = -1
	before := g.weightOf(memberID)
	defer func() { g.memory.Add(g.weightOf(memberID) - before) }()
	if value == nil {
		g.applyTombstone(kind, memberID)
		return nil
	}
	r := record.NewReader(value)
	var tagged []func(*record.Reader)
	switch kind {
	case record.ShareGroupMetadata:
		g.epoch, g.fingerprint = r.Int32(), r.Int64()
	case record.ShareGroupTargetMetadata:
		g.targetEpoch, g.targetMs = r.Int32(), 0
		tagged = append(tagged, func(r *record.Reader) { g.targetMs = r.Int64() })
	case record.ShareGroupTargetAssignment:
		g.targets[memberID] = assign.ReadSet(r)
	case record.ShareGroupStatePartitions:
		g.ledger = decodeLedger(r)
	case record.ShareGroupMemberMetadata:
		g.memberOrNew(memberID).profile = profile{
			rackID: r.CompactNullableString(), clientID: r.CompactString(), clientHost: r.CompactString(), topics: sortedNames(r.Strings()),
		}
	case record.ShareGroupCurrentAssignment:
		epoch, previousEpoch, _ := r.Int32(), r.Int32(), r.Int8()
		g.memberOrNew(memberID).progress = progress{epoch: epoch, previousEpoch: previousEpoch, assigned: assign.ReadSet(r)}
	}
	r.Tags(tagged...)
	if err := r.Complete(); err != nil {
		return fmt.Errorf("decoding a record of type %d of group %q: %w", kind, g.id, err)
	}
	return nil
}

func (g *Group) applyTombstone(kind record.Type, memberID string) {
	switch m := g.members[memberID]; {
	case kind == record.ShareGroupStatePartitions:
		g.ledger = ledger{}
	case kind == record.ShareGroupTargetAssignment:
		delete(g.targets, memberID)
	case kind == record.ShareGroupCurrentAssignment && m != nil:
		m.progress = progress{}
	case kind == record.ShareGroupMemberMetadata && m != nil:
		m.session.Stop()
		delete(g.members, memberID)
	}
}

func (g *Group) memberOrNew(id string) *member {
	m := g.members[id]
	if m == nil {
		m = &member{id: id}
		m.session = g.shard.NewTimer(func() { g.expire(m) })
		g.members[id] = m
	}
	return m
}
