package replica

import (
	"context"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

const (
	// recoveryWait is how long a starting broker waits for its logs before it
	// serves those that are open.
	recoveryWait = 3 * time.Second
	// openWait is how long after a partition's assignment requests wait for its log.
	// It is counted from then, so that a log that hangs holds up a connection only once.
	openWait = time.Second
	// reopenInterval spaces the attempts to open logs while descriptors are short.
	reopenInterval = time.Second
)

// AwaitRecovery returns once the logs that the first Apply found on disk are
// open, or when the others have waited long enough for them.
func (s *Set) AwaitRecovery(ctx context.Context) {
	select {
	case <-s.disks.idle():
	case <-ctx.Done():
	case <-time.After(recoveryWait):
		s.options.Logger.Warn().Msg("some logs are still being recovered; the other partitions are served meanwhile")
	}
}

// AwaitLookup is Lookup, but waits briefly for a log that this broker is about to
// lead. A topic that is created again has to wait for the removal of the old logs.
func (s *Set) AwaitLookup(ctx context.Context, topicID protocol.UUID, index int32) (*Partition, error) {
	p, err := s.Lookup(topicID, index)
	if err != nil || !p.aboutToLead() || time.Since(p.assignedAt) >= openWait {
		return p, err
	}
	ctx, cancel := context.WithDeadline(ctx, p.assignedAt.Add(openWait))
	defer cancel()
	_ = p.await(ctx, func() (bool, error) { return !p.aboutToLead(), nil }) // the partition answers for itself
	return p, nil
}

func (p *Partition) aboutToLead() bool {
	role := p.role.Load()
	return role.opening() && role.state.Leader == p.set.options.NodeID
}

// open gives a partition that is new to the set its log. A log with no past has no
// files until its first append, so it is begun at once, and a new topic is served
// as soon as any client can know of it. The caller holds changing.
func (s *Set) open(p *Partition) {
	if s.disks.needed(p.id) {
		s.openSoon(p)
	} else {
		p.takeLog(p.openLog())
	}
}

// openSoon has a log opened in the background. The caller holds changing.
func (s *Set) openSoon(p *Partition) {
	s.disks.submit(p.id, func() {
		if !p.role.Load().unopened {
			return
		}
		log, err := p.openLog()

		s.changing.Lock()
		defer s.changing.Unlock()
		// If the partition has been removed meanwhile, the removal of this log is next in the queue.
		if before := p.role.Load(); before.unopened && s.running.Err() == nil {
			p.takeLog(log, err)
			s.announce(p, before)
		}
	})
}

func (p *Partition) openLog() (*storage.Log, error) {
	// The topic's settings may change while the log is recovered. So it removes no
	// records until takeLog has given it the latest.
	config := p.role.Load().settings.log
	config.Delete, config.Compact = false, false
	log, err := p.set.store.Log(p.id, config)
	if err != nil || !p.set.syncAcks {
		return log, err
	}
	// What a kill left unsynced was readable before it, and must be so again at once.
	if err := log.Sync(math.MaxInt64); err != nil {
		return nil, err
	}
	log.OnSynced(p.synced)
	return log, nil
}

// takeLog takes the outcome of openLog, and with a log the role that the latest
// metadata gives the partition. The caller holds the set's changing lock.
func (p *Partition) takeLog(log *storage.Log, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before, earlyFailure := p.role.Load(), p.earlyFailure
	p.earlyFailure, p.retrying = nil, false
	after := &role{state: before.state, settings: before.settings, log: log}
	switch {
	case vfs.IsOutOfFiles(err):
		after.err, after.unopened = p.postpone(before, err), true
	case err != nil:
		after.err = p.offline(err)
	case earlyFailure != nil:
		after.err = p.offline(earlyFailure)
	}
	p.advance(before, after)
}

// postpone returns the answer of a partition whose log cannot be opened for want of descriptors.
func (p *Partition) postpone(before *role, cause error) error {
	if !before.postponed() {
		p.set.options.Logger.Warn().Err(cause).Stringer("partition", p.id.TopicPartition).
			Msg("replica is offline until there are file descriptors to open its log")
	}
	return protocol.Errorf(kerr.KafkaStorageError, "broker %d has no file descriptor to open the log of %s", p.set.options.NodeID, p.id.TopicPartition)
}

// reopenSoon has every postponed log tried again. The caller holds changing.
func (s *Set) reopenSoon() {
	if s.reopening {
		return
	}
	s.reopening = true
	s.tasks.Go(func() {
		sleep(s.running.Done(), reopenInterval)
		s.changing.Lock()
		defer s.changing.Unlock()
		s.reopening = false
		for _, partition := range s.Partitions() {
			if partition.role.Load().postponed() && !partition.retrying && s.running.Err() == nil {
				partition.retrying = true
				s.openSoon(partition)
			}
		}
	})
}
