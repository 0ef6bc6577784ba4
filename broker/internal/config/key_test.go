package config

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/setting"
)

func TestEveryDefaultIsValidAndCanonical(t *testing.T) {
	for _, scope := range []*scope{brokerScope, topicScope, groupScope, clientMetricsScope} {
		for name, k := range scope.keys() {
			require.NotEmpty(t, k.Doc, name)
			if k.Inherits != "" {
				require.Contains(t, brokerScope.keys(), k.Inherits, name)
			}
			if !k.is(setting.Nullable) {
				text, err := k.parse(k.Default)
				require.NoError(t, err, name)
				require.Equal(t, k.Default, text, name)
			}
		}
	}
}

func TestTopicAndGroupDefaultsEqualWhatTheyInherit(t *testing.T) {
	broker, warnings, err := Load(Sources{})
	require.NoError(t, err)
	require.Empty(t, warnings)
	for _, settings := range []*Settings{broker.Topic(nil).values, broker.Group(nil).values} {
		for name, k := range settings.scope.keys() {
			if !k.is(setting.Nullable) {
				require.Equal(t, k.Default, settings.text(name), name)
			}
			require.False(t, settings.isSet(name), name)
		}
	}
}

func TestKeyWithAnEffectTakesItsValueFromNoInertKey(t *testing.T) {
	broker := brokerScope.keys()
	for _, scope := range []*scope{topicScope, groupScope} {
		for name, k := range scope.keys() {
			if k.Inherits != "" && !k.is(setting.Inert) {
				require.False(t, broker[k.Inherits].is(setting.Inert), "%s has an effect, and inherits %s", name, k.Inherits)
			}
		}
	}
	for name, units := range fallbacks {
		for _, unit := range units {
			require.Equal(t, broker[name].is(setting.Inert), broker[unit.name].is(setting.Inert), "%s stands in for %s", unit.name, name)
		}
	}
}
