package classic

import (
	"bytes"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/internal/record"
)

// The versions of GroupMetadataValue that matter. Kafka too writes v3, and
// reads the flexible v4.
const (
	versionWithRebalanceTimeout = 1
	writtenVersion              = 3
	latestVersion               = 4
)

// Snapshot is a group as its one record holds it.
type Snapshot struct {
	ProtocolType, Protocol, Leader string
	Generation                     int32
	StateSinceMs                   int64
	Members                        []Member
	// Rebalancing says that the assignments are out of date. No record is
	// written in that state.
	Rebalancing bool
}

// Snapshot returns the group as it is now.
func (g *Group) Snapshot() *Snapshot {
	snapshot := &Snapshot{
		ProtocolType: g.protocolType, Protocol: g.protocol, Leader: g.leader,
		Generation: g.generation, StateSinceMs: g.stateSinceMs,
		Rebalancing: g.state == preparingRebalance || g.state == completingRebalance,
	}
	for _, m := range g.ordered() {
		snapshot.Members = append(snapshot.Members, m.Member)
	}
	return snapshot
}

// Restore fills a new group from a snapshot. Its sessions begin with Resume.
func (g *Group) Restore(snapshot *Snapshot) {
	g.protocolType, g.protocol, g.leader = snapshot.ProtocolType, snapshot.Protocol, snapshot.Leader
	g.generation, g.stateSinceMs = snapshot.Generation, snapshot.StateSinceMs
	for _, m := range snapshot.Members {
		g.add(m)
		g.state = stable
	}
	g.noteSubscriptions()
}

// RecallProtocols gives the members of a group that was just restored from a
// snapshot's record the protocols that the record leaves out.
func (g *Group) RecallProtocols(snapshot *Snapshot) {
	for _, durable := range snapshot.Members {
		g.update(g.members[durable.ID], durable)
	}
}

func (g *Group) store() error {
	g.shard.Add(record.Key(record.GroupMetadata, g.id), g.Snapshot().Encode())
	return g.shard.FlushSnapshot()
}

// AddTombstones adds the record that deletes the group to the shard's batch.
func (g *Group) AddTombstones() { g.shard.Add(record.Key(record.GroupMetadata, g.id), nil) }

// Encode returns the value of the group's record, which keeps of each member's
// protocols only the chosen one.
func (s *Snapshot) Encode() []byte {
	value := kmsg.GroupMetadataValue{
		Version: writtenVersion, ProtocolType: s.ProtocolType, Generation: s.Generation, CurrentStateTimestamp: s.StateSinceMs,
	}
	if len(s.Members) > 0 {
		value.Protocol, value.Leader = &s.Protocol, &s.Leader
	}
	for _, m := range s.Members {
		value.Members = append(value.Members, kmsg.GroupMetadataValueMember{
			MemberID: m.ID, InstanceID: m.InstanceID, ClientID: m.ClientID, ClientHost: m.ClientHost,
			RebalanceTimeoutMillis: m.RebalanceTimeoutMs, SessionTimeoutMillis: m.SessionTimeoutMs,
			Subscription: m.Metadata(s.Protocol), Assignment: m.Assignment,
		})
	}
	return value.AppendTo(nil)
}

// Decode reverses Encode. It returns nil for a version from a later Kafka.
func Decode(encoded []byte) (*Snapshot, error) {
	if record.Version(encoded) > latestVersion {
		return nil, nil
	}
	var value kmsg.GroupMetadataValue
	if err := value.ReadFrom(encoded); err != nil {
		return nil, fmt.Errorf("decoding a classic group: %w", err)
	}
	snapshot := &Snapshot{ProtocolType: value.ProtocolType, Generation: value.Generation, StateSinceMs: value.CurrentStateTimestamp}
	if value.Protocol != nil {
		snapshot.Protocol = *value.Protocol
	}
	if value.Leader != nil {
		snapshot.Leader = *value.Leader
	}
	for _, m := range value.Members {
		if value.Version < versionWithRebalanceTimeout || m.RebalanceTimeoutMillis == -1 {
			m.RebalanceTimeoutMillis = m.SessionTimeoutMillis
		}
		snapshot.Members = append(snapshot.Members, Member{
			ID: m.MemberID, InstanceID: m.InstanceID, ClientID: m.ClientID, ClientHost: m.ClientHost,
			SessionTimeoutMs: m.SessionTimeoutMillis, RebalanceTimeoutMs: m.RebalanceTimeoutMillis,
			Protocols:  []Protocol{{snapshot.Protocol, bytes.Clone(m.Subscription)}},
			Assignment: bytes.Clone(m.Assignment),
		})
	}
	return snapshot, nil
}
