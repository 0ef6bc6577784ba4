// Package sharefetch serves share groups on a partition's leader: the sessions of
// their members, the records that those acquire, and their acknowledgements.
// The rules are in package delivery; this one adds the log, the clock and the
// way to __share_group_state.
//
// As in the coordinators, state runs ahead and replies wait: an acknowledgement
// is answered only once it is saved. If saving fails, the share-partition
// forgets what it knew and starts over from what is saved, so a record may be
// delivered again and is never lost. A share-partition is in memory only while
// a session uses it.
//
// The methods of a [Service] may be called from any goroutine. Locks are taken
// in this order: session, partition's saving, partition, service.
package sharefetch

import (
	"context"
	"sync"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/cluster/forwarding"
	"github.com/klamm/klamm/broker/internal/cluster/publisher"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/broker/internal/sharefetch/delivery"
	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/coordinator/sharestate"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// maxParallel bounds the partitions of one request that wait for their coordinators at once.
const maxParallel = 16

// Options configure a [Service].
type Options struct {
	NodeID    int32
	Settings  func() *config.Settings
	Replicas  *replica.Set
	States    coordinator.ShareCluster
	Metadata  *publisher.Publisher
	Forwarder *forwarding.Forwarder
	Peers     *peer.Dialer
	Logger    zerolog.Logger
}

// Key names a partition.
type Key struct {
	TopicID   protocol.UUID
	Partition int32
}

// Service holds one broker's share sessions and share-partitions.
type Service struct {
	options Options
	// life, not a request's context, bounds the work on state that members have in common.
	life  context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup

	mu         sync.Mutex
	sessions   map[sessionKey]*session
	partitions map[sharestate.Key]*partition
	// connections holds those whose end is watched for.
	connections map[uint64]bool
}

// New returns a service, whose waits end with ctx.
func New(ctx context.Context, options Options) *Service {
	s := &Service{
		options:  options,
		sessions: map[sessionKey]*session{}, partitions: map[sharestate.Key]*partition{}, connections: map[uint64]bool{},
	}
	s.life, s.stop = context.WithCancel(ctx)
	return s
}

// Close joins the service's goroutines. The connections must have ended.
func (s *Service) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.tasks.Wait()
}

// spawn runs work in the background, unless the service is closed.
func (s *Service) spawn(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() == nil {
		s.tasks.Go(work)
	}
}

// GroupSettings returns a group's settings as of now.
func (s *Service) GroupSettings(group string) config.GroupSettings {
	return s.options.Settings().Group(s.options.Replicas.Image().Configs(kmsg.ConfigResourceTypeGroupConfig, group))
}

func (s *Service) limits(settings config.GroupSettings) delivery.Limits {
	return delivery.Limits{
		Deliveries:   int16(setting.ShareDeliveryCountLimit.Get(settings)),
		Locks:        int64(setting.SharePartitionMaxRecordLocks.Get(settings)),
		LockDuration: setting.ShareRecordLockDurationMs.Get(settings),
		MayRenew:     setting.ShareRenewAcknowledgeEnable.Get(settings),
		DeadLetters:  setting.ErrorsDeadLetterQueueTopicName.Get(settings) != "" && s.options.Replicas.Image().Feature("share.version") >= 2,
	}
}

// inParallel does work for each item, and returns when all is done.
func inParallel[T any](items []T, work func(T)) {
	if len(items) == 1 {
		work(items[0])
		return
	}
	var workers sync.WaitGroup
	for worker := range min(len(items), maxParallel) {
		workers.Go(func() {
			for i := worker; i < len(items); i += maxParallel {
				work(items[i])
			}
		})
	}
	workers.Wait()
}
