package config

import (
	"testing"

	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/internal/testkit/promised"
)

// A key that gains an effect gains a word, and one that loses it loses the word.
func TestPromisedKeysExist(t *testing.T) {
	offer := promised.Offer{}
	for _, s := range []*scope{brokerScope, topicScope, groupScope, clientMetricsScope} {
		for name, k := range s.keys() {
			var words []string
			if !k.is(setting.Inert | setting.Refused) {
				words = append(words, "effective")
			}
			if k.is(setting.Dynamic) && !k.is(setting.Refused) {
				words = append(words, "dynamic")
			}
			offer[s.noun+" "+name] = words
		}
	}
	promised.Hold(t, "settings.txt", offer)
}
