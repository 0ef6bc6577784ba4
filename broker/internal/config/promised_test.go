package config

import (
	"testing"

	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/internal/testkit/promised"
)

// A key that gains an effect adds a line, and one that loses it takes a line away.
func TestPromisedKeysExist(t *testing.T) {
	var lines []string
	for _, s := range []*scope{brokerScope, topicScope, groupScope, clientMetricsScope} {
		for name, k := range s.keys() {
			line := s.noun + " " + name
			lines = append(lines, line)
			if !k.is(setting.Inert | setting.Refused) {
				lines = append(lines, line+" has an effect")
			}
			if k.is(setting.Dynamic) && !k.is(setting.Refused) {
				lines = append(lines, line+" is dynamic")
			}
		}
	}
	promised.Hold(t, "settings", lines)
}
