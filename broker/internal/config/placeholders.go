package config

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// unfilled matches ${NAME} and ${NAME:MORE}, unless a backslash escapes the $.
var unfilled = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|[^\\])\$\{[A-Za-z_][\w.-]*(:[^}"]*)?\}`)
})

var errUnfilled = errors.New(`has a placeholder that nothing fills in: ${NAME} works only in a JAAS file, and ${PROVIDER:KEY} only for one of config.providers. ` +
	`If that text is the password, put a backslash before the $, written \\$ in a properties file or a KAFKA_ variable`)

// checkPlaceholders refuses a login that something should have filled in, since the
// placeholder itself would be the password.
func (s *Settings) checkPlaceholders() error {
	for _, values := range []map[string]value{s.static, s.clusterWide, s.own} {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			k, written := brokerScope.find(name), cmp.Or(values[name].masked, values[name].raw)
			if k != nil && (k.Name == "sasl.jaas.config" || k.Name == "klamm.scram.users") && strings.Contains(written, "${") && unfilled().MatchString(written) {
				return s.blame(name, errUnfilled)
			}
		}
	}
	return nil
}
