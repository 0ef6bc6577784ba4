package connect

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/klamm/klamm/internal/jaas"
	"github.com/klamm/klamm/internal/kerberos"
	"github.com/klamm/klamm/internal/keystore"
)

// dialTimeout is what the client allows a connection without TLS.
const dialTimeout = 10 * time.Second

func (p Properties) tlsConfig() (*tls.Config, error) {
	p, err := p.withTrustStoreOfJVM()
	if err != nil {
		return nil, err
	}
	get := keystore.FromProperties(p)
	keys, err := keystore.KeyStore(get).Load()
	if err != nil {
		return nil, err
	}
	trusted, err := keystore.TrustStore(get).Load()
	if err != nil {
		return nil, err
	}
	return &tls.Config{Certificates: keys.Identities, RootCAs: trusted.Pool()}, nil
}

func (p Properties) ignoredInStores() (ignored []string) {
	if p, err := p.withTrustStoreOfJVM(); err == nil && strings.HasSuffix(strings.ToUpper(p["security.protocol"]), "SSL") {
		get := keystore.FromProperties(p)
		for _, warning := range keystore.Warnings(keystore.KeyStore(get), keystore.TrustStore(get)) {
			ignored = append(ignored, "a part of "+supplied.Text(warning))
		}
	}
	return ignored
}

// forHost fits what tlsConfig returned to one server.
func (p Properties) forHost(config *tls.Config, host string) *tls.Config {
	algorithm, set := p["ssl.endpoint.identification.algorithm"]
	return keystore.ForServer(config, host, !set || algorithm != "")
}

// tlsDialer stands in for the client's own, which cannot tell a check which host it dialled.
func (p Properties) tlsDialer(config *tls.Config) kgo.Opt {
	return kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		host, _, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: dialTimeout}, Config: p.forHost(config, host)}
		return dialer.DialContext(ctx, network, address)
	})
}

func (p Properties) mechanism() (sasl.Mechanism, error) {
	name := strings.ToUpper(p["sasl.mechanism"])
	if name == kerberos.Mechanism || name == "" && p.namesKerberos() {
		return p.kerberosMechanism()
	}
	if name == "OAUTHBEARER" {
		if p["sasl.oauthbearer.token"] == "" {
			return nil, errors.New("OAUTHBEARER needs a ready token in sasl.oauthbearer.token")
		}
		return oauth.Auth{Token: p["sasl.oauthbearer.token"]}.AsMechanism(), nil
	}
	user, password, err := p.credentials()
	modules, _ := jaas.ParseModules(p["sasl.jaas.config"]) // credentials reports the error, if the setting is needed
	if err == nil && user == "" && modules == nil {
		modules, err = modulesOfJVM()
		user, password = credentialsIn(modules)
	}
	if err != nil {
		return nil, err
	}
	isToken := slices.ContainsFunc(modules, func(m jaas.Module) bool { return strings.EqualFold(m.Options["tokenauth"], "true") })
	var mechanism sasl.Mechanism
	switch name {
	case "PLAIN":
		mechanism = plain.Auth{User: user, Pass: password}.AsMechanism()
	case "SCRAM-SHA-256":
		mechanism = scram.Auth{User: user, Pass: password, IsToken: isToken}.AsSha256Mechanism()
	case "SCRAM-SHA-512":
		mechanism = scram.Auth{User: user, Pass: password, IsToken: isToken}.AsSha512Mechanism()
	default:
		return nil, fmt.Errorf("sasl.mechanism must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or GSSAPI, not %q", name)
	}
	if user == "" || password == "" {
		return nil, fmt.Errorf("%s needs a username and a password, in sasl.jaas.config, in sasl.username and sasl.password, or in the KafkaClient section of a JAAS file", name)
	}
	return mechanism, nil
}
