package trust

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/internal/keystore"
	"github.com/klamm/klamm/internal/setting"
)

// watchInterval is how often the stores' files are read. Their content is
// compared, since a new file can have the old one's size and time, and since
// file events miss a swapped symbolic link and most network file systems.
const watchInterval = 500 * time.Millisecond

// Stores holds the key stores and trust stores of a node, and the TLS
// configurations made from them. It follows changes to settings and to files.
type Stores struct {
	settings func() *config.Settings
	logger   zerolog.Logger
	current  atomic.Pointer[snapshot]

	// mutex is held while files are read. A handshake takes it only after the settings have changed.
	mutex sync.Mutex
	// files has one entry for a store, however many listeners share it.
	files map[keystore.Source]*storeFile

	startWatching func()
	stop          context.CancelFunc
	watching      sync.WaitGroup
}

// snapshot is what is in force: an endpoint for each listener.
type snapshot struct {
	settings  *config.Settings
	endpoints map[string]*endpoint
}

// Open reads every store of the settings. It starts nothing for a node without TLS.
func Open(settings func() *config.Settings, logger zerolog.Logger) (*Stores, error) {
	first := &snapshot{settings: settings(), endpoints: make(map[string]*endpoint)}
	s := &Stores{settings: settings, logger: logger, files: make(map[keystore.Source]*storeFile)}
	for _, name := range tlsListeners(first.settings) {
		var err error
		if first.endpoints[name], err = loadEndpoint(first.settings, name, s.loadFile); err != nil {
			return nil, err
		}
	}
	s.current.Store(first)
	ctx, stop := context.WithCancel(context.Background())
	s.stop, s.startWatching = stop, sync.OnceFunc(func() { s.watching.Go(func() { s.watch(ctx) }) })
	if len(first.endpoints) > 0 {
		s.startWatching()
	}
	return s, nil
}

func (s *Stores) loadFile(source keystore.Source, _ string) (*keystore.Store, error) {
	file := s.file(source)
	return file.store, file.err
}

// Add reads the stores of a listener that the settings have gained. It must not be called during Close.
func (s *Stores) Add(listener string) error {
	s.Reload()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	old := s.current.Load()
	added, err := loadEndpoint(old.settings, listener, s.loadFile)
	if err != nil {
		return err
	}
	next := &snapshot{settings: old.settings, endpoints: maps.Clone(old.endpoints)}
	next.endpoints[listener] = added
	s.current.Store(next)
	s.startWatching()
	return nil
}

// Close stops watching the files. The configurations stay as they are.
func (s *Stores) Close() {
	s.stop()
	s.watching.Wait()
}

// Server returns the configuration for a listener's next handshake, or nil if it has no TLS.
func (s *Stores) Server(listener string) *tls.Config {
	if s.current.Load().endpoints[listener] == nil {
		return nil
	}
	return s.endpoint(listener).server
}

// Client returns the configuration for reaching a TLS listener of another node
// at a host. A node shows the same certificate that it serves that listener with.
func (s *Stores) Client(listener, host string) *tls.Config {
	e := s.endpoint(listener)
	return keystore.ForServer(e.client, host, e.checkHost)
}

// Reload reads every store now, and returns once the good ones are in force.
func (s *Stores) Reload() { s.refresh((*storeFile).reload) }

// Check says whether the listeners could take up settings in which some keys
// have been altered. It reads the stores that those keys belong to, so a bad
// file elsewhere does not stand in the way.
func (s *Stores) Check(next *config.Settings, altered []string) error {
	running := tlsListeners(s.settings())
	for _, name := range tlsListeners(next) {
		inForce := s.endpoint(name)
		if inForce == nil || !slices.Contains(running, name) {
			if _, err := loadEndpoint(next, name, func(source keystore.Source, _ string) (*keystore.Store, error) { return source.Load() }); err != nil {
				return err
			}
			continue
		}
		keysNow, trustedNow := sourcesOf(inForce.settings, name)
		_, err := loadEndpoint(next, name, func(source keystore.Source, keyPrefix string) (*keystore.Store, error) {
			keyPrefix = "listener.name." + strings.ToLower(name) + "." + keyPrefix
			switch {
			case slices.ContainsFunc(altered, func(key string) bool { return strings.HasPrefix(key, keyPrefix) }):
			case source == keysNow:
				return inForce.keys, nil
			case source == trustedNow:
				return inForce.trusted, nil
			}
			return source.Load()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func sourcesOf(settings *config.Settings, listener string) (keys, trusted keystore.Source) {
	own := settings.ForListener(listener, "")
	get := func(key setting.BrokerKey[string]) string { return key.Get(own) }
	return keystore.KeyStore(get), keystore.TrustStore(get)
}

// loadEndpoint gets each store from load, which is also told how the store's keys begin.
func loadEndpoint(settings *config.Settings, listener string, load func(source keystore.Source, keyPrefix string) (*keystore.Store, error)) (e *endpoint, err error) {
	keySource, trustSource := sourcesOf(settings, listener)
	keys, keysErr := load(keySource, "ssl.key")
	trusted, trustedErr := load(trustSource, "ssl.truststore.")
	if err = errors.Join(keysErr, trustedErr); err == nil {
		e, err = newEndpoint(settings, listener, keys, trusted)
	}
	if err != nil {
		return nil, fmt.Errorf("listener %s: %w", listener, err)
	}
	return e, nil
}

func (s *Stores) endpoint(listener string) *endpoint {
	if s.current.Load().settings != s.settings() {
		s.refresh(func(*storeFile) {})
	}
	return s.current.Load().endpoints[listener]
}

func (s *Stores) watch(ctx context.Context) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.refresh((*storeFile).poll)
		case <-ctx.Done():
			return
		}
	}
}

// refresh lets read look at each store that the settings name, and then puts
// the latest good version of each in force.
func (s *Stores) refresh(read func(*storeFile)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	old := s.current.Load()
	next := &snapshot{settings: s.settings(), endpoints: maps.Clone(old.endpoints)}
	named := make(map[keystore.Source]*storeFile)
	// A bad key store must not hold back a trust store from which an authority was withdrawn.
	latest := func(source keystore.Source, ifNone *keystore.Store) *keystore.Store {
		if named[source] == nil {
			named[source] = s.file(source)
			read(named[source])
		}
		if store := named[source].store; store != nil {
			return store
		}
		return ifNone
	}
	// A removed listener's endpoint stays as it is, for the handshakes that are under way.
	for _, name := range tlsListeners(next.settings) {
		e := old.endpoints[name]
		if e == nil {
			continue
		}
		keySource, trustSource := sourcesOf(next.settings, name)
		keys, trusted := latest(keySource, e.keys), latest(trustSource, nobody)
		if keys == e.keys && trusted == e.trusted && next.settings == old.settings {
			continue
		}
		fresh, err := newEndpoint(next.settings, name, keys, trusted)
		if err != nil {
			s.logger.Error().Err(err).Str("listener", name).Msg("the listener keeps its earlier TLS settings")
			if fresh, err = newEndpoint(e.settings, name, keys, trusted); err != nil {
				fresh = e
			}
		}
		next.endpoints[name] = fresh
	}
	s.files = named
	s.current.Store(next)
	for _, file := range named {
		file.report()
	}
}

func (s *Stores) file(source keystore.Source) *storeFile {
	if s.files[source] == nil {
		s.files[source] = &storeFile{source: source, logger: s.logger}
		s.files[source].reload()
	}
	return s.files[source]
}
