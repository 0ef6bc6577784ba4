package consumer

import (
	"maps"
	"slices"
	"time"

	"github.com/klamm/klamm/coordinator/internal/assign"
	"github.com/klamm/klamm/coordinator/internal/classic"
	"github.com/klamm/klamm/coordinator/internal/modern"
)

// The core's types, for partitions.
type (
	currentAssignment = modern.CurrentAssignment[assign.Partition]
	assignmentEpochs  = modern.AssignmentEpochs[assign.Partition]
	ownedPartitions   = modern.Owned[assign.Partition]
)

// A member is two records. What they refer to is replaced and never changed,
// so copies and replies share it.
type member struct {
	modern.Member
	MemberMetadata
	currentAssignment

	// mustRevoke says that a forced rebalance has yet to reach the member. It is soft state.
	mustRevoke bool
}

// MemberMetadata is what a member has said of itself.
type MemberMetadata struct {
	InstanceID, RackID   *string
	ClientID, ClientHost string
	// Topics is in order, each once.
	Topics             []string
	Regex              string
	RebalanceTimeoutMs int32
	Assignor           *string
	// classic is nil unless the member speaks JoinGroup and SyncGroup.
	classic *classicMetadata
}

type classicMetadata struct {
	sessionTimeoutMs int32
	// protocols is never empty.
	protocols []classic.Protocol
}

func (p *MemberMetadata) equal(other *MemberMetadata) bool {
	return sameText(p.InstanceID, other.InstanceID) && sameText(p.RackID, other.RackID) && sameText(p.Assignor, other.Assignor) &&
		p.ClientID == other.ClientID && p.ClientHost == other.ClientHost && p.RebalanceTimeoutMs == other.RebalanceTimeoutMs &&
		p.sameSubscription(other) && p.classic.equal(other.classic)
}

func (p *MemberMetadata) sameSubscription(other *MemberMetadata) bool {
	return p.Regex == other.Regex && slices.Equal(p.Topics, other.Topics)
}

func (p *classicMetadata) equal(other *classicMetadata) bool {
	if p == nil || other == nil {
		return p == other
	}
	return p.sessionTimeoutMs == other.sessionTimeoutMs && classic.SameProtocols(p.protocols, other.protocols)
}

func sameText(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b }

func partitionsOf(epochs assignmentEpochs) assign.Set {
	return assign.NewSet(slices.Collect(maps.Keys(epochs)))
}

// isIdle reports whether the member holds nothing, and waits for no other member.
func (m *member) isIdle() bool { return m.State == modern.Stable && len(m.Assigned) == 0 }

// SessionTimeout returns a classic member's own timeout, and for any other the group's.
func (m *member) SessionTimeout(ofGroup time.Duration) time.Duration {
	if m.classic != nil {
		return time.Duration(m.classic.sessionTimeoutMs) * time.Millisecond
	}
	return ofGroup
}

// startRebalanceTimer has the group wait for the member: to revoke partitions,
// or, if it is a classic one, to rejoin or sync.
func (m *member) startRebalanceTimer() {
	m.RebalanceTimer.Reset(time.Duration(m.RebalanceTimeoutMs) * time.Millisecond)
}

// PollInterval returns the member's rebalance timeout.
func (m *member) PollInterval() time.Duration {
	return time.Duration(m.RebalanceTimeoutMs) * time.Millisecond
}
