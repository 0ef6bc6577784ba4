package streams

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/modern"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/internal/streams/task"
)

// The values of a streams group's records, in Kafka's layout.

// firstState is the number of [modern.Stable] in these records.
const firstState = 1

// EncodeEpoch implements modern.Protocol, for an epoch on the same basis as the last.
func (g *Group) EncodeEpoch(epoch int32, metadataHash int64) []byte {
	return g.basis.encode(epoch, metadataHash)
}

func (b Basis) encode(epoch int32, metadataHash int64) []byte {
	var validated []byte
	if b.ValidatedTopologyEpoch != noEpoch {
		validated = kbin.AppendInt32(nil, b.ValidatedTopologyEpoch)
	}
	value := kbin.AppendInt64(kbin.AppendInt32(record.NewValue(), epoch), metadataHash)
	return record.AppendTags(value, validated, appendPairs(nil, b.AssignmentConfigs))
}

// DecodeEpoch reads the group's metadata record. It passes over what Kafka
// says there of the topology's description, which is not in the log.
func DecodeEpoch(r *record.Reader) (epoch int32, metadataHash int64, basis Basis) {
	epoch, metadataHash, basis.ValidatedTopologyEpoch = r.Int32(), r.Int64(), noEpoch
	r.Tags(
		func(r *record.Reader) { basis.ValidatedTopologyEpoch = r.Int32() },
		func(r *record.Reader) { basis.AssignmentConfigs = readPairs(r) },
	)
	return epoch, metadataHash, basis
}

func appendPairs(dst []byte, pairs map[string]string) []byte {
	dst = kbin.AppendCompactArrayLen(dst, len(pairs))
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		dst = record.AppendTags(kbin.AppendCompactString(kbin.AppendCompactString(dst, key), pairs[key]))
	}
	return dst
}

func readPairs(r *record.Reader) map[string]string {
	pairs := map[string]string{}
	r.Each(func() {
		key, value := r.CompactString(), r.CompactString()
		pairs[key] = value
		r.Tags()
	})
	return pairs
}

func (p *MemberMetadata) encode() []byte {
	value := kbin.AppendCompactNullableString(kbin.AppendCompactNullableString(record.NewValue(), p.InstanceID), p.RackID)
	value = kbin.AppendCompactString(kbin.AppendCompactString(value, p.ClientID), p.ClientHost)
	value = kbin.AppendInt32(kbin.AppendInt32(value, p.RebalanceTimeoutMs), p.TopologyEpoch)
	if value = kbin.AppendCompactString(value, p.ProcessID); p.Endpoint == nil {
		value = kbin.AppendInt8(value, -1)
	} else {
		value = kbin.AppendCompactString(kbin.AppendInt8(value, 1), p.Endpoint.Host)
		value = record.AppendTags(kbin.AppendUint16(value, p.Endpoint.Port))
	}
	return record.AppendTags(appendPairs(value, p.Tags))
}

// DecodeMemberMetadata reads a member's metadata record.
func DecodeMemberMetadata(r *record.Reader) MemberMetadata {
	p := MemberMetadata{
		InstanceID: r.CompactNullableString(), RackID: r.CompactNullableString(), ClientID: r.CompactString(), ClientHost: r.CompactString(),
		RebalanceTimeoutMs: r.Int32(), TopologyEpoch: r.Int32(), ProcessID: r.CompactString(),
	}
	if r.Int8() >= 0 {
		p.Endpoint = &kmsg.StreamsGroupHeartbeatRequestUserEndpoint{Host: r.CompactString(), Port: r.Uint16()}
		r.Tags()
	}
	p.Tags = readPairs(r)
	r.Tags()
	return p
}

// EncodeTarget implements modern.Protocol.
func (*Group) EncodeTarget(target []task.Task) []byte {
	return record.AppendTags(appendTasks(record.NewValue(), target, nil))
}

// DecodeTarget reads a member's target assignment record.
func DecodeTarget(r *record.Reader) []task.Task {
	target := TasksOf(readTasks(r, 0))
	r.Tags()
	return target
}

func (g *Group) addAssignment(memberID string, c currentAssignment) {
	value := kbin.AppendInt8(kbin.AppendInt32(kbin.AppendInt32(record.NewValue(), c.Epoch), c.PreviousEpoch), firstState+int8(c.State))
	value = appendTasks(appendTasks(value, TasksOf(c.Assigned), c.Assigned), TasksOf(c.Revoking), c.Revoking)
	g.Add(record.StreamsGroupCurrentAssignment, record.AppendTags(value), memberID)
}

// DecodeCurrentAssignment reads a member's current assignment record.
func DecodeCurrentAssignment(r *record.Reader) (c modern.CurrentAssignment[task.Task]) {
	c.Epoch, c.PreviousEpoch, c.State = r.Int32(), r.Int32(), modern.MemberState(r.Int8()-firstState)
	c.Assigned, c.Revoking = readTasks(r, c.Epoch), readTasks(r, c.Epoch)
	r.Tags()
	return c
}

// appendTasks appends a list for each role. If there are epochs, the active tasks bear them.
func appendTasks(dst []byte, sorted []task.Task, epochs assignmentEpochs) []byte {
	lists := task.List(sorted)
	for role := range task.Roles {
		dst = kbin.AppendCompactArrayLen(dst, len(lists[role]))
		for _, ids := range lists[role] {
			var field []byte
			if epochs != nil && role == task.Active {
				field = kbin.AppendCompactArrayLen(nil, len(ids.Partitions))
				for _, partition := range ids.Partitions {
					field = kbin.AppendInt32(field, epochs[task.ID{Subtopology: ids.SubtopologyID, Partition: partition}.As(role)])
				}
			}
			dst = record.AppendTags(record.AppendInt32s(kbin.AppendCompactString(dst, ids.SubtopologyID), ids.Partitions), field)
		}
	}
	return dst
}

// readTasks dates from memberEpoch the active tasks that an older Kafka wrote without epochs.
func readTasks(r *record.Reader, memberEpoch int32) assignmentEpochs {
	held := assignmentEpochs{}
	for role := range task.Roles {
		r.Each(func() {
			subtopology, partitions := r.CompactString(), r.Int32s()
			var epochs []int32
			r.Tags(func(r *record.Reader) { epochs = r.Int32s() })
			for i, partition := range partitions {
				var since int32
				if len(epochs) == len(partitions) {
					since = epochs[i]
				} else if role == task.Active {
					since = max(memberEpoch, modern.JoinEpoch)
				}
				held[task.ID{Subtopology: subtopology, Partition: partition}.As(role)] = since
			}
		})
	}
	return held
}
