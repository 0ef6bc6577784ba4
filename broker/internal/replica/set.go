// Package replica runs the partitions that a broker hosts: leading them,
// following their leaders, and keeping the ISR and the high watermark.
//
// The decisions are made in package rules; this package feeds it events and
// does the I/O. A [Set] is told of metadata by one goroutine at a time.
// Everything else may be called from any goroutine.
package replica

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/diskhealth"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/metrics"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/broker/internal/replica/rules"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/internal/stripe"
	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// Controller is what replicas need of the cluster.
type Controller interface {
	Ask(context.Context, kmsg.Request) (kmsg.Response, error)
	BrokerEpoch() int64
	CatchUp() <-chan struct{}
	Image() *metadata.Image
	ReplicaFailed(topicID protocol.UUID, partition int32)
	ReplicaEmptied(ctx context.Context, topicID protocol.UUID, partition, leaderEpoch int32) error
	// WatchDisk is called before each recovery or removal of a log, and done after it.
	WatchDisk() (done func())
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
	// FS is nil for the real file system.
	FS vfs.FS
	// Disks, if set, says which of Dirs are hung or full.
	Disks *diskhealth.Monitor
	// OnChange is told of each change of metadata just before the partitions act on
	// it. OnLeadership hears of no role from older metadata afterwards.
	OnChange func(metadata.Change)
	// OnLeadership is told, in order and with no lock of the partition held, when
	// this broker begins a leader epoch of a partition or stops leading it. It must
	// not block.
	OnLeadership func(partition *Partition, leaderEpoch int32, leading bool)
	// Held, if set, reports whether a follower is to be kept out of a topic's ISRs, however well it keeps up.
	Held func(topic string, broker int32) bool
}

// Set holds the partitions of one broker, and the store beneath them.
type Set struct {
	options Options
	// syncAcks says that acks=all writes commit only once they are on disk.
	syncAcks bool
	store    *storage.Store
	disks    *diskQueue
	proposer proposer
	// peerRounds are the questions to other brokers that stand in for the controller's confirmation.
	peerRounds peerRounds
	// sending and copying limit the replication of throttled replicas.
	sending, copying throttle
	// image is never older than what any partition has acted on.
	image atomic.Pointer[metadata.Image]

	traffic         topicTraffic
	replicationTime metrics.StripedHistogram
	stripes         stripe.Dealer

	// running ends at Close, which then waits for tasks.
	running context.Context
	stop    context.CancelFunc
	tasks   sync.WaitGroup

	// changing serializes changes of role, and guards the fields up to partitions.
	changing sync.Mutex
	applied  bool
	fetchers map[route]*fetcher
	// reopening says that another attempt at the postponed logs is due.
	reopening bool
	// lanes is the number of fetchers for each leader.
	lanes int

	// partitions has a *Partition for each partitionKey. A look-up writes no memory, and a change costs what it changes.
	partitions sync.Map

	// mu guards contested, and keeps tasks from starting once the set has stopped.
	mu sync.RWMutex
	// contested are those whose election waits to hear where this broker's log ends.
	contested map[partitionKey]*Partition
}

type partitionKey struct {
	topicID protocol.UUID
	index   int32
}

func keyOf(id storage.ID) partitionKey { return partitionKey{id.TopicID, id.Partition} }

// Open opens the store. The set hosts nothing until the first Apply.
func Open(options Options) (*Set, error) {
	s := &Set{
		options:   options,
		syncAcks:  !options.NoSync && setting.KlammSyncAcks.Get(options.Settings()),
		fetchers:  make(map[route]*fetcher),
		contested: make(map[partitionKey]*Partition),
	}
	s.image.Store(metadata.Empty())
	s.disks = newDiskQueue(s)
	s.proposer = proposer{set: s, wake: make(chan struct{}, 1)}

	storeOptions := s.storeOptions()
	storeOptions.ConfirmConfig = s.confirmCleanup
	// The replay of a journal may need room.
	err := options.Disks.WithReserve(func() (err error) {
		s.store, err = storage.Open(storeOptions)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.configure()
	s.running, s.stop = context.WithCancel(context.Background())
	s.tasks.Go(s.proposer.run)
	s.tasks.Go(s.upkeep)
	if !options.NoSync && setting.KlammLogCheckBytesPerSecond.Get(options.Settings()) > 0 {
		s.tasks.Go(s.checkLogs)
	}
	return s, nil
}

// Partition returns a hosted partition, or nil.
func (s *Set) Partition(name protocol.TopicPartition) *Partition {
	topic := s.image.Load().Topic(name.Topic)
	if topic == nil {
		return nil
	}
	return s.hosted(partitionKey{topic.ID, name.Partition})
}

// Lookup returns a hosted partition, or the error for a client that asked this
// broker for one that it does not host.
func (s *Set) Lookup(topicID protocol.UUID, index int32) (*Partition, error) {
	if partition := s.hosted(partitionKey{topicID, index}); partition != nil {
		return partition, nil
	}
	if topic := s.image.Load().TopicByID(topicID); topic != nil && 0 <= index && int(index) < len(topic.Partitions) {
		return nil, kerr.NotLeaderForPartition
	}
	return nil, kerr.UnknownTopicOrPartition
}

// Image returns the metadata that the partitions have acted on, or are about to.
// After an error that blames this broker's role, it names the better leader.
func (s *Set) Image() *metadata.Image { return s.image.Load() }

// Partitions returns every hosted partition, in no order.
func (s *Set) Partitions() []*Partition {
	var partitions []*Partition
	for _, partition := range s.partitions.Range {
		partitions = append(partitions, partition.(*Partition))
	}
	return partitions
}

func (s *Set) hosted(key partitionKey) *Partition {
	found, _ := s.partitions.Load(key)
	partition, _ := found.(*Partition)
	return partition
}

// Store returns the logs, to describe or move them.
func (s *Set) Store() *storage.Store { return s.store }

// Close stops replication, waits for the logs that are being recovered or removed,
// and closes the store. Nil means a clean shutdown.
func (s *Set) Close() error {
	s.changing.Lock()
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.changing.Unlock()
	s.tasks.Wait()

	for _, partition := range s.Partitions() {
		partition.retire(kerr.NotLeaderForPartition)
	}
	return s.store.Close()
}

// eligible is the leader's copy of the test that the controller puts to each
// member of a proposed ISR.
func (s *Set) eligible(member rules.Member) bool {
	broker := s.image.Load().Broker(member.ID)
	return broker != nil && !broker.Fenced && !broker.ShuttingDown &&
		(member.BrokerEpoch == rules.UnknownEpoch || member.BrokerEpoch == broker.Epoch)
}

// logFailed takes a partition out of service. The store may call it from
// within an append, under that partition's lock, so the work is done elsewhere.
func (s *Set) logFailed(id storage.ID, cause error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.running.Err() != nil {
		return
	}
	s.tasks.Go(func() {
		s.changing.Lock()
		defer s.changing.Unlock()
		if partition := s.hosted(keyOf(id)); partition != nil && s.running.Err() == nil {
			before := partition.role.Load()
			partition.fail(cause)
			s.announce(partition, before)
		}
	})
}

// isOffline reports whether err is what a partition whose log has failed answers.
func isOffline(err error) bool { return errors.Is(err, kerr.KafkaStorageError) }
