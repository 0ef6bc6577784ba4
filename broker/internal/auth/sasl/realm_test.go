package sasl

import (
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/internal/setting"
)

func TestKafkasTokenHandlersAreKnownInBothOfTheirPackages(t *testing.T) {
	for _, pkg := range []string{javaPackage + "oauthbearer.", javaPackage + "oauthbearer.secured."} {
		const prefix = "listener.name.plaintext.oauthbearer."
		settings, _, err := config.Load(config.Sources{Overrides: map[string]string{
			"sasl.enabled.mechanisms":                     oauthName,
			"sasl.oauthbearer.token.endpoint.url":         "file:token",
			prefix + "sasl.jaas.config":                   loginModules[oauthName] + " required;",
			prefix + "sasl.login.callback.handler.class":  pkg + "OAuthBearerLoginCallbackHandler",
			prefix + "sasl.server.callback.handler.class": pkg + "OAuthBearerValidatorCallbackHandler",
		}})
		require.NoError(t, err)
		_, err = Client(settings, "PLAINTEXT", setting.SASLMechanismInterBrokerProtocol)
		require.NoError(t, err, pkg)
		_, err = NewRealm(settings, config.Listener{Name: "PLAINTEXT"}, nil, zerolog.Nop())
		require.ErrorContains(t, err, "OAUTHBEARER needs sasl.oauthbearer.jwks.endpoint.url", "the validator must never mean unsecured tokens")
	}
}
