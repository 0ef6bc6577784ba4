package sasl

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/jaas"
)

func TestFirstModuleOfAClassToGiveAnOptionWins(t *testing.T) {
	modules, err := jaas.ParseModules(`b.Module required x="other"; a.Module required x="first"; a.Module optional x="later" y="added";`)
	require.NoError(t, err)
	require.Equal(t, map[string]string{"x": "first", "y": "added"}, optionsOf(modules, "a.Module"))
	require.Nil(t, optionsOf(modules, "c.Module"))
}

func TestPlaceholdersOfAJAASFileComeFromTheJVMsOptions(t *testing.T) {
	path := filepath.Join(t.TempDir(), "jaas.conf")
	require.NoError(t, os.WriteFile(path, []byte("KafkaServer {\n"+loginModules[plainName]+` required user_admin="${admin.password}"; };`), 0o600))
	options := func(environ ...string) (map[string]string, error) {
		settings, _, err := config.Load(config.Sources{Environ: append(environ, "JAVA_TOOL_OPTIONS=-Djava.security.auth.login.config="+path)})
		require.NoError(t, err)
		settings, err = settings.With(map[string]string{"node.id": "2"})
		require.NoError(t, err)
		return jaasOptions(settings.WithDynamic(nil, nil), "APP", plainName)
	}
	filled, err := options("KAFKA_OPTS=-Dadmin.password=real")
	require.NoError(t, err)
	require.Equal(t, map[string]string{"user_admin": "real"}, filled)
	_, err = options()
	require.ErrorContains(t, err, "line 2, column 77: ${admin.password} has no value")
}

func TestValidatorOfSignedTokensOutranksTheUnsecuredModule(t *testing.T) {
	settings, _, err := config.Load(config.Sources{Overrides: map[string]string{
		"sasl.enabled.mechanisms":              oauthName,
		"sasl.jaas.config":                     loginModules[oauthName] + " required;",
		"sasl.oauthbearer.jwt.validator.class": javaPackage + "oauthbearer.BrokerJwtValidator",
	}})
	require.NoError(t, err)
	_, err = NewRealm(settings, config.Listener{Name: "PLAINTEXT"}, nil, zerolog.Nop())
	require.ErrorContains(t, err, "OAUTHBEARER needs sasl.oauthbearer.jwks.endpoint.url")
}

// FuzzTokens holds that no pair of messages logs in a client without the secret.
func FuzzTokens(f *testing.F) {
	f.Add([]byte("\x00node\x00guess"), []byte(nil))
	f.Add([]byte("n,,n=node,r=abc,tokenauth=false"), []byte("c=biws,r=abc,p=AAAA"))
	f.Add([]byte("n,a=node,\x01auth=Bearer eyJhbGciOiJub25lIn0.eyJzdWIiOiJub2RlIiwiZXhwIjo5ZTl9.\x01\x01"), []byte{1})
	const secret = "not in any corpus, 7f3a9c1e"
	options := map[string]string{"user_node": secret, "username": "node", "password": secret, "unsecuredValidatorRequiredScope": "7f3a9c1e5b"}
	plain, err := newPlain(options)
	require.NoError(f, err)
	scram, err := newSCRAM(scram256Name, options, true, "")
	require.NoError(f, err)
	unsecured, err := unsecuredTokens(options)
	require.NoError(f, err)

	f.Fuzz(func(t *testing.T, first, second []byte) {
		for _, step := range []conversation{plain(), scram(), (&oauthExchange{validate: unsecured}).step} {
			_, proved, err := step(context.Background(), first, metadata.Empty())
			require.Nil(t, proved)
			if err == nil {
				_, proved, err = step(context.Background(), second, metadata.Empty())
				require.Nil(t, proved)
				require.Error(t, err)
			}
		}
	})
}
