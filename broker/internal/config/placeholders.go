package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// warnOfPlaceholders tells of secrets that look as if something should have filled them in.
func (l *loader) warnOfPlaceholders() {
	for _, name := range slices.Sorted(maps.Keys(l.values)) {
		v, k := l.values[name], brokerScope.find(name)
		if k != nil && (k.name == "sasl.jaas.config" || k.name == "klamm.scram.users") && strings.Contains(v.raw, `"${`) {
			l.warn(v.origin, "%s has a value that starts with ${, which is taken as it stands; placeholders are filled in only in a JAAS file", name)
		}
	}
}

// checkProviders refuses a value that one of config.providers should fill in.
// Klamm has none, so the placeholder itself would be the password or the path.
func (s *Settings) checkProviders() error {
	providers := map[string]bool{}
	for _, provider := range s.List("config.providers") {
		providers[provider] = true
	}
	if len(providers) == 0 {
		return nil
	}
	for _, values := range []map[string]value{s.static, s.clusterWide, s.own} {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if k := brokerScope.find(name); k == nil || k.is(inert) {
				continue
			}
			for _, placeholder := range strings.Split(values[name].raw, "${")[1:] {
				if provider, _, ok := strings.Cut(placeholder, ":"); ok && providers[provider] {
					return fmt.Errorf("%s has a placeholder for %q of config.providers, and Klamm runs no Java classes; give the value itself", name, provider)
				}
			}
		}
	}
	return nil
}
