package sasl

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/internal/testkit/keytest"
)

func TestProviderIsCheckedAgainstTheJVMsTrustStoreIfJAASNamesNone(t *testing.T) {
	provider := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(keySetOf("one")) }))
	defer provider.Close()
	path := filepath.Join(t.TempDir(), "provider.pem")
	require.NoError(t, os.WriteFile(path, keytest.PEM("CERTIFICATE", provider.Certificate().Raw), 0o600))
	settings, _, err := config.Load(config.Sources{
		Environ:   []string{"KAFKA_OPTS=-Djavax.net.ssl.trustStore=" + filepath.ToSlash(path)},
		Overrides: map[string]string{"sasl.oauthbearer.jwks.endpoint.url": provider.URL},
	})
	require.NoError(t, err)
	_, err = openKeySet(settings, nil, nil, false, zerolog.Nop())
	require.NoError(t, err)

	another := string(keytest.PEM("CERTIFICATE", keytest.Issue(nil, "another").Raw))
	_, err = openKeySet(settings, map[string]string{"ssl.truststore.certificates": another}, nil, false, zerolog.Nop())
	require.ErrorContains(t, err, "unknown authority")
}

func TestHTTPSProviderIsNotFollowedToHTTP(t *testing.T) {
	serveKeys := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(keySetOf("one")) })
	plain := httptest.NewServer(serveKeys)
	defer plain.Close()
	routes := http.NewServeMux()
	routes.Handle("/keys", serveKeys)
	routes.Handle("/moved", http.RedirectHandler("/keys", http.StatusFound))
	routes.Handle("/loop", http.RedirectHandler("/loop", http.StatusFound))
	routes.Handle("/plain", http.RedirectHandler(plain.URL, http.StatusFound))
	provider := httptest.NewTLSServer(routes)
	defer provider.Close()
	open := func(path string) error {
		settings, _, err := config.Load(config.Sources{Overrides: map[string]string{"sasl.oauthbearer.jwks.endpoint.url": provider.URL + path}})
		require.NoError(t, err)
		_, err = openKeySet(settings, map[string]string{"ssl.truststore.certificates": string(keytest.PEM("CERTIFICATE", provider.Certificate().Raw))}, nil, false, zerolog.Nop())
		return err
	}
	require.NoError(t, open("/moved"))
	require.ErrorContains(t, open("/loop"), "redirects")
	require.ErrorContains(t, open("/plain"), "from https to http")
}
