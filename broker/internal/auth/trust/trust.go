// Package trust turns Kafka's ssl.* settings into TLS configurations, keeps them
// in step with the files that they name, and turns a client's certificate into
// a principal.
//
// [Stores] may be called from any goroutine. What it returns is immutable.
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
	"github.com/klamm/klamm/internal/setting"
)

// endpoint is a node's TLS for one listener: what it serves that listener with,
// and what it reaches the same listener of other nodes with. It is immutable.
type endpoint struct {
	settings      *config.Settings
	keys, trusted *keystore.Store

	// server is nil if the node only connects to the listener. Each has session
	// ticket keys of its own, so no session from before a change is resumed.
	server    *tls.Config
	client    *tls.Config
	checkHost bool
}

// nobody stands in for a trust store that altered settings name and that has never
// been read, as after a restart. The former store may trust whom the alter shut out.
var nobody = new(keystore.Store)

func newEndpoint(settings *config.Settings, name string, keys, trusted *keystore.Store) (*endpoint, error) {
	own := settings.ForListener(name, "")
	c := &tls.Config{Certificates: keys.Identities, RootCAs: trusted.Pool()}
	if trusted == nobody {
		c.RootCAs = x509.NewCertPool()
	}
	var err error
	if c.MinVersion, c.MaxVersion, err = readVersions(setting.SSLEnabledProtocols.Get(own)); err != nil {
		return nil, err
	}
	if err := restrictSuites(c, setting.SSLCipherSuites.Get(own)); err != nil {
		return nil, err
	}
	e := &endpoint{settings: settings, keys: keys, trusted: trusted, client: c, checkHost: setting.SSLEndpointIdentificationAlgorithm.Get(own) != ""}
	for _, listener := range settings.Node().Listeners {
		if listener.Name == name {
			e.server, err = forClients(c, own, listener)
		}
	}
	return e, err
}

func forClients(base *tls.Config, own *config.Settings, listener config.Listener) (*tls.Config, error) {
	if len(base.Certificates) == 0 {
		return nil, errors.New("TLS needs a key: set ssl.keystore.location, or ssl.keystore.key and ssl.keystore.certificate.chain")
	}
	c := base.Clone()
	c.ClientCAs, c.RootCAs = c.RootCAs, nil

	// As in Kafka, a SASL_SSL listener asks for certificates only if told to by its own name.
	if !listener.SASL || own.IsSetForListener(setting.SSLClientAuth.Ref) {
		switch mode := setting.SSLClientAuth.Get(own); strings.ToLower(mode) {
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

// tlsListeners names the listeners with TLS that a node serves or connects to.
func tlsListeners(settings *config.Settings) (names []string) {
	node := settings.Node()
	for _, listener := range node.Listeners {
		if listener.TLS {
			names = append(names, listener.Name)
		}
	}
	dialled := []string{node.ControllerListener}
	if node.Broker {
		dialled = append(dialled, node.InterBrokerListener)
	}
	for _, name := range dialled {
		// A listener with no known protocol is for package peer to report.
		if hasTLS, _, _ := settings.Security(name); hasTLS && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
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
