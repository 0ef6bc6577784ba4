package config

import (
	"fmt"
	"strings"

	"github.com/klamm/klamm/internal/configprovider"
	"github.com/klamm/klamm/internal/keyname"
	"github.com/klamm/klamm/internal/properties"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/internal/textfile"
)

func (l *loader) readFile(path string) {
	text, err := textfile.Read(path)
	if err != nil {
		l.errs = append(l.errs, fmt.Errorf("cannot read settings: %w", err))
		return
	}
	l.readProperties(path, text)
}

func (l *loader) readProperties(path, text string) {
	seen := map[string]properties.Entry{}
	for entry := range properties.Entries(text, syntaxOf) {
		origin := fmt.Sprintf("%s:%d", path, entry.Line)
		switch {
		case entry.Severity >= properties.Ambiguous:
			l.Fail(origin, "%s", entry.Problem)
			continue
		case entry.Severity == properties.Doubtful:
			l.Warn(origin, "%s", entry.Problem)
		case mayBeSecret(entry):
			l.Warn(origin, "this line sets no key, and is ignored; if it belongs to a value above, end the line before it with a backslash")
			continue
		}
		if earlier, repeated := seen[entry.Key]; repeated && earlier.Value != entry.Value {
			l.Warn(origin, "%s was already set on line %d; the later value is used", entry.Key, earlier.Line)
		}
		seen[entry.Key] = entry
		l.Set(entry.Key, entry.Value, origin)
	}
	if trim(text) == "" {
		l.Warn(path, "the file is empty, so it sets nothing")
	}
}

// mayBeSecret reports whether an entry may be a piece of a PEM key, a JAAS value
// or a password whose line has come loose. Its "key" must then be neither
// logged nor kept, since DescribeConfigs lists the names of unknown keys.
func mayBeSecret(entry properties.Entry) bool {
	const longestSlip = 2
	if brokerScope.find(entry.Key) != nil || isRetired(entry.Key) || configprovider.IsKey(entry.Key) || keyname.Plausible(entry.Key) && entry.Value != "" {
		return false
	}
	_, distance := brokerScope.nearest(flatten(entry.Key))
	return distance > longestSlip
}

// syntaxOf is the [properties.Schema] of a broker.
func syntaxOf(name string) properties.Syntax {
	switch k := brokerScope.find(name); {
	case k == nil && configprovider.IsKey(name):
		return properties.Text
	case k == nil:
		return properties.Unknown
	case k.hasClosedSyntax():
		return properties.Closed
	case k.is(setting.Inert):
		return properties.Unused
	case k.Kind == setting.Password:
		return properties.Secret
	case isPath(k.Name):
		return properties.Path
	}
	return properties.Text
}

func isPath(name string) bool {
	return strings.HasSuffix(name, ".dir") || strings.HasSuffix(name, ".dirs") || strings.HasSuffix(name, ".location") || name == loginConfigKey || name == krb5ConfKey
}

// hasClosedSyntax reports whether no valid value of the key holds a comment mark.
func (k *key) hasClosedSyntax() bool {
	switch k.Name {
	case "listeners", "advertised.listeners", "listener.security.protocol.map", "controller.listener.names",
		"inter.broker.listener.name", "controller.quorum.voters", "controller.quorum.bootstrap.servers",
		"sasl.enabled.mechanisms", "sasl.mechanism.inter.broker.protocol", "sasl.mechanism.controller.protocol",
		"ssl.keystore.type", "ssl.truststore.type", "ssl.enabled.protocols", "authorizer.class.name":
		return true
	}
	return k.Valid != "" || k.Kind != setting.String && k.Kind != setting.List && k.Kind != setting.Password
}
