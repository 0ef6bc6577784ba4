package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/klamm/klamm/broker/internal/config/container"
	"github.com/klamm/klamm/broker/internal/datadir"
	"github.com/klamm/klamm/internal/configprovider"
	"github.com/klamm/klamm/internal/jvm"
)

// Sources are the places that static settings come from. Later fields win.
type Sources struct {
	// File is the path of a server.properties, or empty.
	File string
	// Environ holds NAME=value pairs. This package never reads the real environment.
	Environ   []string
	Overrides map[string]string
}

// loader gathers static values, with the warnings and errors that they earn.
// It implements [container.Settings].
type loader struct {
	values    map[string]value
	warnings  []string
	errs      []error
	system    jvm.Properties
	providers configprovider.Providers
	supply    *supply
	container container.Container
}

func newLoader(values map[string]value) *loader {
	l := &loader{values: values, supply: new(supply)}
	l.container = container.Container{Settings: l, Writable: datadir.Writable}
	return l
}

// Load reads and checks a node's static settings. The error names every bad value.
func Load(sources Sources) (settings *Settings, warnings []string, err error) {
	l := newLoader(map[string]value{})
	if sources.File != "" {
		l.readFile(sources.File)
	}
	settings, err = l.complete(newEnvironment(sources.Environ), sources.Overrides)
	for _, warning := range l.warnings {
		warnings = append(warnings, l.supply.all.Text(warning))
	}
	return settings, warnings, l.supply.all.Error(err)
}

// complete adds the later sources, and then what follows from all of them.
func (l *loader) complete(env environment, overrides map[string]string) (*Settings, error) {
	l.container.Env, l.supply.env = env, env
	l.container.ReadVariablesFromFiles()
	l.readEnvironment(env)
	l.readOverrides(overrides)
	if !l.fillPlaceholders() {
		return nil, errors.Join(l.errs...)
	}
	l.mendListenerKeys()
	l.deriveListeners()
	l.container.ApplyImageDefaults()
	l.container.ReadBitnamiSecurity()
	l.applyJVMTrustStore()
	return l.finish()
}

// With returns broker settings with more static overrides.
func (s *Settings) With(overrides map[string]string) (*Settings, error) {
	l := newLoader(maps.Clone(s.static))
	l.system, l.supply = s.system, s.supply
	l.readOverrides(overrides)
	next, err := l.finish()
	if err != nil {
		return nil, s.Redact(err)
	}
	next.clusterWide, next.own = s.clusterWide, s.own
	return next, nil
}

const overrideOrigin = "override"

func (l *loader) readOverrides(overrides map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		l.Set(name, overrides[name], overrideOrigin)
	}
}

func (l *loader) Warn(origin, format string, args ...any) {
	l.warnings = append(l.warnings, origin+": "+fmt.Sprintf(format, args...))
}

func (l *loader) Fail(origin, format string, args ...any) {
	l.errs = append(l.errs, errors.New(origin+": "+fmt.Sprintf(format, args...)))
}

// Set records a value over any earlier one. It is checked only at the end, so
// that a later source can mend it.
func (l *loader) Set(name, raw, origin string) {
	// Kafka passes over listener.name.SSL.ssl.client.auth, and leaves the listener open.
	if k := brokerScope.find(name); k != nil {
		name = strings.ToLower(strings.TrimSuffix(name, k.Name)) + k.Name
	}
	if brokerScope.find(name) == nil && !isRetired(name) && !configprovider.IsKey(name) {
		l.Warn(origin, "%q is not a setting, and is ignored%s", name, brokerScope.suggest(name))
	}
	// The two names for one thing must not outvote each other across sources.
	if twin := twins[name]; twin != "" && sourceOf(l.values[twin].origin) != sourceOf(origin) {
		delete(l.values, twin)
	}
	l.values[name] = value{raw: raw, origin: origin}
}

// SetDefault sets a key that nobody else has.
func (l *loader) SetDefault(name, raw, origin string) {
	if _, set := l.values[name]; !set {
		l.values[name] = value{raw: raw, origin: origin}
	}
}

// Given returns a key's unchecked text and its origin.
func (l *loader) Given(name string) (text, origin string) {
	return l.values[name].raw, l.values[name].origin
}

var twins = map[string]string{"node.id": "broker.id", "broker.id": "node.id"}

// sourceOf reduces an origin to the file, the environment or the overrides.
func sourceOf(origin string) string {
	if strings.HasPrefix(origin, "$") {
		return "$"
	}
	return strings.TrimRight(origin, "0123456789")
}

func (l *loader) finish() (*Settings, error) {
	if !l.fillPlaceholders() {
		return nil, errors.Join(l.errs...)
	}
	for _, name := range slices.Sorted(maps.Keys(l.values)) {
		l.parse(name)
	}
	if len(l.errs) == 0 {
		l.reconcileIDs()
	}
	if len(l.errs) > 0 {
		return nil, errors.Join(l.errs...)
	}
	settings := &Settings{scope: brokerScope, static: l.values, system: l.system, providers: l.providers, supply: l.supply}
	if err := settings.checkBroker(); err != nil {
		return nil, err
	}
	node, err := settings.readNode()
	if err != nil {
		return nil, err
	}
	settings.node = node
	if err := l.checkListenerKeys(settings); err != nil {
		return nil, err
	}
	return settings, nil
}

func (l *loader) parse(name string) {
	v, k := l.values[name], brokerScope.find(name)
	v.text = v.raw
	if k != nil {
		var err error
		if v.text, err = k.parse(v.raw); err != nil && v.isSupplied() {
			l.Fail(v.origin, "%s %v", name, errUnfit)
		} else if err != nil {
			l.Fail(v.origin, "%s %v", name, err)
		}
	}
	l.values[name] = v
}

// reconcileIDs gives node.id and broker.id the same value, whichever was set.
func (l *loader) reconcileIDs() {
	node, hasNode := l.values["node.id"]
	broker, hasBroker := l.values["broker.id"]
	// A negative broker.id asked ZooKeeper to pick one.
	hasBroker = hasBroker && broker.text[0] != '-'
	switch {
	case hasNode && hasBroker && node.text != broker.text:
		l.Fail(broker.origin, "broker.id is %s, but node.id is %s (%s); keep one of them", broker.text, node.text, node.origin)
	case hasNode && !hasBroker:
		l.values["broker.id"] = node
	case hasBroker && !hasNode:
		l.values["node.id"] = broker
	}
}

// isRetired reports whether a key belonged to an earlier Kafka, or to a
// vendor's additions, and can be passed over without a word.
func isRetired(name string) bool {
	return strings.HasPrefix(name, "zookeeper.") || strings.HasPrefix(name, "confluent.") ||
		slices.Contains(retiredKeys, name) || slices.Contains(oldAddressKeys, name)
}

var retiredKeys = []string{
	"broker.id.generation.enable", "reserved.broker.max.id",
	"controlled.shutdown.max.retries", "controlled.shutdown.retry.backoff.ms",
	"inter.broker.protocol.version", "log.message.format.version", "log.message.downconversion.enable",
	"leader.imbalance.per.broker.percentage", "offsets.commit.required.acks",
	"auto.include.jmx.reporter", "group.coordinator.new.enable", "group.share.enable",
}
