package api

import (
	"hash/maphash"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

const (
	// In each period a client's refusals log once for each API and code, and all
	// clients together at most maxRefusalsLogged times.
	refusalPeriod     = 10 * time.Second
	maxRefusalsLogged = 100
)

var denialCodes = []*kerr.Error{
	kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed,
	kerr.TransactionalIDAuthorizationFailed, kerr.DelegationTokenAuthorizationFailed,
}

// routineCodes are answers that sound clients get and act on by themselves: to a topic that is
// created unless it exists, to metadata or an offset that has gone stale, or to a session that has ended.
var routineCodes = []*kerr.Error{
	kerr.TopicAlreadyExists, kerr.UnknownTopicOrPartition, kerr.UnknownTopicID, kerr.OffsetOutOfRange, kerr.FencedMemberEpoch,
	kerr.FetchSessionIDNotFound, kerr.InvalidFetchSessionEpoch, kerr.ShareSessionNotFound, kerr.InvalidShareSessionEpoch,
}

var refusalSeed = maphash.MakeSeed()

// refusalLog decides which refusals are logged, so that one noisy client
// neither floods the log nor hides another.
type refusalLog struct {
	mutex       sync.Mutex
	periodStart time.Time
	logged      map[refusalKind]bool
	unlogged    int
}

type refusalKind struct {
	clientIDHash uint64
	host         string
	key, code    int16
}

// admit reports whether to log a refusal, and how many went unlogged before it.
func (l *refusalLog) admit(kind refusalKind) (unlogged int, ok bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if time.Since(l.periodStart) >= refusalPeriod {
		l.periodStart, l.logged = time.Now(), make(map[refusalKind]bool)
	}
	if l.logged[kind] || len(l.logged) == maxRefusalsLogged {
		l.unlogged++
		return 0, false
	}
	l.logged[kind] = true
	unlogged, l.unlogged = l.unlogged, 0
	return unlogged, true
}

// refused logs, rate-limited, that the request or a part of it was turned down
// for a reason that its sender should mend. It returns err's code.
func (c *call) refused(err error) int16 {
	code := protocol.ErrorCode(err)
	if code == 0 {
		return 0
	}
	if c.denied != nil && slices.Contains(denialCodes, kerr.TypedErrorForCode(code)) {
		return code // the denial is an event, and has been logged as one
	}
	// A client that has hung up, or a broker that stops, cuts short whatever was waiting.
	if c.Err() != nil || slices.Contains(routineCodes, kerr.TypedErrorForCode(code)) {
		c.describe(c.Logger.Debug(), rowFor(c.Conn, c.Header.Key)).Err(err).Msg("turned down a request")
		return code
	}
	kind := refusalKind{maphash.String(refusalSeed, c.Header.ClientID), c.Conn.Session.Host, c.Header.Key, code}
	if unlogged, ok := c.refusals.admit(kind); ok {
		event := c.describe(c.Logger.Warn(), rowFor(c.Conn, c.Header.Key)).Str("code", kerr.TypedErrorForCode(code).Message).Err(err)
		if unlogged > 0 {
			event.Int("unlogged", unlogged)
		}
		event.Msg("refused a request")
	}
	return code
}

// messageUnlessDenied is the message for err in the replies where Kafka leaves
// a lack of rights unexplained.
func messageUnlessDenied(err error) *string {
	switch protocol.ErrorCode(err) {
	case kerr.ClusterAuthorizationFailed.Code, kerr.GroupAuthorizationFailed.Code, kerr.TopicAuthorizationFailed.Code:
		return nil
	}
	return protocol.ErrorMessage(err)
}
