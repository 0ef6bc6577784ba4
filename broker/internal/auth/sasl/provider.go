package sasl

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/internal/keystore"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/internal/textfile"
)

// These bound a request to an identity provider, for its keys or for a token.
const (
	providerTimeout  = 10 * time.Second
	maxProviderBytes = 1 << 20
	maxRedirects     = 10
)

// provider is where keys or tokens come from: an identity provider, or a file.
type provider struct {
	location *url.URL
	// These are for https. As in Kafka, the ssl.* options of JAAS name them, or else the JVM's options.
	keys, trusted keystore.Source
}

func newProvider(settings *config.Settings, key setting.BrokerKey[string], options map[string]string) (provider, error) {
	location, err := url.Parse(key.Get(settings))
	if err != nil || location.Scheme != "file" && location.Scheme != "http" && location.Scheme != "https" {
		return provider{}, fmt.Errorf("%s must be a file:, http: or https: URL", key)
	}
	if location.Scheme != "https" {
		return provider{location: location}, nil
	}
	ssl := make(map[string]string)
	maps.Copy(ssl, options)
	if ssl["ssl.truststore.location"] == "" && ssl["ssl.truststore.certificates"] == "" {
		ssl["ssl.truststore.location"], ssl["ssl.truststore.password"], _, err = settings.SystemProperties().TrustStore()
	}
	get := keystore.FromProperties(ssl)
	return provider{location, keystore.KeyStore(get), keystore.TrustStore(get)}, err
}

func (p provider) isFile() bool { return p.location.Scheme == "file" }

func (p provider) equal(other provider) bool {
	return p.location.String() == other.location.String() && p.keys == other.keys && p.trusted == other.trusted
}

// fetch returns the body of a reply, or the content of a file.
func (p provider) fetch(ctx context.Context, request *http.Request) ([]byte, error) {
	if p.isFile() {
		text, err := textfile.Read(p.location.Opaque + p.location.Path)
		return []byte(text), err
	}
	// Without keep-alive no goroutine outlives the request.
	transport := &http.Transport{DisableKeepAlives: true}
	if p.location.Scheme == "https" {
		var err error
		if transport.TLSClientConfig, err = p.tlsConfig(); err != nil {
			return nil, fmt.Errorf("TLS for %s: %w", p.location.Host, err)
		}
	}
	client := http.Client{Timeout: providerTimeout, Transport: transport, CheckRedirect: checkRedirect}
	response, err := client.Do(request.WithContext(ctx))
	if err != nil {
		return nil, keystore.Explain(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", request.URL.Redacted(), response.Status)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxProviderBytes+1))
	if len(body) > maxProviderBytes {
		return nil, fmt.Errorf("%s answered with more than %d bytes", request.URL.Redacted(), maxProviderBytes)
	}
	return body, err
}

// checkRedirect keeps keys and the node's client secret off plain HTTP, as Java does.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	switch {
	case earlier[0].URL.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("a redirect from https to http is not followed")
	case len(earlier) >= maxRedirects:
		return errors.New("too many redirects")
	}
	return nil
}

// tlsConfig reads the stores for each request, as there are few.
func (p provider) tlsConfig() (*tls.Config, error) {
	keys, err := p.keys.Load()
	if err != nil {
		return nil, err
	}
	trusted, err := p.trusted.Load()
	if err != nil {
		return nil, err
	}
	return &tls.Config{Certificates: keys.Identities, RootCAs: trusted.Pool()}, nil
}
