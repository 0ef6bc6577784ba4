package kerberos

import (
	"crypto/sha256"
	"errors"
	"sync"
	"time"
)

// maxRemembered allows 3,000 logins a second under the usual clock skew.
const maxRemembered = 1 << 20

// replays is shared by all acceptors, so that a login that was overheard on one
// listener is of no use on another, or after a change of settings.
var replays replayCache

// replayCache remembers each authenticator for as long as its time could pass the check.
//
// The library's cache lets replays through. It looks up and adds in two steps, so two copies
// that arrive together both pass. It tells them apart by the service's name, which is sent in
// the clear. And it forgets by the time of arrival, too soon for a client whose clock is ahead.
type replayCache struct {
	mutex sync.Mutex
	// byMinute groups the digests by the minute after which they can be forgotten.
	byMinute map[int64]map[[16]byte]struct{}
}

// admit fails if the authenticator has been seen. It is too old to be taken after usableUntil.
func (c *replayCache) admit(authenticator []byte, now, usableUntil time.Time) error {
	sum := sha256.Sum256(authenticator)
	digest := [16]byte(sum[:])
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var count int
	for minute, digests := range c.byMinute {
		if _, seen := digests[digest]; seen {
			return errors.New("the message repeats that of an earlier login")
		}
		if minute < now.Unix()/60 {
			delete(c.byMinute, minute)
		} else {
			count += len(digests)
		}
	}
	if count >= maxRemembered {
		return errors.New("there have been too many Kerberos logins in the last minutes")
	}
	if c.byMinute == nil {
		c.byMinute = make(map[int64]map[[16]byte]struct{})
	}
	minute := usableUntil.Unix() / 60
	if c.byMinute[minute] == nil {
		c.byMinute[minute] = make(map[[16]byte]struct{})
	}
	c.byMinute[minute][digest] = struct{}{}
	return nil
}
