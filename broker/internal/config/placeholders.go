package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/klamm/klamm/internal/setting"
)

// unfilled matches ${NAME} and ${NAME:MORE}, unless a backslash escapes the $.
var unfilled = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[^\\]\$\{[A-Za-z_][\w.-]*(:[^}"]*)?\}`)
})

var errUnfilled = errors.New(`has a placeholder ${NAME}, which is filled in only in a JAAS file; give the value itself. ` +
	`If that text is the password, put a backslash before the $, written \\$ in a properties file or a KAFKA_ variable`)

// checkPlaceholders refuses a value that something should have filled in, since the
// placeholder itself would be the password or the path. Klamm runs none of
// config.providers, and nothing fills in a login outside a JAAS file.
func (s *Settings) checkPlaceholders() error {
	providers := setting.ConfigProviders.Get(s)
	for _, values := range []map[string]value{s.static, s.clusterWide, s.own} {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			k, raw := brokerScope.find(name), values[name].raw
			if k == nil || k.is(setting.Inert) || !strings.Contains(raw, "${") {
				continue
			}
			for _, provider := range providers {
				if strings.Contains(raw, "${"+provider+":") {
					return fmt.Errorf("%s has a placeholder for %q of config.providers, and Klamm runs no Java classes; give the value itself", name, provider)
				}
			}
			if (k.Name == "sasl.jaas.config" || k.Name == "klamm.scram.users") && unfilled().MatchString(raw) {
				return s.blame(name, errUnfilled)
			}
		}
	}
	return nil
}
