package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/klamm/klamm/broker/internal/config/container"
	"github.com/klamm/klamm/internal/configprovider"
	"github.com/klamm/klamm/internal/properties"
)

// environment is the variables that a broker was started with.
type environment map[string]string

const (
	apachePrefix  = "KAFKA_"
	bitnamiPrefix = container.BitnamiPrefix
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

// variable is one that the images would paste into server.properties.
type variable struct {
	name, key, text string
	entries         []properties.Entry
}

// readEnvironment takes settings from variables, under the naming rules of the
// Apache, Confluent, Bitnami and wurstmeister images. Nothing in them is ever run.
func (l *loader) readEnvironment(env environment) {
	pasted := func(name, prefix string) variable {
		key := keyOf(strings.TrimPrefix(name, prefix))
		return variable{name, key, env[name], paste(key, env[name])}
	}
	var apache, bitnami []variable
	for _, name := range slices.Sorted(maps.Keys(env)) {
		switch {
		case strings.HasPrefix(name, bitnamiPrefix):
			bitnami = append(bitnami, pasted(name, bitnamiPrefix))
		case strings.HasPrefix(name, apachePrefix):
			apache = append(apache, pasted(name, apachePrefix))
		}
	}
	for _, v := range l.withoutOutvoted(apache, bitnami) {
		l.readPasted(v)
	}
	// No image knows Klamm's own variables, so they are taken as they stand.
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if strings.HasPrefix(name, klammPrefix) {
			l.readVariable(name, keyOf(name), env[name])
		}
	}
	l.readJVMOptions(env)
	l.container.ReadScriptVariables()
}

var variableNames = strings.NewReplacer("___", "-", "__", "_", "_", ".")

func keyOf(variable string) string { return variableNames.Replace(strings.ToLower(variable)) }

func (l *loader) readVariable(variable, name, text string) {
	origin := "$" + variable
	k := brokerScope.find(name)
	switch {
	case k == nil && slices.Contains(oldAddressKeys, name), k == nil && name == "zookeeper.connect":
	case k == nil && configprovider.IsKey(name):
	case k == nil:
		// The environment is shared with other programs, so an unknown name is not kept.
		if !isRetired(name) && !isUnrelated(name) {
			l.Warn(origin, "%q is not a setting, and is ignored%s", name, brokerScope.suggest(name))
		}
		return
	case k.isLeftOut(text):
		return
	}
	if name == "listeners" || name == "advertised.listeners" || name == "listener.security.protocol.map" {
		// Scripts end these with a list of further listeners, which may be empty.
		text = strings.TrimRight(trim(text), ",")
	}
	for _, placeholder := range []string{"_{HOSTNAME_COMMAND}", "_{PORT_COMMAND}"} {
		if strings.Contains(text, placeholder) && name == "advertised.listeners" {
			l.Warn(origin, "Klamm runs no command for %s; each connection is told an address that it can reach", placeholder)
			text = strings.ReplaceAll(text, placeholder, placeholders[placeholder])
		}
	}
	l.Set(name, text, origin)
}

// isLeftOut reports whether a variable is empty, as a compose file's way to leave it out.
func (k *key) isLeftOut(text string) bool {
	return trim(text) == "" && k.hasClosedSyntax() && k.Name != "log.cleanup.policy"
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

// listenerNames returns, in lower case, each name that the settings give a listener so far.
func (l *loader) listenerNames() (listeners []string) {
	for _, key := range []string{"listeners", "advertised.listeners", "controller.listener.names"} {
		for _, item := range split(strings.ToLower(l.values[key].raw)) {
			name, _, _ := strings.Cut(item, "://")
			listeners = append(listeners, name)
		}
	}
	return listeners
}

// mendListenerKeys restores the underscores and dashes of listener and
// mechanism names, which most images' naming rules turn into dots.
func (l *loader) mendListenerKeys() {
	listeners := l.listenerNames()
	for _, name := range slices.Sorted(maps.Keys(l.values)) {
		v, k := l.values[name], brokerScope.find(name)
		if k == nil || k.Name == name || sourceOf(v.origin) != "$" {
			continue
		}
		for _, listener := range listeners {
			for _, mechanism := range mechanismPrefixes {
				mended := listenerPrefix + listener + "." + mechanism + k.Name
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
