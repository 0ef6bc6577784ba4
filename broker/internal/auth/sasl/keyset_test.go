package sasl

import (
	"bytes"
	"context"
	"crypto"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/config"
)

func keySetOf(ids ...string) []byte {
	var keys []string
	for _, id := range ids {
		keys = append(keys, `{"kid":"`+id+`","kty":"OKP","crv":"Ed25519","x":"`+strings.Repeat("Q", 43)+`"}`)
	}
	return []byte(`{"keys":[` + strings.Join(keys, ",") + `]}`)
}

func anyKey(crypto.PublicKey) bool { return true }

// scripted is a key set and its provider, on synctest's clock.
type scripted struct {
	*keySet
	// published is the provider's answer as of the start of a request. While it is nil, requests time out.
	published atomic.Pointer[[]byte]
	fetches   atomic.Int32
	log       bytes.Buffer
}

func withProvider(t *testing.T, refresh, latency time.Duration, test func(t *testing.T, s *scripted)) {
	synctest.Test(t, func(t *testing.T) {
		s := new(scripted)
		s.publish("old")
		s.keySet = &keySet{provider: provider{location: &url.URL{Scheme: "https"}}, maxAge: refresh, logger: zerolog.New(&s.log)}
		s.fetch = func(ctx context.Context) ([]byte, error) {
			s.fetches.Add(1)
			answer, delay := s.published.Load(), latency
			if answer == nil {
				delay = providerTimeout
			}
			select {
			case <-time.After(delay):
			case <-ctx.Done():
				return nil, ctx.Err()
			}
			if answer == nil {
				return nil, errors.New("timeout")
			}
			return *answer, nil
		}
		require.NoError(t, s.start())
		defer s.cancel()
		s.fetches.Store(0)
		test(t, s)
	})
}

func (s *scripted) publish(ids ...string) { s.published.Store(new(keySetOf(ids...))) }

// admitted logs in ten times with each key, all at once, and counts the successes by key.
func (s *scripted) admitted(ids ...string) map[string]int {
	var logins sync.WaitGroup
	var mutex sync.Mutex
	counts := make(map[string]int)
	for range 10 {
		for _, id := range ids {
			logins.Go(func() {
				if s.verify(context.Background(), id, anyKey) {
					mutex.Lock()
					defer mutex.Unlock()
					counts[id]++
				}
			})
		}
	}
	logins.Wait()
	return counts
}

func TestAfterTheRefreshTimeOnlyPublishedKeysCount(t *testing.T) {
	for _, refresh := range []time.Duration{0, 50 * time.Millisecond, time.Second, time.Hour} {
		for _, latency := range []time.Duration{200 * time.Millisecond, 8 * time.Second} {
			withProvider(t, refresh, latency, func(t *testing.T, s *scripted) {
				for _, ids := range [][2]string{{"old", "new"}, {"new", "newer"}} {
					s.publish(ids[1])
					time.Sleep(refresh + 1)
					require.Equal(t, map[string]int{ids[1]: 10}, s.admitted(ids[:]...))
				}
				require.EqualValues(t, 2, s.fetches.Load(), "logins share a fetch")
			})
		}
	}
}

func TestFetchThatBeganBeforeTheRefreshTimeDoesNotCount(t *testing.T) {
	withProvider(t, time.Second, 5*time.Second, func(t *testing.T, s *scripted) {
		go s.admitted("old")
		synctest.Wait()
		s.publish("new")
		time.Sleep(2 * time.Second)
		require.Equal(t, map[string]int{"new": 10}, s.admitted("old", "new"))
	})
}

func TestProviderCanWithdrawItsLastKey(t *testing.T) {
	withProvider(t, time.Minute, time.Second, func(t *testing.T, s *scripted) {
		s.published.Store(new([]byte(`{"error":"try later"}`)))
		time.Sleep(time.Minute)
		require.Equal(t, 10, s.admitted("old")["old"], "that is no key set")
		s.publish()
		time.Sleep(time.Minute)
		require.Empty(t, s.admitted("old"))
	})
}

func TestNewKeyIsFetchedBeforeTheRefreshTime(t *testing.T) {
	withProvider(t, time.Hour, time.Second, func(t *testing.T, s *scripted) {
		s.publish("old", "new")
		require.Equal(t, map[string]int{"old": 10, "new": 10}, s.admitted("old", "new"))
		require.EqualValues(t, 1, s.fetches.Load())
	})
}

func TestUnknownKeysNeitherHammerTheProviderNorDelayOthers(t *testing.T) {
	withProvider(t, time.Hour, time.Second, func(t *testing.T, s *scripted) {
		for i := range 600 {
			go s.verify(t.Context(), fmt.Sprint(i), anyKey)
			synctest.Wait()
			began := time.Now()
			require.True(t, s.verify(t.Context(), "old", anyKey))
			require.Zero(t, time.Since(began))
			time.Sleep(100 * time.Millisecond)
		}
		require.EqualValues(t, time.Minute/minFetchInterval, s.fetches.Load())
	})
}

func TestKeysStayInUseWhileTheProviderIsDown(t *testing.T) {
	withProvider(t, time.Minute, time.Second, func(t *testing.T, s *scripted) {
		s.published.Store(nil)
		time.Sleep(time.Minute)
		require.Equal(t, 10, s.admitted("old")["old"])
		for outage := time.Now(); time.Since(outage) < 10*time.Minute; time.Sleep(time.Second) {
			began := time.Now()
			require.Equal(t, 10, s.admitted("old")["old"])
			require.LessOrEqual(t, time.Since(began), outagePatience)
		}
		require.LessOrEqual(t, s.fetches.Load(), int32(10*time.Minute/minFetchInterval))

		s.publish("new")
		time.Sleep(time.Minute)
		require.Equal(t, map[string]int{"new": 10}, s.admitted("old", "new"))
		require.Equal(t, 1, strings.Count(s.log.String(), "cannot reload the keys"))
	})
}

func TestClientThatHangsUpDoesNotStopTheRefresh(t *testing.T) {
	withProvider(t, time.Minute, time.Second, func(t *testing.T, s *scripted) {
		s.publish("new")
		time.Sleep(time.Minute)
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		require.False(t, s.verify(ctx, "old", anyKey))
		require.Equal(t, map[string]int{"new": 10}, s.admitted("old", "new"))
		require.EqualValues(t, 1, s.fetches.Load())
	})
}

func TestKeyFileIsReadForEachLogin(t *testing.T) {
	var log bytes.Buffer
	var realm *Realm
	var path string
	// The second realm is one whose location has been altered.
	for range 2 {
		path = filepath.Join(t.TempDir(), "keys.json")
		require.NoError(t, os.WriteFile(path, keySetOf("old"), 0o600))
		settings, _, err := config.Load(config.Sources{Overrides: map[string]string{
			"sasl.enabled.mechanisms":            oauthName,
			"sasl.oauthbearer.jwks.endpoint.url": "file:" + path,
			"sasl.oauthbearer.expected.issuer":   "issuer",
			"sasl.oauthbearer.expected.audience": "audience",
		}})
		require.NoError(t, err)
		realm, err = NewRealm(settings, config.Listener{Name: "CLIENT"}, realm, zerolog.New(&log))
		require.NoError(t, err)
	}
	require.NoError(t, os.WriteFile(path, append([]byte("\ufeff"), keySetOf("new")...), 0o600))
	require.False(t, realm.keys.verify(t.Context(), "old", anyKey))
	require.NoError(t, os.Remove(path))
	require.True(t, realm.keys.verify(t.Context(), "new", anyKey))
	require.Contains(t, log.String(), "cannot reload the keys")
}

// A node starts on its static settings, and then learns of the altered ones from the metadata.
func TestAlteredProviderThatIsDownAtARestartDoesNotLeaveTheFormerInForce(t *testing.T) {
	var log bytes.Buffer
	realmFor := func(path string, previous *Realm) (*Realm, error) {
		settings, _, err := config.Load(config.Sources{Overrides: map[string]string{
			"sasl.enabled.mechanisms": oauthName, "sasl.oauthbearer.jwks.endpoint.url": "file:" + path,
			"sasl.oauthbearer.expected.issuer": "issuer", "sasl.oauthbearer.expected.audience": "audience",
		}})
		require.NoError(t, err)
		return NewRealm(settings, config.Listener{Name: "CLIENT"}, previous, zerolog.New(&log))
	}
	static, altered := filepath.Join(t.TempDir(), "keys.json"), filepath.Join(t.TempDir(), "keys.json")
	require.NoError(t, os.WriteFile(static, keySetOf("old"), 0o600))
	realm, err := realmFor(static, nil)
	require.NoError(t, err)
	_, err = realmFor(altered, nil)
	require.Error(t, err, "a start, or the check of an alter, still fails")

	realm, err = realmFor(altered, realm)
	require.NoError(t, err, "on an error the listener would keep its former realm")
	require.False(t, realm.keys.verify(t.Context(), "old", anyKey))
	require.Contains(t, log.String(), "every token is refused")
	require.NoError(t, os.WriteFile(altered, keySetOf("new"), 0o600))
	require.True(t, realm.keys.verify(t.Context(), "new", anyKey))
}
