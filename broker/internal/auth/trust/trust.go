// Package trust turns Kafka's ssl.* settings into TLS configurations, and a
// client's certificate into a principal.
//
// What it returns is immutable, and may be used from any goroutine.
package trust

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/internal/keystore"
)

// Server returns the TLS configuration of a listener.
func Server(settings *config.Settings, listener config.Listener) (*tls.Config, error) {
	own := settings.ForListener(listener.Name, "")
	c, err := common(own)
	if err != nil {
		return nil, err
	}
	if len(c.Certificates) == 0 {
		return nil, errors.New("TLS needs a key: set ssl.keystore.location, or ssl.keystore.key and ssl.keystore.certificate.chain")
	}
	c.ClientCAs, c.RootCAs = c.RootCAs, nil

	// As in Kafka, a SASL_SSL listener asks for certificates only if told to by its own name.
	if !listener.SASL || own.IsSetForListener("ssl.client.auth") {
		switch mode := own.String("ssl.client.auth"); strings.ToLower(mode) {
		case "required":
			c.ClientAuth = tls.RequireAndVerifyClientCert
		case "requested":
			c.ClientAuth = tls.VerifyClientCertIfGiven
		case "none":
		default:
			return nil, fmt.Errorf("ssl.client.auth is %q; expected required, requested or none", mode)
		}
	}
	return c, nil
}

// Client returns the TLS configuration for reaching a listener of another node
// at a host. A node shows the same certificate that it serves that listener with.
func Client(settings *config.Settings, listener, host string) (*tls.Config, error) {
	own := settings.ForListener(listener, "")
	c, err := common(own)
	if err != nil {
		return nil, err
	}
	return keystore.ForServer(c, host, own.String("ssl.endpoint.identification.algorithm") != ""), nil
}

func common(settings *config.Settings) (*tls.Config, error) {
	c := new(tls.Config)
	var err error
	if c.MinVersion, c.MaxVersion, err = readVersions(settings.List("ssl.enabled.protocols")); err != nil {
		return nil, err
	}
	if err := restrictSuites(c, settings.List("ssl.cipher.suites")); err != nil {
		return nil, err
	}
	if c.Certificates, err = keystore.Identities(settings.String); err != nil {
		return nil, err
	}
	trusted, err := keystore.Trusted(settings.String)
	if trusted != nil {
		c.RootCAs = poolOf(trusted)
	}
	return c, err
}

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}

// readVersions passes over the versions before 1.2, as Java does.
func readVersions(names []string) (lowest, highest uint16, err error) {
	has12, has13 := slices.Contains(names, "TLSv1.2"), slices.Contains(names, "TLSv1.3")
	switch {
	case has12 && has13, len(names) == 0:
		return tls.VersionTLS12, tls.VersionTLS13, nil
	case has12:
		return tls.VersionTLS12, tls.VersionTLS12, nil
	case has13:
		return tls.VersionTLS13, tls.VersionTLS13, nil
	}
	return 0, 0, errors.New("ssl.enabled.protocols names neither TLSv1.2 nor TLSv1.3")
}

// restrictSuites offers only what is named. crypto/tls takes TLS 1.3's suites
// all or not at all, so naming any of them offers the three.
func restrictSuites(c *tls.Config, names []string) error {
	if len(names) == 0 {
		return nil
	}
	has13 := false
	for _, suite := range tls.CipherSuites() {
		switch {
		case !slices.Contains(names, suite.Name):
		case slices.Contains(suite.SupportedVersions, tls.VersionTLS13):
			has13 = true
		default:
			c.CipherSuites = append(c.CipherSuites, suite.ID)
		}
	}
	if !has13 {
		c.MaxVersion = tls.VersionTLS12
	}
	if c.CipherSuites == nil {
		c.MinVersion = tls.VersionTLS13
	}
	if c.MinVersion > c.MaxVersion {
		return errors.New("ssl.cipher.suites names no suite that is served under ssl.enabled.protocols")
	}
	return nil
}
