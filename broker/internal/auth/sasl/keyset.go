package sasl

import (
	"bytes"
	"context"
	"crypto"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/internal/keystore"
	"github.com/klamm/klamm/internal/setting"
)

const (
	// minFetchInterval spaces the fetches that tokens of unknown keys cause, and
	// those to a provider that is down.
	minFetchInterval = 10 * time.Second
	// outagePatience is how long logins wait for a provider that failed last time.
	outagePatience = 2 * time.Second
)

// keySet holds a provider's signing keys. Nothing runs while nobody logs in.
// Instead, a login that finds the keys too old waits for new ones, and all such
// logins share one fetch. If it fails, the earlier keys stay in use, as in Kafka.
type keySet struct {
	provider provider
	maxAge   time.Duration
	logger   zerolog.Logger
	// fetch asks the provider for its key set.
	fetch func(context.Context) ([]byte, error)

	// open outlasts any login, so that a client that hangs up cannot stop a fetch.
	open   context.Context
	cancel context.CancelFunc

	mutex    sync.Mutex
	document []byte
	keys     []signingKey
	// due is when logins must begin to wait for another fetch.
	due time.Time
	// soughtAt is when a token of an unknown key last caused a fetch.
	soughtAt time.Time
	// down says that the last fetch failed.
	down bool
	// fetching is done when logins should stop waiting. It is nil between fetches.
	fetching context.Context
}

// openKeySet returns previous, which may be nil, if the settings for it have not changed.
// For a listener that is running, a provider that gives no keys is no error: the
// listener would keep its former settings, and with them the former provider's keys.
func openKeySet(settings *config.Settings, options map[string]string, previous *keySet, running bool, logger zerolog.Logger) (*keySet, error) {
	key := setting.SASLOAuthBearerJWKSEndpointURL
	p, err := newProvider(settings, key, options)
	if err != nil {
		return nil, err
	}
	maxAge := max(setting.SASLOAuthBearerJWKSEndpointRefreshMs.Get(settings), 0)
	if previous != nil && previous.provider.equal(p) && previous.maxAge == maxAge {
		return previous, nil
	}
	for _, warning := range keystore.Warnings(p.keys, p.trusted) {
		logger.Warn().Str("detail", warning).Msg("a part of a store for the provider cannot be used")
	}
	s := &keySet{provider: p, maxAge: maxAge, logger: logger, fetch: func(ctx context.Context) ([]byte, error) {
		return p.fetch(ctx, &http.Request{Method: http.MethodGet, URL: p.location, Header: http.Header{}})
	}}
	if err := s.start(); err != nil {
		if !running {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		s.down = true
		logger.Error().Err(err).Msg("cannot read the keys that altered settings name; until they can be read, every token is refused")
	}
	return s, nil
}

func (s *keySet) start() error {
	s.due = time.Now().Add(s.maxAge)
	document, err := s.fetch(context.Background())
	if err == nil {
		err = s.take(document)
	}
	if err == nil && len(s.keys) == 0 {
		err = errors.New("the set holds no public key for signatures")
	}
	s.open, s.cancel = context.WithCancel(context.Background())
	return err
}

// verify reports whether signed holds for a current key with an id, or for any
// current key if the id is empty.
func (s *keySet) verify(ctx context.Context, id string, signed func(crypto.PublicKey) bool) bool {
	among := func(keys []signingKey) bool {
		return ctx.Err() == nil && slices.ContainsFunc(keys, func(k signingKey) bool { return (id == "" || k.id == id) && signed(k.key) })
	}
	if s.provider.isFile() {
		return among(s.reread())
	}
	keys, waited := s.current(ctx)
	if verified := among(keys); verified || waited {
		return verified
	}
	// The key may be new, even under a known id.
	return among(s.seek(ctx))
}

// reread serves a file, whose every change counts at once, as in Kafka.
func (s *keySet) reread() []signingKey {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.finish(s.fetch(s.open))
	return s.keys
}

// current returns keys that were asked for no longer than maxAge ago, if the provider is up.
func (s *keySet) current(ctx context.Context) (keys []signingKey, waited bool) {
	arrived := time.Now()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	// A fetch that is under way may itself have begun too long ago, and then one more is needed.
	for arrived.After(s.due) && ctx.Err() == nil {
		s.await(ctx)
		if waited = true; s.down {
			break
		}
	}
	return s.keys, waited
}

// seek returns the keys after a fetch, unless there was one for the same reason just now.
func (s *keySet) seek(ctx context.Context) []signingKey {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.fetching == nil {
		if time.Since(s.soughtAt) < minFetchInterval {
			return s.keys
		}
		s.soughtAt = time.Now()
	}
	s.await(ctx)
	return s.keys
}

// await begins a fetch unless one is under way, and lets go of the mutex while it waits.
func (s *keySet) await(ctx context.Context) {
	if s.fetching == nil {
		s.begin()
	}
	fetching := s.fetching
	s.mutex.Unlock()
	defer s.mutex.Lock()
	select {
	case <-fetching.Done():
	case <-ctx.Done():
	}
}

func (s *keySet) begin() {
	began := time.Now()
	var done context.CancelFunc
	if !s.down {
		s.fetching, done = context.WithCancel(context.Background())
	} else {
		s.fetching, done = context.WithTimeout(context.Background(), outagePatience)
	}
	go func() {
		defer done()
		document, err := s.fetch(s.open)
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.fetching = nil
		s.finish(document, err)
		if retry := time.Now().Add(min(minFetchInterval, s.maxAge)); !s.down {
			s.due = began.Add(s.maxAge)
		} else if retry.After(s.due) {
			s.due = retry
		}
	}()
}

// finish takes up the outcome of a fetch. It logs an outage once, and not each attempt.
func (s *keySet) finish(document []byte, err error) {
	if err == nil {
		err = s.take(document)
	}
	switch {
	case err == nil && s.down:
		s.logger.Info().Msg("the keys that sign tokens can be read again")
	case err != nil && !s.down && s.open.Err() == nil:
		s.logger.Warn().Err(err).Msg("cannot reload the keys that sign tokens; the earlier ones stay in use")
	}
	s.down = err != nil
}

func (s *keySet) take(document []byte) error {
	if s.document != nil && bytes.Equal(document, s.document) {
		return nil
	}
	keys, err := parseKeySet(document, s.logger)
	if err != nil {
		return err
	}
	if len(keys) == 0 && s.document != nil {
		s.logger.Warn().Msg("the provider lists no key for signatures, so every token is refused")
	}
	s.document, s.keys = document, keys
	return nil
}
