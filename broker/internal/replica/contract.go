// Package replica runs the partitions that a broker hosts: leading them,
// following their leaders, and keeping the ISR and the high watermark.
package replica

import (
	"context"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// Controller is what replicas need of cluster.Node.
type Controller interface {
	Ask(context.Context, kmsg.Request) (kmsg.Response, error)
	BrokerEpoch() int64
	ReplicaFailed(topicID protocol.UUID, partition int32)
}

// Options configure a [Set].
type Options struct {
	NodeID int32
	// Settings returns the broker's current settings, dynamic ones included.
	Settings   func() *config.Settings
	Dirs       []string
	NoSync     bool
	Controller Controller
	Peers      *peer.Dialer
	Logger     zerolog.Logger
	// OnLeadership is told, in order and with no lock of the partition held, when
	// this broker begins a leader epoch of an internal topic's partition or stops
	// leading it. It must not block.
	OnLeadership func(partition *Partition, leaderEpoch int32, leading bool)
}

// Set holds the partitions of one broker, and the store beneath them.
type Set struct{}

// Open opens the store. The set hosts nothing until the first Apply.
func Open(Options) (*Set, error) { panic("unbuilt") }

// Apply brings the partitions in line with the metadata. Calls come one at a
// time. The first leads from the empty image to one that holds this broker's
// new registration, so a log that it does not name is truly stale.
func (s *Set) Apply(metadata.Change) { panic("unbuilt") }

// Partition returns a hosted partition, or nil.
func (s *Set) Partition(protocol.TopicPartition) *Partition { panic("unbuilt") }

// Store returns the logs, to describe or move them.
func (s *Set) Store() *storage.Store { panic("unbuilt") }

// Close stops replication and closes the store. Nil means a clean shutdown.
func (s *Set) Close() error { panic("unbuilt") }

// Partition is one hosted replica. Its methods may be called from any goroutine.
type Partition struct{}

// ID names the partition.
func (p *Partition) ID() storage.ID { panic("unbuilt") }

// Write is one batch for a leader to append.
type Write struct {
	Batch protocol.Batch
	// AcksAll refuses the write while the ISR is below min.insync.replicas.
	AcksAll bool
	// LeaderEpoch, unless it is -1, must be the current one.
	LeaderEpoch int32
	// These are as in storage.Append.
	FromCoordinator, TransactionV2 bool
	Guard                          storage.Guard
}

// Written says where a write landed.
type Written struct {
	storage.Appended
	LeaderEpoch    int32
	LogStartOffset int64
	// LogAppendTime is -1 unless the topic stamps its records.
	LogAppendTime int64
	// Committed says that AwaitCommit would return nil at once.
	Committed bool
}

// Append checks a batch against the topic's settings and appends it. It waits
// for neither disk nor followers.
func (p *Partition) Append(Write) (Written, error) { panic("unbuilt") }

// AwaitCommit returns nil once a write may be acknowledged with acks=all: it is
// synced if it must be, the high watermark has passed it in the same leader
// epoch, and min.insync.replicas still holds.
func (p *Partition) AwaitCommit(ctx context.Context, written Written) error { panic("unbuilt") }

// Read reads the log as its leader in leaderEpoch, or in any epoch if that is -1.
func (p *Partition) Read(leaderEpoch int32, read storage.Read) (storage.Fetched, error) {
	panic("unbuilt")
}

// Watch has wake signalled, without blocking, whenever the partition's offsets
// or leadership change, until Unwatch.
func (p *Partition) Watch(wake chan<- struct{})   { panic("unbuilt") }
func (p *Partition) Unwatch(wake chan<- struct{}) { panic("unbuilt") }
