package sasl

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/config"
)

// minKeyReload keeps tokens with made-up key ids from hammering the provider.
const minKeyReload = 10 * time.Second

// keySet holds a provider's signing keys. A login reloads them when they are
// old or lack the token's key, so nothing runs in the background.
type keySet struct {
	location *url.URL
	maxAge   time.Duration
	logger   zerolog.Logger

	keys atomic.Pointer[[]jose.JSONWebKey]
	// These are Unix times in nanoseconds.
	loaded, tried atomic.Int64
}

// openKeySet returns previous, which may be nil, if the settings for it have not changed.
func openKeySet(settings *config.Settings, previous *keySet, logger zerolog.Logger) (*keySet, error) {
	const key = "sasl.oauthbearer.jwks.endpoint.url"
	location, err := parseLocation(settings, key)
	if err != nil {
		return nil, err
	}
	s := &keySet{location: location, maxAge: settings.Duration("sasl.oauthbearer.jwks.endpoint.refresh.ms"), logger: logger}
	if previous != nil && previous.location.String() == location.String() && previous.maxAge == s.maxAge {
		return previous, nil
	}
	if err := s.load(context.Background()); err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	return s, nil
}

// candidates returns the keys with an id, or all of them if a token names none.
func (s *keySet) candidates(ctx context.Context, id string) []jose.JSONWebKey {
	found := s.find(id)
	now, tried := time.Now().UnixNano(), s.tried.Load()
	stale := len(found) == 0 || time.Duration(now-s.loaded.Load()) > s.maxAge
	if !stale || time.Duration(now-tried) < min(minKeyReload, s.maxAge) || !s.tried.CompareAndSwap(tried, now) {
		return found
	}
	if err := s.load(ctx); err != nil {
		s.logger.Warn().Err(err).Msg("cannot reload the keys that sign tokens; the earlier ones stay in use")
	}
	return s.find(id)
}

func (s *keySet) find(id string) (found []jose.JSONWebKey) {
	for _, key := range *s.keys.Load() {
		if id == "" || key.KeyID == id {
			found = append(found, key)
		}
	}
	return found
}

func (s *keySet) load(ctx context.Context) error {
	data, err := fetch(ctx, &http.Request{Method: http.MethodGet, URL: s.location, Header: http.Header{}})
	if err != nil {
		return err
	}
	// Each key is read apart, since a provider may list kinds that are of no use here.
	var document struct{ Keys []json.RawMessage }
	if err := json.Unmarshal(data, &document); err != nil {
		return fmt.Errorf("not a JSON web key set: %w", err)
	}
	var keys []jose.JSONWebKey
	for _, raw := range document.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) == nil && key.Use != "enc" {
			if public := key.Public(); public.Valid() {
				keys = append(keys, public)
			}
		}
	}
	if len(keys) == 0 {
		return errors.New("the set holds no public key for signatures")
	}
	s.keys.Store(&keys)
	s.loaded.Store(time.Now().UnixNano())
	return nil
}
