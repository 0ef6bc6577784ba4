package sasl

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/config"
)

func TestFailedReloadOfKeysIsLoggedAfterTheirLocationHasChanged(t *testing.T) {
	keys := `{"keys":[{"kty":"OKP","crv":"Ed25519","x":"` + strings.Repeat("Q", 43) + `"}]}`
	var log bytes.Buffer
	var realm *Realm
	for range 2 {
		path := filepath.Join(t.TempDir(), "keys.json")
		require.NoError(t, os.WriteFile(path, []byte(keys), 0o600))
		settings, _, err := config.Load(config.Sources{Overrides: map[string]string{
			"sasl.enabled.mechanisms":            oauthName,
			"sasl.oauthbearer.jwks.endpoint.url": "file:" + path,
			"sasl.oauthbearer.expected.issuer":   "issuer",
			"sasl.oauthbearer.expected.audience": "audience",
		}})
		require.NoError(t, err)
		realm, err = NewRealm(settings, config.Listener{Name: "CLIENT"}, realm, zerolog.New(&log))
		require.NoError(t, err)
		require.NoError(t, os.Remove(path))
	}
	require.Empty(t, realm.keys.candidates(t.Context(), "unknown"))
	require.Contains(t, log.String(), "cannot reload the keys")
}
