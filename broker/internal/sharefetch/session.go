package sharefetch

import (
	"errors"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/server"
	"github.com/klamm/klamm/broker/internal/sharefetch/delivery"
	"github.com/klamm/klamm/coordinator/sharestate"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// The session epochs that stand for a step.
const (
	OpenEpoch  int32 = 0
	CloseEpoch int32 = -1
)

type sessionKey struct{ group, member string }

// session is one member's dealings with this broker.
type session struct {
	sessionKey
	// The service's lock guards these two.
	connection uint64
	epoch      int32

	mu    sync.Mutex
	ended bool
	// wanted lists the partitions to fetch. Those that gave records go to its end.
	wanted []*entry
	// held has every share-partition in which the member may hold records.
	held map[Key]*partition
	// wake belongs to the latest fetch. An earlier one that finds it changed gives way.
	wake chan struct{}
}

type entry struct {
	Key
	// due has the next response name the partition even with nothing to say.
	due bool
	// failing says that the last response gave an error for it.
	failing bool
}

// enter finds or opens a request's session, and moves its epoch on.
func (s *Service) enter(request *Request) (*session, error) {
	key := sessionKey{request.Group, request.Member}
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.sessions[key]
	switch {
	case request.Epoch == OpenEpoch:
		if found == nil {
			if limit := setting.GroupShareMaxShareSessions.Get(s.options.Settings()); len(s.sessions) >= limit {
				return nil, protocol.Errorf(kerr.ShareSessionLimitReached, "this broker already has %d share sessions; see group.share.max.share.sessions", limit)
			}
			found = &session{sessionKey: key, held: map[Key]*partition{}}
			s.sessions[key] = found
		}
		// A member that begins again keeps its locks, whatever becomes of its old connection.
		found.connection, found.epoch = request.Conn.ID, 1
	case found == nil:
		return nil, kerr.ShareSessionNotFound
	case request.Epoch == CloseEpoch:
		delete(s.sessions, key)
	case request.Epoch != found.epoch:
		return nil, kerr.InvalidShareSessionEpoch
	default:
		found.epoch = found.epoch%math.MaxInt32 + 1
	}
	return found, nil
}

// endWith has the sessions that a connection opens end with it.
func (s *Service) endWith(conn *server.Conn) {
	s.mu.Lock()
	watched := s.connections[conn.ID]
	s.connections[conn.ID] = true
	s.mu.Unlock()
	if watched {
		return
	}
	conn.OnClose(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.connections, conn.ID)
		for key, orphan := range s.sessions {
			if orphan.connection == conn.ID && s.life.Err() == nil {
				delete(s.sessions, key)
				s.tasks.Go(func() { s.end(orphan) })
			}
		}
	})
}

// end takes back all that the member of a session holds.
func (s *Service) end(ended *session) {
	ended.mu.Lock()
	ended.ended = true
	signal(ended.wake)
	held := slices.Collect(maps.Values(ended.held))
	ended.mu.Unlock()

	inParallel(held, func(p *partition) {
		p.takeBack(func(w *delivery.Window, limits delivery.Limits) { w.ReleaseAll(ended.member, limits) })
	})
	s.letGo(held...)
}

// letGo ends a use of some share-partitions.
func (s *Service) letGo(held ...*partition) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range held {
		// Once nobody reads, an operator may move the start offset, so the next reader asks again.
		if p.users--; p.users == 0 && s.partitions[p.key] == p {
			delete(s.partitions, p.key)
		}
	}
}

// hold returns a share-partition for a session's use. It needs the session's lock.
func (s *Service) hold(holder *session, key Key) (*partition, error) {
	if holder.ended {
		return nil, kerr.ShareSessionNotFound
	}
	if p := holder.held[key]; p != nil {
		return p, nil
	}
	shareKey := sharestate.Key{Group: holder.group, TopicID: key.TopicID, Partition: key.Partition}
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.partitions[shareKey]
	if p == nil {
		p = &partition{service: s, key: shareKey, waiters: map[chan<- struct{}]struct{}{}}
		s.partitions[shareKey] = p
	}
	p.users++
	holder.held[key] = p
	return p, nil
}

// dropDeleted lets go of the share-partitions of deleted topics, which a session
// may outlast by any number. It needs the session's lock.
func (s *Service) dropDeleted(holder *session, client Client) {
	for key, p := range holder.held {
		if _, err := client.Locate(key); errors.Is(err, kerr.UnknownTopicID) {
			delete(holder.held, key)
			s.letGo(p)
		}
	}
}

// revise applies a fetch's changes to the list of partitions. It needs the session's lock.
func (s *session) revise(request *Request, fetch *Fetch) {
	if request.Epoch == OpenEpoch {
		s.wanted = nil
	}
	if len(request.Partitions) > 0 {
		listed := make(map[Key]bool, len(s.wanted))
		for _, e := range s.wanted {
			listed[e.Key] = true
		}
		for _, named := range request.Partitions {
			if !listed[named.Key] {
				listed[named.Key], s.wanted = true, append(s.wanted, &entry{Key: named.Key, due: true})
			}
		}
	}
	if len(fetch.Forgotten) > 0 && request.Epoch != OpenEpoch {
		forgotten := make(map[Key]bool, len(fetch.Forgotten))
		for _, key := range fetch.Forgotten {
			forgotten[key] = true
		}
		s.wanted = slices.DeleteFunc(s.wanted, func(e *entry) bool { return forgotten[e.Key] })
	}
}
