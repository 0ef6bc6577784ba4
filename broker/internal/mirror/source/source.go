// Package source connects to the cluster that a mirror copies from.
//
// A mirror's settings come from a user, so they never make the broker read a file,
// ask a config provider or run a command: any that would is refused.
package source

import (
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/klamm/klamm/internal/clientconfig"
	"github.com/klamm/klamm/internal/kerberos"
	"github.com/klamm/klamm/internal/keyname"
	"github.com/klamm/klamm/internal/setting"
)

// Open returns a client for a mirror's Client settings, which the caller closes. It does
// not connect yet. dial is nil for the operating system's network. No error holds a secret.
func Open(settings map[string]string, dial clientconfig.Dial, more ...kgo.Opt) (*kgo.Client, error) {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if clientconfig.IsInline(key) {
			continue
		}
		if !keyname.Plausible(key) {
			key = "with such a name" // which may be a loose line of a secret
		}
		return nil, fmt.Errorf("a mirror takes no client setting %s; brokers read no file for a mirror, so give keys and certificates as PEM text, as klamm mirror create does", key)
	}
	properties := map[string]string{"client.id": "klamm-mirror"}
	maps.Copy(properties, settings)
	options, err := clientconfig.Config{Properties: properties, Dial: dial, Kerberos: func() (sasl.Mechanism, error) {
		renewal, err := clientconfig.Renewal(properties)
		if err != nil {
			return nil, err
		}
		return kerberos.Import(properties[clientconfig.KerberosLoginKey], properties[setting.SASLKerberosServiceName.Name], renewal)
	}}.Options()
	if err != nil {
		return nil, err
	}
	return kgo.NewClient(append(append(options, kgo.DisableClientMetrics()), more...)...)
}
