package metadata

import (
	"slices"

	"github.com/klamm/klamm/protocol"
)

// LogTopic is the name that Kafka's tools know the Raft log by.
const LogTopic = "__cluster_metadata"

// NoLeader is the leader of a partition that is offline.
const NoLeader int32 = -1

// Broker is a broker's registration.
type Broker struct {
	ID    int32
	Epoch int64
	// Incarnation is new with each start; DirectoryID with each new disk.
	Incarnation, DirectoryID protocol.UUID
	Rack                     string
	Endpoints                []Endpoint
	Fenced, ShuttingDown     bool
}

// Active reports whether the broker may lead or join an ISR. A nil broker may not.
func (b *Broker) Active() bool { return b != nil && !b.Fenced && !b.ShuttingDown }

// Endpoint returns where the named listener is reached.
func (b *Broker) Endpoint(listener string) (Endpoint, bool) {
	for _, endpoint := range b.Endpoints {
		if endpoint.Listener == listener {
			return endpoint, true
		}
	}
	return Endpoint{}, false
}

// Endpoint is where a broker's listener is reached.
type Endpoint struct {
	Listener string
	Host     string
	Port     int32
	// Guessed says that no advertised listener named Host, so a client may be
	// told the host that it has already reached.
	Guessed bool
}

// Topic is a topic and its partitions, by index.
type Topic struct {
	Name       string
	ID         protocol.UUID
	Partitions []*Partition
	// Grows says that the topic was created with the default number of replicas, in
	// a cluster with too few brokers for all of them, and gains the rest as brokers join.
	Grows bool
	// Mirroring is nil unless a mirror created the topic.
	Mirroring *Mirroring
}

// Partition returns the partition at an index, or nil if there is none or the topic is nil.
func (t *Topic) Partition(index int32) *Partition {
	if t == nil || index < 0 || int(index) >= len(t.Partitions) {
		return nil
	}
	return t.Partitions[index]
}

// Partition is the state that the controller keeps for a partition.
type Partition struct {
	Leader, LeaderEpoch, PartitionEpoch int32
	Replicas, ISR, ELR, LastKnownELR    []int32
	Adding, Removing                    []int32
	// Offline lists the replicas whose log has failed.
	Offline []int32
	// FormerISR lists the replicas that once held every committed record and are
	// not in ISR, ELR or LastKnownELR. The one that held them most recently is first.
	FormerISR []FormerMember
}

// FormerMember is a replica without which records may have been committed.
type FormerMember struct {
	Broker int32
	// MaxOffset is where a leader's log ended after the replica had left, or
	// UnknownOffset. What was committed while it was in sync lies below.
	MaxOffset int64
}

// UnknownOffset stands for an offset that no leader has reported yet.
const UnknownOffset int64 = -1

// Reassigning reports whether replicas are being added or removed.
func (p *Partition) Reassigning() bool { return len(p.Adding) > 0 || len(p.Removing) > 0 }

// DefaultMinISR returns the min.insync.replicas that holds for so many replicas where none is set.
func DefaultMinISR(replicas int) int {
	if replicas >= 3 {
		return 2
	}
	return 1
}

// DefaultMinISR counts replicas that are being added only once the reassignment is
// over, so that writes do not wait for them to catch up.
func (p *Partition) DefaultMinISR() int { return DefaultMinISR(len(p.Replicas) - len(p.Adding)) }

// Equal reports whether two states are the same in every field.
func (p *Partition) Equal(other *Partition) bool {
	return p == other || p.Leader == other.Leader &&
		p.LeaderEpoch == other.LeaderEpoch && p.PartitionEpoch == other.PartitionEpoch &&
		slices.Equal(p.Replicas, other.Replicas) && slices.Equal(p.ISR, other.ISR) &&
		slices.Equal(p.ELR, other.ELR) && slices.Equal(p.LastKnownELR, other.LastKnownELR) &&
		slices.Equal(p.Adding, other.Adding) && slices.Equal(p.Removing, other.Removing) &&
		slices.Equal(p.Offline, other.Offline) && slices.Equal(p.FormerISR, other.FormerISR)
}
