// Package fetch answers Fetch requests: it keeps their sessions, waits for
// records, and shares a response's bytes among partitions.
//
// A session observes its partitions, and a request reads only those that have
// changed or have something left to tell, so an idle partition costs nothing.
// [Sessions] may be used from any goroutine.
package fetch

import (
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// The session epochs that ask for a new session, and for none.
	initialEpoch, finalEpoch = 0, -1
	// staleAfter is how long an unused session is sure to be kept, as in Kafka.
	staleAfter = 2 * time.Minute
	// maxCachedPartitions bounds the memory of all consumers' sessions together, and
	// apart from that of all followers', so that consumers cannot use up their room.
	maxCachedPartitions = 500_000
	// partitionBytes is about what a session holds for a partition.
	partitionBytes    = 512
	maxTopicNameBytes = 249
	// firstTopicIDVersion is the first Fetch that names topics by id.
	firstTopicIDVersion = 13
)

// Sessions is a broker's cache of fetch sessions. The zero value is empty.
type Sessions struct {
	// MaxBytes, unless it is 0, may lower maxCachedPartitions.
	MaxBytes int64

	// byID has a *session for each id. A request that neither begins, ends nor resizes
	// a session finds it there, and takes no lock but that of its lease.
	byID sync.Map

	// mu is held to change byID, and guards the rest. It is taken before any lease's lock.
	mu    sync.Mutex
	count int
	// These are the sums of the sessions' counted fields.
	consumerPartitions, followerPartitions int
}

func (c *Sessions) maxPartitions() int {
	if c.MaxBytes == 0 {
		return maxCachedPartitions
	}
	return int(min(c.MaxBytes/partitionBytes, maxCachedPartitions))
}

// tally returns the sum that a session counts towards.
func (c *Sessions) tally(s *session) *int {
	if s.follower {
		return &c.followerPartitions
	}
	return &c.consumerPartitions
}

// lease is what the cache knows of a session.
type lease struct {
	// id is 0 for a session that lasts for one request.
	id int32
	// follower sessions may evict those of consumers.
	follower, topicIDs bool
	// counted is changed only by the request that owns the session, under the cache's lock.
	counted int

	// mu guards the rest.
	mu        sync.Mutex
	nextEpoch int32
	// busy says that a request owns the rest of the session.
	busy     bool
	evicted  bool
	lastUsed time.Time
}

func (l *lease) use() (busy bool, lastUsed time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.busy, l.lastUsed
}

// end reports false if the session was evicted while the request owned it.
func (l *lease) end() (kept bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.busy = false
	return !l.evicted
}

// find returns nil for an id that is not in the cache.
func (c *Sessions) find(id int32) *session {
	found, _ := c.byID.Load(id)
	s, _ := found.(*session)
	return s
}

// acquire returns the session that a request continues or begins, for the
// caller alone until release.
func (c *Sessions) acquire(request *Request, now time.Time) (*session, error) {
	if request.incremental() {
		return c.resume(request, now)
	}
	s := &session{
		lease: lease{follower: request.Follower.ID >= 0, topicIDs: request.Version >= firstTopicIDVersion, busy: true, lastUsed: now},
		wake:  make(chan struct{}, 1),
	}
	if request.SessionID == 0 && request.SessionEpoch == finalEpoch {
		return s, nil
	}

	c.mu.Lock()
	var evicted []*session
	if old := c.find(request.SessionID); old != nil && (s.follower || !old.follower) {
		evicted = c.evict(evicted, old)
	}
	if request.SessionEpoch == initialEpoch {
		evicted = c.admit(evicted, s, countPartitions(request.FetchRequest), request.SessionSlots)
	}
	c.mu.Unlock()
	for _, old := range evicted {
		old.close()
	}
	return s, nil
}

func (c *Sessions) resume(request *Request, now time.Time) (*session, error) {
	s := c.find(request.SessionID)
	if s == nil {
		return nil, kerr.FetchSessionIDNotFound
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.evicted || s.follower != (request.Follower.ID >= 0):
		return nil, kerr.FetchSessionIDNotFound
	case s.nextEpoch != request.SessionEpoch || s.busy:
		return nil, kerr.InvalidFetchSessionEpoch
	case s.topicIDs != (request.Version >= firstTopicIDVersion):
		return nil, kerr.FetchSessionTopicIDError
	}
	s.busy, s.lastUsed, s.nextEpoch = true, now, s.nextEpoch%math.MaxInt32+1
	return s, nil
}

// admit gives s an id if there is room. A client without one still gets its
// records, and lists every partition each time.
func (c *Sessions) admit(evicted []*session, s *session, size, slots int) []*session {
	var oldestConsumer *session
	var oldestUse time.Time
	for _, value := range c.byID.Range {
		other := value.(*session)
		switch busy, lastUsed := other.use(); {
		case !busy && s.lastUsed.Sub(lastUsed) > staleAfter:
			evicted = c.evict(evicted, other)
		case !other.follower && (oldestConsumer == nil || lastUsed.Before(oldestUse)):
			oldestConsumer, oldestUse = other, lastUsed
		}
	}
	if c.count >= slots && s.follower && oldestConsumer != nil {
		evicted = c.evict(evicted, oldestConsumer)
	}
	if c.count >= slots || *c.tally(s)+size > c.maxPartitions() {
		return evicted
	}
	for s.id == 0 || c.find(s.id) != nil {
		s.id = rand.Int32()
	}
	s.nextEpoch = 1
	c.byID.Store(s.id, s)
	c.count++
	return evicted
}

// evict removes a session, and adds it to those that the caller must close
// unless a request still owns it.
func (c *Sessions) evict(evicted []*session, s *session) []*session {
	c.byID.Delete(s.id)
	c.count--
	*c.tally(s) -= s.counted
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.evicted = true; s.busy {
		return evicted
	}
	return append(evicted, s)
}

// release ends a request's use of a session, and returns the id that the client
// may continue with, or 0.
func (c *Sessions) release(s *session) int32 {
	if s.id != 0 && c.keep(s) {
		return s.id
	}
	s.close()
	return 0
}

func (c *Sessions) keep(s *session) bool {
	grown := len(s.entries) - s.counted
	emptied := len(s.entries) == 0 && s.nextEpoch > 1
	if grown == 0 && !emptied && !s.bloated {
		return s.end()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.find(s.id) != s {
		return false
	}
	if emptied || s.bloated || grown > 0 && *c.tally(s)+grown > c.maxPartitions() {
		c.evict(nil, s)
		return false
	}
	s.counted += grown
	*c.tally(s) += grown
	return s.end()
}

func countPartitions(request *kmsg.FetchRequest) (count int) {
	for i := range request.Topics {
		count += len(request.Topics[i].Partitions)
	}
	return count
}
