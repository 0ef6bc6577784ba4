package offsetlog

import (
	"maps"
	"slices"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/classic"
	"github.com/klamm/klamm/coordinator/internal/consumer"
	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/internal/share"
	"github.com/klamm/klamm/coordinator/offsets"
	"github.com/klamm/klamm/protocol"
)

func offsetCommit(value []byte) (object, bool) {
	entry, known, err := offsets.DecodeEntry(value)
	return object{{"offset", entry.Offset}, {"leaderEpoch", entry.LeaderEpoch}, {"metadata", entry.Metadata}, {"timestamp", entry.CommitMs}}, known && err == nil
}

func classicGroup(value []byte) (object, bool) {
	group, _ := classic.Decode(value) // an error leaves it nil, as a later version does
	if group == nil {
		return nil, false
	}
	members := []object{}
	for _, m := range group.Members {
		shown := object{{"id", m.ID}, {"instanceId", m.InstanceID}, {"clientId", m.ClientID}, {"host", m.ClientHost}}
		if assignment, ok := classic.ReadAssignment(m.Assignment); ok && len(m.Assignment) > 0 && group.ProtocolType == classic.ConsumerProtocol {
			assigned := map[string][]int32{}
			for _, topic := range assignment.Topics {
				assigned[topic.Topic] = topic.Partitions
			}
			shown = append(shown, member{"assigned", assigned})
		}
		members = append(members, shown)
	}
	return object{
		{"protocolType", group.ProtocolType}, {"generation", group.Generation},
		{"protocol", nullIfEmpty(group.Protocol)}, {"leader", nullIfEmpty(group.Leader)}, {"members", members},
	}, true
}

// flexible decodes the values of modern groups, which all have the one version.
func flexible(read func(*record.Reader) object) decoder {
	return func(value []byte) (object, bool) {
		r := record.NewReader(value)
		fields := read(r)
		return fields, record.Version(value) == 0 && r.Ok()
	}
}

func epoch(decode func(*record.Reader) (int32, int64)) decoder {
	return flexible(func(r *record.Reader) object {
		epoch, _ := decode(r)
		return object{{"epoch", epoch}}
	})
}

func target(r *record.Reader) object {
	return object{{"assigned", byTopic(assign.DecodeTarget(r), nil)}}
}

func consumerMember(r *record.Reader) object {
	m := consumer.DecodeMemberMetadata(r)
	return object{
		{"instanceId", m.InstanceID}, {"rack", m.RackID}, {"clientId", m.ClientID}, {"host", m.ClientHost},
		{"topics", list(m.Topics)}, {"pattern", m.Regex}, {"rebalanceTimeoutMs", m.RebalanceTimeoutMs}, {"assignor", m.Assignor},
	}
}

func consumerAssignment(r *record.Reader) object {
	current := consumer.DecodeCurrentAssignment(r)
	show := func(epochs modern.AssignmentEpochs[assign.Partition]) []object {
		return byTopic(assign.NewSet(slices.Collect(maps.Keys(epochs))), nil)
	}
	return object{
		{"epoch", current.Epoch}, {"previousEpoch", current.PreviousEpoch}, {"state", current.State},
		{"assigned", show(current.Assigned)}, {"revoking", show(current.Revoking)},
	}
}

func matches(r *record.Reader) object {
	topics, version, timeMs := consumer.DecodeMatches(r)
	return object{{"topics", list(topics)}, {"version", version}, {"timestamp", timeMs}}
}

func shareMember(r *record.Reader) object {
	m := share.DecodeMemberMetadata(r)
	return object{{"rack", m.RackID}, {"clientId", m.ClientID}, {"host", m.ClientHost}, {"topics", list(m.Topics)}}
}

func shareAssignment(r *record.Reader) object {
	current := share.DecodeCurrentAssignment(r)
	return object{{"epoch", current.Epoch}, {"previousEpoch", current.PreviousEpoch}, {"state", modern.Stable}, {"assigned", byTopic(current.Assigned, nil)}}
}

func statePartitions(r *record.Reader) object {
	states, names := share.DecodeStatePartitions(r)
	deleting := []object{}
	for _, id := range states.Deleting {
		deleting = append(deleting, topic(id, names))
	}
	return object{{"initializing", byTopic(states.Initializing, names)}, {"initialized", byTopic(states.Initialized, names)}, {"deleting", deleting}}
}

// byTopic lists partitions under their topics. names is nil for a record that has none.
func byTopic(partitions assign.Set, names map[protocol.UUID]string) []object {
	topics := []object{}
	for id, indexes := range partitions.Topics() {
		topics = append(topics, append(topic(id, names), member{"partitions", indexes}))
	}
	return topics
}

func topic(id protocol.UUID, names map[protocol.UUID]string) object {
	if names == nil {
		return object{{"topicId", id}}
	}
	return object{{"topicId", id}, {"topic", names[id]}}
}

// list keeps an empty list from being shown as null.
func list(names []string) []string { return append([]string{}, names...) }

func nullIfEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
