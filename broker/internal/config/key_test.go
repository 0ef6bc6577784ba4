package config

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryDefaultIsValidAndCanonical(t *testing.T) {
	for _, scope := range []*scope{brokerScope, topicScope, groupScope, clientMetricsScope} {
		for name, k := range scope.keys() {
			require.NotEmpty(t, k.doc, name)
			if k.inherits != "" {
				require.Contains(t, brokerScope.keys(), k.inherits, name)
			}
			if !k.is(nullable) {
				text, err := k.parse(k.standard)
				require.NoError(t, err, name)
				require.Equal(t, k.standard, text, name)
			}
		}
	}
}

func TestTopicAndGroupDefaultsEqualWhatTheyInherit(t *testing.T) {
	broker, warnings, err := Load(Sources{})
	require.NoError(t, err)
	require.Empty(t, warnings)
	for _, settings := range []*Settings{broker.Topic(nil), broker.Group(nil)} {
		for name, k := range settings.scope.keys() {
			if !k.is(nullable) {
				require.Equal(t, k.standard, settings.String(name), name)
			}
			require.False(t, settings.IsSet(name), name)
		}
	}
}
