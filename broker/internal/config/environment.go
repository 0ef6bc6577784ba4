package config

import (
	"maps"
	"slices"
	"strings"
)

// environment is the variables that a broker was started with.
type environment map[string]string

const (
	apachePrefix  = "KAFKA_"
	bitnamiPrefix = "KAFKA_CFG_"
	klammPrefix   = "KLAMM_"
)

func newEnvironment(environ []string) environment {
	env := environment{}
	for _, pair := range environ {
		if name, value, ok := strings.Cut(pair, "="); ok {
			env[name] = value
		}
	}
	return env
}

// readEnvironment takes settings from variables, under the naming rules of the
// Apache, Confluent, Bitnami and wurstmeister images. Nothing in them is ever run.
func (l *loader) readEnvironment(env environment) {
	names := slices.Sorted(maps.Keys(env))
	// Bitnami's own prefix is the more deliberate, so it comes second and wins.
	for _, prefix := range []string{apachePrefix, bitnamiPrefix, klammPrefix} {
		for _, variable := range names {
			rest, ok := strings.CutPrefix(variable, prefix)
			if !ok || prefix == apachePrefix && strings.HasPrefix(variable, bitnamiPrefix) {
				continue
			}
			if prefix == klammPrefix {
				rest = variable
			}
			l.readVariable(variable, variableNames.Replace(strings.ToLower(rest)), env[variable])
		}
	}
	l.readImageVariables(env)
}

var variableNames = strings.NewReplacer("___", "-", "__", "_", "_", ".")

func (l *loader) readVariable(variable, name, text string) {
	origin := "$" + variable
	k := brokerScope.find(name)
	switch {
	case k == nil && slices.Contains(oldAddressKeys, name), k == nil && name == "zookeeper.connect":
	case k == nil:
		// The environment is shared with other programs, so an unknown name is not kept.
		if !isRetired(name) && !isUnrelated(name) {
			l.warn(origin, "%q is not a setting, and is ignored%s", name, brokerScope.suggest(name))
		}
		return
	case trim(text) == "" && k.hasClosedSyntax() && k.name != "log.cleanup.policy":
		return // a compose file's way to leave a variable out
	}
	if name == "listeners" || name == "advertised.listeners" || name == "listener.security.protocol.map" {
		// Scripts end these with a list of further listeners, which may be empty.
		text = strings.TrimRight(trim(text), ",")
	}
	for _, placeholder := range []string{"_{HOSTNAME_COMMAND}", "_{PORT_COMMAND}"} {
		if strings.Contains(text, placeholder) && name == "advertised.listeners" {
			l.warn(origin, "Klamm runs no command for %s; each connection is told an address that it can reach", placeholder)
			text = strings.ReplaceAll(text, placeholder, placeholders[placeholder])
		}
	}
	l.set(name, text, origin)
}

// placeholders give, for each command's result, the text that means "work it out".
var placeholders = map[string]string{"_{HOSTNAME_COMMAND}": "", "_{PORT_COMMAND}": "0"}

// isUnrelated reports whether a variable, by its name as a key, is known to be
// no broker setting: it is for a JVM, for an image's scripts, for clients, or
// from a link to a service named kafka.
func isUnrelated(name string) bool {
	for _, prefix := range []string{
		"log4j", "tools.", "jmx.", "rest.", "port.", "service.", "env.", "klamm.", "tls.", "client.", "kraft.",
		"create.topics", "inter.broker.user", "inter.broker.password", "controller.user", "controller.password",
		"certificate.password", "bootstrap.",
	} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	for _, suffix := range []string{"opts", ".filename", ".credentials"} {
		if strings.HasSuffix(name, suffix) {
			return true
		}
	}
	return slices.Contains([]string{
		"version", "home", "debug", "log", "name", "host", "brokers", "data.dirs", "enable.kraft",
		"initial.controllers", "skip.kraft.storage.init", "mounted.conf.dir",
	}, name)
}

// mendListenerKeys restores the underscores and dashes of listener and
// mechanism names, which most images' naming rules turn into dots.
func (l *loader) mendListenerKeys() {
	var listeners []string
	for _, key := range []string{"listeners", "advertised.listeners", "controller.listener.names"} {
		for _, item := range split(strings.ToLower(l.values[key].raw)) {
			name, _, _ := strings.Cut(item, "://")
			listeners = append(listeners, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.values)) {
		v, k := l.values[name], brokerScope.find(name)
		if k == nil || k.name == name || sourceOf(v.origin) != "$" {
			continue
		}
		for _, listener := range listeners {
			for _, mechanism := range mechanismPrefixes {
				mended := listenerPrefix + listener + "." + mechanism + k.name
				if mended != name && flatten(mended) == flatten(name) {
					delete(l.values, name)
					if l.values[mended].origin != overrideOrigin {
						l.values[mended] = v
					}
				}
			}
		}
	}
}
