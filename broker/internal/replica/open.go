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
	// openWait is how long after a partition's assignment requests wait for its log.
	// It is counted from then, so that a log that hangs holds up a connection only once.
	openWait = time.Second
	// reopenInterval spaces the attempts to open logs while descriptors are short.
	reopenInterval = time.Second
)

// AwaitRecovery returns once every log that is now waiting to be opened, such as
// those that the first Apply found on disk, is open or has failed. It fails only if ctx ends.
func (s *Set) AwaitRecovery(ctx context.Context) error {
	return s.disks.await(ctx, func(string) bool { return true })
}

// AwaitRemoval returns once the logs of deleted topics are out of their directories,
// so that a start would not find them and keep them as strays. It fails only if ctx ends.
func (s *Set) AwaitRemoval(ctx context.Context, topics map[string]bool) error {
	return s.disks.await(ctx, func(topic string) bool { return topics[topic] })
}

// AboutToLead reports whether this broker has just been made the partition's leader and
// is still opening the log. A topic that is created again waits so for the old logs to go.
func (p *Partition) AboutToLead() bool {
	role := p.role.Load()
	return role.opening() && role.state.Leader == p.set.options.NodeID && time.Since(p.assignedAt) < openWait
}

// AwaitLog waits for as long as AboutToLead holds. If the log is still not open then,
// the partition answers NOT_LEADER_OR_FOLLOWER.
func (p *Partition) AwaitLog(ctx context.Context) {
	if p.AboutToLead() {
		ctx, cancel := context.WithDeadline(ctx, p.assignedAt.Add(openWait))
		defer cancel()
		_ = p.await(ctx, func() (bool, error) { return !p.AboutToLead(), nil }) // the caller's next call tells
	}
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
