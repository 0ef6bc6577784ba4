package replica

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/internal/vfs"
)

// followerFetchVersion is the first in which a follower tells its high watermark.
const followerFetchVersion = 18

// A request lists and forgets at most so many partitions, and leaves the others to the next.
// A leader refuses one with over 200,000 entries. A listed partition may count for eleven, with
// its topic and its three tagged fields, and a forgotten one for two.
const maxListed, maxForgotten = 15_000, 10_000

// followerSession is a fetcher's side of an incremental fetch session. A request
// names only the partitions that moved in the last round, so the cost of a round
// does not grow with those that are idle. It belongs to the fetcher's goroutine.
type followerSession struct {
	set    *Set
	logger zerolog.Logger

	maxWait, maxBackoff, timeout          time.Duration
	minBytes, maxBytes, partitionMaxBytes int32

	// id and epoch are 0 when the next request must list every partition.
	id, epoch int32
	followed  map[partitionKey]*followed
	// moved lists what the next request must look at; resting, what waits out an error or a throttle.
	moved, resting []*followed
	// syncing lists what has a sync under way that the leader waits to hear of.
	syncing []*followed
	// copied says that the last response had records.
	copied bool
	// forgotten lists what the leader must drop from the session.
	forgotten []partitionKey
	// turns counts the times that a partition was served, to order a full request fairly.
	turns int64
	// troubleChanged is closed once a disk's condition is not what the leader was last told.
	troubleChanged <-chan struct{}
}

// followed is one partition of a session.
type followed struct {
	partition   *Partition
	leaderEpoch int32
	// sent is the position that the leader holds, if inSession.
	sent      position
	inSession bool
	dropped   bool
	// refused says that the last reply found no room, and sentFull that the leader knows of a full disk.
	refused, sentFull bool
	// moved says that the partition is in the session's list of that name.
	moved bool
	// syncOffset is where the log ended when its last sync began. It is 0 unless
	// the partition is in the session's syncing list.
	syncOffset int64
	lastTurn   int64
	retryAt    time.Time
	delay      backoff
}

func newFollowerSession(set *Set, logger zerolog.Logger) *followerSession {
	settings := set.options.Settings()
	maxWait := setting.ReplicaFetchWaitMaxMs.Get(settings)
	return &followerSession{
		set:               set,
		logger:            logger,
		maxWait:           maxWait,
		maxBackoff:        max(setting.ReplicaFetchBackoffMs.Get(settings), firstBackoff),
		timeout:           maxWait + setting.ReplicaSocketTimeoutMs.Get(settings),
		minBytes:          int32(setting.ReplicaFetchMinBytes.Get(settings)),
		maxBytes:          int32(setting.ReplicaFetchResponseMaxBytes.Get(settings)),
		partitionMaxBytes: int32(setting.ReplicaFetchMaxBytes.Get(settings)),
		followed:          make(map[partitionKey]*followed),
	}
}

// restart has the next request replace the session, whose state at the leader is unknown.
func (s *followerSession) restart() { s.epoch = 0 }

func (s *followerSession) obey(orders map[*Partition]int32) {
	// Removals come first: a partition that left and came back has two orders under one key.
	for partition := range orders {
		key := keyOf(partition.id)
		if old := s.followed[key]; old != nil && old.partition == partition {
			old.dropped = true
			s.leave(old)
			delete(s.followed, key)
		}
	}
	for partition, leaderEpoch := range orders {
		if leaderEpoch != unfollowed {
			added := &followed{partition: partition, leaderEpoch: leaderEpoch}
			s.followed[keyOf(partition.id)] = added
			s.move(added)
			s.beginSync(added) // a new leader counts only what is on disk
		}
	}
}

// move has a coming request look at a partition.
func (s *followerSession) move(f *followed) {
	if !f.moved {
		f.moved, s.moved = true, append(s.moved, f)
	}
}

func (s *followerSession) leave(f *followed) {
	if f.inSession {
		f.inSession = false
		s.forgotten = append(s.forgotten, keyOf(f.partition.id))
	}
}

// request returns the next fetch, or nil and how long there will be nothing to ask for.
func (s *followerSession) request(mayWait bool, now time.Time) (*kmsg.FetchRequest, time.Duration) {
	wait := s.rouse(now)
	if len(s.resting) == len(s.followed) {
		s.restart()
		return nil, max(wait, firstBackoff)
	}
	s.noteSyncs()
	s.noteDiskTrouble()
	if s.epoch == 0 {
		s.listAll()
	}

	request := kmsg.NewPtrFetchRequest()
	request.Version = followerFetchVersion
	request.ReplicaState.ID, request.ReplicaState.Epoch = s.set.options.NodeID, s.set.options.Controller.BrokerEpoch()
	request.MinBytes, request.MaxBytes = s.minBytes, s.maxBytes
	request.SessionID, request.SessionEpoch = s.id, s.epoch
	moved, forgotten := s.moved[:min(len(s.moved), maxListed)], s.forgotten[:min(len(s.forgotten), maxForgotten)]
	partial := len(moved) < len(s.moved) || len(forgotten) < len(s.forgotten)
	// A request that the leader held back would hold back the news of a sync, or the rest of the partitions.
	if mayWait && len(s.syncing) == 0 && !partial {
		request.MaxWaitMillis = int32((wait + time.Millisecond - 1).Milliseconds())
	}
	for _, f := range moved {
		if f.moved = false; !f.dropped && f.retryAt.IsZero() {
			s.list(request, f)
		}
		if partial {
			// If the leader grants no session, the next full request begins with those that were left out.
			s.turns++
			f.lastTurn = s.turns
		}
	}
	for _, key := range forgotten {
		if again := s.followed[key]; again == nil || !again.inSession {
			request.ForgottenTopics = append(request.ForgottenTopics, kmsg.FetchRequestForgottenTopic{TopicID: key.topicID, Partitions: []int32{key.index}})
		}
	}
	s.moved, s.forgotten = slices.Delete(s.moved, 0, len(moved)), slices.Delete(s.forgotten, 0, len(forgotten))
	return request, 0
}

// rouse brings back the partitions whose rest is over, and returns how long the
// leader may hold a request before the next one is due.
func (s *followerSession) rouse(now time.Time) time.Duration {
	wait := s.maxWait
	s.resting = slices.DeleteFunc(s.resting, func(f *followed) bool {
		if left := max(f.retryAt.Sub(now), f.partition.throttleDelay(now)); left > 0 && !f.dropped {
			wait = min(wait, left)
			return false
		}
		f.retryAt = time.Time{}
		s.move(f)
		return true
	})
	return wait
}

// listAll prepares a full request. The partitions that were served last come
// last, or those at the front could use up every response.
func (s *followerSession) listAll() {
	s.moved, s.forgotten = s.moved[:0], nil
	for _, f := range s.followed {
		if f.inSession, f.moved = false, false; f.retryAt.IsZero() {
			s.move(f)
		}
	}
	slices.SortFunc(s.moved, func(a, b *followed) int {
		return cmp.Or(cmp.Compare(a.lastTurn, b.lastTurn), cmp.Compare(a.partition.id.Topic, b.partition.id.Topic))
	})
}

func (s *followerSession) list(request *kmsg.FetchRequest, f *followed) {
	at, highWatermark := f.partition.position(f.leaderEpoch)
	full := f.refused || f.partition.isFull()
	if f.inSession && at == f.sent && full == f.sentFull {
		return
	}
	f.sent, f.sentFull, f.inSession = at, full, true

	id := f.partition.id
	if last := len(request.Topics) - 1; last < 0 || request.Topics[last].TopicID != id.TopicID {
		request.Topics = append(request.Topics, kmsg.FetchRequestTopic{TopicID: id.TopicID})
	}
	part := kmsg.NewFetchRequestTopicPartition()
	part.Partition, part.PartitionMaxBytes = id.Partition, s.partitionMaxBytes
	part.CurrentLeaderEpoch, part.LastFetchedEpoch = at.leaderEpoch, at.lastEpoch
	part.LogStartOffset, part.HighWatermark, part.FetchOffset = at.startOffset, highWatermark, at.endOffset
	tellUnsynced(&part, at.syncedOffset)
	if full {
		part.UnknownTags.Set(fullTag, nil)
	}
	topic := &request.Topics[len(request.Topics)-1]
	topic.Partitions = append(topic.Partitions, part)
}

// absorb applies a response. An error means that the leader will not serve this broker at all.
func (s *followerSession) absorb(response *kmsg.FetchResponse, now time.Time) error {
	s.copied = false
	switch err := kerr.ErrorForCode(response.ErrorCode); {
	case errors.Is(err, kerr.FetchSessionIDNotFound), errors.Is(err, kerr.InvalidFetchSessionEpoch):
		s.restart()
		return nil
	case err != nil:
		return err
	case response.SessionID == 0:
		s.id, s.epoch = 0, 0
	default:
		s.id, s.epoch = response.SessionID, s.epoch%math.MaxInt32+1
	}
	for _, topic := range response.Topics {
		for i := range topic.Partitions {
			reply := &topic.Partitions[i]
			if f := s.followed[partitionKey{topic.TopicID, reply.Partition}]; f != nil && f.inSession {
				s.absorbPartition(f, reply, now)
			}
		}
	}
	return nil
}

func (s *followerSession) absorbPartition(f *followed, reply *kmsg.FetchResponseTopicPartition, now time.Time) {
	err := f.partition.absorb(f.sent, reply)
	f.refused = vfs.IsFull(err)
	// A truncation can leave the log's end unsynced too.
	if asksToSync(reply) || reply.DivergingEpoch.Epoch >= 0 {
		s.beginSync(f)
	}
	if err == nil {
		if len(reply.RecordBatches) > 0 {
			s.copied = true
			s.turns++
			f.lastTurn = s.turns
		}
		f.delay.reset()
		if delay := f.partition.copyDelay(len(reply.RecordBatches), now); delay > 0 {
			s.rest(f, now.Add(delay))
		} else {
			s.move(f)
		}
		return
	}
	// An error that outlasts the short delays is more than metadata on its way.
	if before := f.delay.last; f.delay.next(s.maxBackoff) == s.maxBackoff && before < s.maxBackoff {
		s.logger.Warn().Err(err).Stringer("partition", f.partition.id.TopicPartition).Msg("cannot copy a partition; still trying")
	}
	s.rest(f, now.Add(f.delay.last))
}

func (s *followerSession) rest(f *followed, until time.Time) {
	f.retryAt = until
	s.leave(f)
	s.resting = append(s.resting, f)
}
