package config

import (
	"testing"

	"github.com/klamm/klamm/internal/testkit/promised"
)

// A key that gains an effect adds a line, and one that loses it takes a line away.
func TestPromisedKeysExist(t *testing.T) {
	var lines []string
	for _, s := range []*scope{brokerScope, topicScope, groupScope, clientMetricsScope} {
		for name, k := range s.keys() {
			line := s.noun + " " + name
			lines = append(lines, line)
			if !k.is(inert | refused) {
				lines = append(lines, line+" has an effect")
			}
			if k.is(dynamic) && !k.is(refused) {
				lines = append(lines, line+" is dynamic")
			}
		}
	}
	promised.Hold(t, "settings", lines)
}
