package fetch

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/broker/internal/replica/rules"
	"github.com/klamm/klamm/broker/internal/server"
	"github.com/klamm/klamm/storage"
)

const (
	// watermarkLinger is how long a new high watermark waits for records to
	// travel with. Sent at once, it would double the rounds of a busy partition
	// and leave the next write waiting for the follower to come back.
	watermarkLinger = 3 * time.Millisecond
	// outsiderWait bounds the wait of a follower outside the ISR, each of whose
	// fetches is a chance to be let in.
	outsiderWait = 100 * time.Millisecond

	readCommitted = 1
	// firstRackVersion is the first Fetch that a follower may answer.
	firstRackVersion = 11
)

// Client is the connection that a request came over. Its context ends the wait.
type Client interface {
	context.Context
	// Locate returns a partition that the client may fetch.
	Locate(Key) (*replica.Partition, error)
	// MayRead reports whether the client has the right to the key's topic.
	MayRead(Key) bool
	// Attach is [server.Call.Attach].
	Attach(server.Payload) []byte
}

// Request is a Fetch, and what the broker makes of it.
type Request struct {
	*kmsg.FetchRequest
	// Follower is the broker that sent it; the ID is negative for a consumer.
	Follower rules.Member
	// Image is the metadata as of its arrival.
	Image *metadata.Image
	// ACLRevision changes whenever the client may have lost a right.
	ACLRevision uint64
	// ByteLimit is the broker's own bound on the records of a response.
	ByteLimit int
	// CopyLimit ends the response once so many of its records are copies in memory; 0 is no limit.
	CopyLimit int
	// SessionSlots is max.incremental.fetch.session.cache.slots.
	SessionSlots int
	// RackAware sends a consumer to a follower in its rack.
	RackAware bool
	// Throttled has the request move its session on, and read nothing.
	Throttled bool
	// Waited is set by Serve to the time that it has spent waiting for records.
	Waited time.Duration
}

func (r *Request) incremental() bool {
	return r.SessionEpoch != initialEpoch && r.SessionEpoch != finalEpoch
}

func (r *Request) bound() storage.Bound {
	switch {
	case r.Follower.ID >= 0:
		return storage.ToEnd
	case r.IsolationLevel == readCommitted:
		return storage.ToLastStable
	default:
		return storage.ToHighWatermark
	}
}

func (r *Request) maxBytes() int { return max(min(int(r.MaxBytes), r.ByteLimit), 0) }

// Serve answers a request, once it has enough to say or its time is up.
func (c *Sessions) Serve(client Client, request *Request) *kmsg.FetchResponse {
	arrival := time.Now()
	response := kmsg.NewPtrFetchResponse()
	if request.Throttled && !request.incremental() {
		return response
	}
	s, err := c.acquire(request, arrival)
	if err != nil {
		response.ErrorCode = errorCode(err, request.Version)
		return response
	}
	s.update(request)
	s.reauthorize(client, request.ACLRevision)
	if !request.Throttled {
		s.confirmation = replica.NewConfirmation(client)
		s.poll(client, request, arrival)
		s.confirmation = replica.Confirmation{} // an idle session must not hold on to the request
		response.Topics = s.report(client, request)
	}
	response.SessionID = c.release(s)
	return response
}

// poll reads until the entries hold what the response should carry.
func (s *session) poll(client Client, request *Request, arrival time.Time) {
	// A request without a session observes its partitions only if it has to wait.
	s.observing = s.id != 0
	deadline := arrival.Add(time.Duration(request.MaxWaitMillis) * time.Millisecond)
	for expired := false; ; {
		patience := s.read(client, request)
		if patience == 0 || expired || request.MaxWaitMillis <= 0 || len(s.entries) == 0 {
			return
		}
		if !s.observing {
			s.observing = true
			continue
		}
		now := time.Now()
		if patience < deadline.Sub(now) {
			deadline = now.Add(patience)
		}
		if s.timer == nil {
			s.timer = time.NewTimer(deadline.Sub(now))
		} else {
			s.timer.Reset(deadline.Sub(now))
		}
		select {
		case <-s.wake:
		case <-s.timer.C:
			expired = true
		case <-client.Done():
			s.timer.Stop()
			return
		}
		s.timer.Stop()
		waited := time.Since(now)
		expired = expired || waited >= deadline.Sub(now)
		request.Waited += waited
	}
}

// read reads the active entries in turn, and returns how much longer what they
// hold can wait: 0 if the response is due now.
func (s *session) read(client Client, request *Request) (patience time.Duration) {
	s.gather()
	patience = time.Duration(request.MaxWaitMillis) * time.Millisecond
	budget, total, copied := request.maxBytes(), 0, 0
	for _, e := range s.active {
		limit := max(min(int(e.maxBytes), budget-total), 0)
		if !e.current {
			e.read(client, request, limit, total == 0)
			e.current = s.observing && !e.unfinished(request.bound()) && e.fetched.Records == nil
		}
		if records := e.fetched.Records; records != nil && e.fetched.Filled {
			// Kafka spends the rest of the limit on a piece of the next batch, which
			// clients drop. It is not sent here, but it counts all the same.
			total += max(records.Len(), limit)
		} else if records != nil {
			total += records.Len()
		}
		if records := e.fetched.Records; records != nil && request.CopyLimit > 0 {
			if copied += records.Resident(); copied >= request.CopyLimit {
				budget = min(budget, total)
			}
		}
		switch fetched := &e.fetched; {
		case e.err != nil || fetched.Diverged || fetched.PreferredReplica >= 0 || fetched.More:
			patience = 0
		case !s.follower:
		case fetched.Offsets.HighWatermark > e.knownHighWatermark, e.startOffsetIsNews():
			patience = min(patience, watermarkLinger)
		case fetched.OutOfSync:
			patience = min(patience, outsiderWait)
		}
	}
	if total >= min(int(request.MinBytes), budget) {
		return 0
	}
	return patience
}

func (e *entry) startOffsetIsNews() bool {
	return e.startOffset >= 0 && e.fetched.Offsets.Start > max(e.startOffset, e.toldStartOffset)
}

// read fills in the entry's outcome. The first records of a response may exceed
// every limit, or a client could be stuck for ever before one large batch.
func (e *entry) read(client Client, request *Request, limit int, first bool) {
	e.fetched.Records.Release()
	e.fetched = replica.Fetched{PreferredReplica: -1}
	e.locate(client, request)
	if e.session.observing {
		// Before the read, so that no change falls between the two.
		e.observe(e.partition)
	}
	if e.err != nil {
		return
	}
	fetch := replica.Fetch{
		Read:                storage.Read{Offset: e.offset, Bound: request.bound(), MaxBytes: limit, MinOneBatch: first},
		LeaderEpoch:         e.leaderEpoch,
		LastEpoch:           e.lastEpoch,
		Follower:            request.Follower,
		FollowerStartOffset: e.startOffset,
		FollowerUnsynced:    e.unsynced,
		FollowerFull:        e.diskFull,
		AnyReplica:          request.Version >= firstRackVersion,
		Confirmation:        &e.session.confirmation,
	}
	if request.RackAware {
		fetch.Rack = request.Rack
	}
	e.fetched, e.err = e.partition.Fetch(client, fetch)
}

// locate finds the entry's partition. A consumer's session remembers the name
// behind an id, and so can tell a deleted topic from one that was made again.
func (e *entry) locate(client Client, request *Request) {
	e.partition, e.err = client.Locate(e.key)
	switch {
	case e.err == nil:
		e.topic = e.partition.ID().Topic
	case e.topic == "" || e.session.follower || !errors.Is(e.err, kerr.UnknownTopicID):
	case request.Image.Topic(e.topic) == nil:
		e.err = kerr.UnknownTopicOrPartition
	default:
		e.err = kerr.InconsistentTopicID
	}
}
