package fetch

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/protocol"
)

// Key names a partition as a request does: by topic name or by topic id, never both.
type Key struct {
	Topic     string
	TopicID   protocol.UUID
	Partition int32
}

func (k Key) topic() Key { return Key{Topic: k.Topic, TopicID: k.TopicID} }

// session is the partitions that one client fetches, and what it has been told of them.
type session struct {
	lease

	entries map[Key]*entry
	// active lists the entries that the next read must look at.
	active []*entry
	// turns numbers the entries in the order in which they get to fill a response.
	turns int64
	// topics counts the entries of each topic, by a key with partition 0. It is nil
	// if the session lasts for one request.
	topics map[Key]int
	// aclRevision is that under which the idle entries were last authorized.
	aclRevision uint64
	// observing says that each entry hears from its partition.
	observing bool
	// bloated says that an entry has a name too long for any topic. The cache
	// counts entries and not their bytes, so it must not keep this session.
	bloated bool
	// confirmation is that of the request under way.
	confirmation replica.Confirmation

	// changed is the top of a stack, on which partitions push their entries with no lock in common.
	changed atomic.Pointer[entry]
	wake    chan struct{}
	// timer serves each wait in turn.
	timer *time.Timer
}

// entry is one partition of a session.
type entry struct {
	session *session
	key     Key
	turn    int64
	// topic is the name that the key had when it was last found.
	topic string

	// What the client last asked for.
	offset, startOffset, unsynced int64
	leaderEpoch, lastEpoch        int32
	maxBytes                      int32
	diskFull                      bool

	// What it was last told, and the high watermark that a follower has heard of by any means.
	toldHighWatermark, toldStartOffset, knownHighWatermark int64

	observed *replica.Partition
	// queued says that the entry is on the session's stack of changed ones, above nextChanged.
	queued      atomic.Bool
	nextChanged *entry

	active, forgotten bool
	// current says that this request has read the entry, and would find the same again.
	current bool

	// The outcome of the last read.
	partition *replica.Partition
	fetched   replica.Fetched
	err       error
}

// PartitionChanged implements replica.Observer.
func (e *entry) PartitionChanged() {
	if e.queued.Load() || e.queued.Swap(true) {
		return
	}
	s := e.session
	for {
		if e.nextChanged = s.changed.Load(); s.changed.CompareAndSwap(e.nextChanged, e) {
			break
		}
	}
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// update takes in what a request adds, changes and forgets.
func (s *session) update(request *Request) {
	if s.entries == nil {
		s.entries = make(map[Key]*entry, countPartitions(request.FetchRequest))
		if s.aclRevision = request.ACLRevision; s.id != 0 {
			s.topics = map[Key]int{}
		}
	}
	for i := range request.Topics {
		topic := &request.Topics[i]
		for j := range topic.Partitions {
			s.put(Key{topic.Topic, topic.TopicID, topic.Partitions[j].Partition}, &topic.Partitions[j])
		}
	}
	if request.incremental() {
		for _, topic := range request.ForgottenTopics {
			for _, index := range topic.Partitions {
				s.forget(Key{topic.Topic, topic.TopicID, index})
			}
		}
	}
}

// reauthorize activates the idle entries to which the client has lost its right. Any
// other change that concerns an entry comes to it from its partition.
func (s *session) reauthorize(client Client, aclRevision uint64) {
	unchanged := s.aclRevision == aclRevision
	if s.aclRevision = aclRevision; unchanged || s.follower {
		return
	}
	lost := map[Key]bool{}
	for topic := range s.topics {
		if !client.MayRead(topic) {
			lost[topic] = true
		}
	}
	if len(lost) == 0 {
		return
	}
	for key, e := range s.entries {
		if lost[key.topic()] {
			s.activate(e)
		}
	}
}

func (s *session) put(key Key, asked *kmsg.FetchRequestTopicPartition) {
	e := s.entries[key]
	if e == nil {
		e = &entry{session: s, key: key, toldHighWatermark: -1, toldStartOffset: -1}
		if s.entries[key] = e; s.topics != nil {
			s.topics[key.topic()]++
		}
		s.bloated = s.bloated || len(key.Topic) > maxTopicNameBytes
		s.sendToBack(e)
	}
	e.offset, e.startOffset, e.maxBytes = asked.FetchOffset, asked.LogStartOffset, asked.PartitionMaxBytes
	e.unsynced, e.diskFull = replica.UnsyncedOffsets(asked), replica.TellsOfFullDisk(asked)
	e.leaderEpoch, e.lastEpoch = max(asked.CurrentLeaderEpoch, replica.AnyEpoch), asked.LastFetchedEpoch
	e.knownHighWatermark = max(asked.HighWatermark, e.toldHighWatermark)
	s.activate(e)
}

func (s *session) forget(key Key) {
	if e := s.entries[key]; e != nil {
		e.observe(nil)
		e.forgotten = true
		delete(s.entries, key)
		if s.topics[key.topic()]--; s.topics[key.topic()] == 0 {
			delete(s.topics, key.topic())
		}
	}
}

func (s *session) sendToBack(e *entry) {
	s.turns++
	e.turn = s.turns
}

func (s *session) activate(e *entry) {
	if !e.active {
		e.active = true
		s.active = append(s.active, e)
	}
}

// gather adds the entries whose partitions have changed to the active ones, and
// puts them all in turn.
func (s *session) gather() {
	select {
	case <-s.wake:
	default:
	}
	for next := s.changed.Swap(nil); next != nil; {
		e := next
		// Once it is not queued, its partition may push it again.
		next, e.nextChanged = e.nextChanged, nil
		e.queued.Store(false)
		e.current = false
		s.activate(e)
	}

	s.active = slices.DeleteFunc(s.active, func(e *entry) bool { return e.forgotten })
	slices.SortFunc(s.active, func(a, b *entry) int { return cmp.Compare(a.turn, b.turn) })
}

func (e *entry) observe(partition *replica.Partition) {
	if e.observed == partition {
		return
	}
	if e.observed != nil {
		e.observed.Unobserve(e)
	}
	if e.observed = partition; partition != nil {
		partition.Observe(e)
	}
}

func (s *session) close() {
	if s.observing {
		for _, e := range s.entries {
			e.observe(nil)
		}
	}
}
