package kerberos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

// ErrNoTicket says that the KDC could not be asked for a ticket, or refused one.
var ErrNoTicket = errors.New("no Kerberos ticket")

const kinitTimeout = 30 * time.Second

// Renewal is Kafka's sasl.kerberos settings that say when a ticket is replaced.
type Renewal struct {
	// A ticket is due once WindowFactor of its life has passed, and a random share of up to Jitter.
	WindowFactor, Jitter float64
	// MinInterval spaces the attempts to replace a ticket that is still valid.
	MinInterval time.Duration
	// KinitCommand renews the ticket-granting ticket in a ticket cache.
	KinitCommand string
}

func (r Renewal) due(t *ticket) time.Time {
	share := min(r.WindowFactor+r.Jitter*rand.Float64(), 1)
	return t.start.Add(time.Duration(share * float64(t.end.Sub(t.start))))
}

// ticketStore holds a ticket for each broker, so that logins outlast an outage of the KDC.
type ticketStore struct {
	renewal Renewal
	// fetch asks the KDC, which may take several seconds and cannot be cancelled.
	fetch func(serviceName, host string) (*ticket, error)

	fetches singleflight.Group
	mutex   sync.Mutex
	byHost  map[string]*heldTicket
}

type heldTicket struct {
	*ticket
	due, lastAttempt time.Time
	// doubted says that the last login with it got no reply, as after a change of the broker's key.
	doubted bool
}

func newTicketStore(module Module, config *Config, renewal Renewal) (*ticketStore, error) {
	s := ticketSource{config: config, renewal: renewal, keytabPath: module.keytabPath(config)}
	var err error
	if s.cachePath, err = module.cachePath(config); err != nil && s.keytabPath == "" {
		return nil, err
	}
	if name := module["principal"]; name != "" {
		user, err := parsePrincipal(name, config.DefaultRealm())
		if err != nil {
			return nil, err
		}
		s.user = &user
	}
	switch {
	case s.cachePath == "" && (s.keytabPath == "" || s.user == nil):
		return nil, errors.New(`a Kerberos login needs the JAAS options useKeyTab=true keyTab="FILE" principal="NAME@REALM", or useTicketCache=true`)
	case s.cachePath == "":
		if _, err := readKeytab(s.keytabPath, s.user); err != nil {
			return nil, err
		}
	}
	return &ticketStore{renewal: renewal, fetch: s.serviceTicket, byHost: map[string]*heldTicket{}}, nil
}

// get waits for the KDC only if no valid ticket is held. confirm is for when the broker has taken the ticket.
func (s *ticketStore) get(ctx context.Context, serviceName, host string) (_ *ticket, confirm func(), err error) {
	fetch := func() (any, error) {
		fetched, err := s.fetch(serviceName, host)
		if err != nil {
			return nil, fmt.Errorf("%w for %s/%s: %w", ErrNoTicket, serviceName, host, err)
		}
		held := &heldTicket{ticket: fetched, due: s.renewal.due(fetched), lastAttempt: time.Now()}
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.byHost[host] = held
		return held, nil
	}
	s.mutex.Lock()
	held := s.byHost[host]
	s.mutex.Unlock()
	if held == nil || time.Now().After(held.end) {
		select {
		case result := <-s.fetches.DoChan(host, fetch):
			if result.Err != nil {
				return nil, nil, result.Err
			}
			held = result.Val.(*heldTicket)
		case <-ctx.Done():
			return nil, nil, fmt.Errorf("waiting for the KDC: %w", context.Cause(ctx))
		}
	}

	s.mutex.Lock()
	defer s.mutex.Unlock()
	if now := time.Now(); (held.doubted || now.After(held.due)) && now.Sub(held.lastAttempt) >= s.renewal.MinInterval {
		held.lastAttempt = now
		s.fetches.DoChan(host, fetch)
	}
	held.doubted = true
	return held.ticket, func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		held.doubted = false
	}, nil
}

// ticketSource gets tickets with a ticket cache or a keytab, which it reads anew each time.
type ticketSource struct {
	config                *Config
	renewal               Renewal
	keytabPath, cachePath string
	user                  *Principal // nil for whoever owns the cache
	keys                  *keys      // if set, they stand in for both files
}

func (s ticketSource) serviceTicket(serviceName, host string) (*ticket, error) {
	granting, err := s.grantingTicket()
	if err != nil {
		return nil, err
	}
	home := granting.client.Realm
	realm := cmp.Or(s.config.realmOf(host), s.config.DefaultRealm(), home)
	if realm != home {
		if granting, err = granting.exchange(s.config, ticketGrantingService(realm, home)); err != nil {
			return nil, err
		}
	}
	return granting.exchange(s.config, Principal{[]string{serviceName, host}, realm})
}

// grantingTicket tries the cache and then the keytab, as Java does.
func (s ticketSource) grantingTicket() (*ticket, error) {
	if s.keys != nil {
		return s.keys.logIn(s.config, *s.user)
	}
	if s.cachePath != "" {
		if cached, err := s.cachedTicket(); err == nil || s.keytabPath == "" || s.user == nil {
			return cached, err
		}
	}
	own, err := readKeytab(s.keytabPath, s.user)
	if err != nil {
		return nil, err
	}
	return own.logIn(s.config, *s.user)
}

func (s ticketSource) cachedTicket() (*ticket, error) {
	cached, err := readCache(s.cachePath)
	switch now := time.Now(); {
	case err != nil:
		return nil, err
	case s.user != nil && !s.user.equal(cached.client):
		return nil, fmt.Errorf("the ticket cache %s belongs to %v, and not to %v", s.cachePath, cached.client, s.user)
	case now.After(cached.end):
		return nil, fmt.Errorf("the ticket in %s has expired; run kinit", s.cachePath)
	case now.After(s.renewal.due(cached)) && cached.renewableBefore.After(cached.end):
		ctx, cancel := context.WithTimeout(context.Background(), kinitTimeout)
		defer cancel()
		// If this fails, the ticket still serves until it ends.
		if exec.CommandContext(ctx, s.renewal.KinitCommand, "-R", "-c", "FILE:"+s.cachePath).Run() == nil {
			return readCache(s.cachePath)
		}
	}
	return cached, nil
}
