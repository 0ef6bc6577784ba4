package replica

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// freshFor is how long after their write a leader sends batches to a follower unread.
const freshFor = time.Second

// isFresh reports whether all that a follower lacks was written moments ago, in this epoch, and
// is not yet committed. The follower can then check all of it, with [checkFresh] and the CRCs.
// If it refuses a batch, that grows old, and the leader checks it and so learns of the damage.
// The caller holds mu.
func (p *Partition) isFresh(fetch *Fetch, leaderEpoch int32, now time.Time) bool {
	if fetch.LastEpoch != leaderEpoch || fetch.Offset < p.highWatermark {
		return false
	}
	for _, follower := range p.leader.Followers() {
		if follower.ID == fetch.Follower.ID {
			return follower.InSync && now.Sub(follower.CaughtUpAt) < freshFor
		}
	}
	return false
}

// checkFresh checks the fields that no CRC covers, in batches that the leader has written
// itself and cannot have compacted: they follow on from each other, in its epoch. A mirror's
// may have gaps.
func checkFresh(from position, reply *kmsg.FetchResponseTopicPartition, mirrored bool) error {
	if from.lastEpoch != from.leaderEpoch || from.endOffset < reply.HighWatermark {
		return nil
	}
	next := from.endOffset
	for rest := reply.RecordBatches; len(rest) >= protocol.BatchHeaderSize; {
		batch := protocol.Batch(rest)
		if batch.Size() < protocol.BatchHeaderSize || batch.Size() > len(rest) {
			break // which the log refuses, or leaves for the next fetch
		}
		if batch.BaseOffset() != next && !mirrored || batch.LeaderEpoch() != from.leaderEpoch {
			return protocol.Errorf(kerr.CorruptMessage, "the leader sent a batch with offset %d and epoch %d, where %d and %d are next",
				batch.BaseOffset(), batch.LeaderEpoch(), next, from.leaderEpoch)
		}
		next, rest = batch.LastOffset()+1, rest[batch.Size():]
	}
	return nil
}

// checkLogs looks for damage in what nobody reads. The order is random, so that a broker
// that is restarted often does not always check the same logs.
func (s *Set) checkLogs() {
	settings := s.options.Settings()
	pace := pacer{running: s.running, bytesPerSecond: setting.KlammLogCheckBytesPerSecond.Get(settings)}
	for sleep(s.running.Done(), setting.KlammLogCheckIntervalMs.Get(settings)) {
		began, partitions := time.Now(), s.Partitions()
		pace.total = 0
		for _, i := range rand.Perm(len(partitions)) {
			if log, err := partitions[i].Log(); err == nil && log.Offsets().End > 0 {
				// Opening files costs the disk something too, however small they are.
				if pace.spend(4<<10) != nil {
					return
				}
				partitions[i].checked(log, log.Check(s.running, pace.spend))
			}
		}
		if pace.total > 0 && s.running.Err() == nil {
			s.options.Logger.Info().Int64("bytes", pace.total).Stringer("took", time.Since(began).Round(time.Millisecond)).Msg("checked the logs for damage")
		}
	}
}

// pacer holds a reader to a rate.
type pacer struct {
	running               context.Context
	bytesPerSecond, total int64
	owed                  time.Duration
}

func (p *pacer) spend(bytes int) error {
	const shortestWait = 50 * time.Millisecond
	p.total += int64(bytes)
	if p.owed += time.Duration(bytes) * time.Second / time.Duration(p.bytesPerSecond); p.owed >= shortestWait {
		sleep(p.running.Done(), p.owed)
		p.owed = 0
	}
	return p.running.Err()
}

// checked acts on the outcome of a check of the whole log.
func (p *Partition) checked(log *storage.Log, err error) {
	s, damage := p.set, storage.Damage(err)
	if _, unusable := p.Log(); unusable != nil || s.running.Err() != nil {
		return
	}
	switch before := p.condition.damage.Load(); {
	case err == nil && p.isAt(Serving):
		p.condition.damage.CompareAndSwap(before, nil) // retention has removed it
	case damage == nil && err != nil && !errors.Is(err, kerr.NotLeaderForPartition):
		s.options.Logger.Warn().Err(err).Stringer("partition", p.id.TopicPartition).Msg("cannot check a log for damage")
	case damage == nil:
	case p.hasAnotherCopy():
		log.Fail(damage)
	case p.condition.damage.CompareAndSwap(before, &Damage{p.id.TopicPartition, damage.Error(), Serving}) && (before == nil || before.Stage != Serving):
		// To take it offline would cost the sound records too, and keep any follower from catching up.
		s.options.Logger.Error().Err(damage).Stringer("partition", p.id.TopicPartition).
			Msg("the only in-sync replica is damaged, and serves on; klamm repair drops what cannot be read")
		s.tasks.Go(func() {
			err := p.await(s.running, func() (bool, error) { return p.hasAnotherCopy() || !p.isAt(Serving), p.role.Load().err })
			if err == nil && p.isAt(Serving) {
				log.Fail(damage)
			}
		})
	}
}

// hasAnotherCopy reports whether another broker is known to hold every committed record.
func (p *Partition) hasAnotherCopy() bool {
	state := p.role.Load().state
	return slices.ContainsFunc(slices.Concat(state.ISR, state.ELR), func(id int32) bool { return id != p.set.options.NodeID })
}
