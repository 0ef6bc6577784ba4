package clientconfig

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/klamm/klamm/internal/jaas"
	"github.com/klamm/klamm/internal/kerberos"
	"github.com/klamm/klamm/internal/keystore"
	"github.com/klamm/klamm/internal/setting"
)

// TLS returns the keys and the authorities that the properties name.
func TLS(p map[string]string) (*tls.Config, error) {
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

// ForHost fits what [TLS] returned to one server.
func ForHost(p map[string]string, config *tls.Config, host string) *tls.Config {
	algorithm, set := p["ssl.endpoint.identification.algorithm"]
	return keystore.ForServer(config, host, !set || algorithm != "")
}

// overTLS stands in for the client's own dialer, which cannot tell a check which host it dialled.
func overTLS(dial Dial, p map[string]string, config *tls.Config) Dial {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		host, _, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		raw, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		secured := tls.Client(raw, ForHost(p, config, host))
		if err := secured.HandshakeContext(ctx); err != nil {
			_ = raw.Close()
			return nil, err
		}
		return secured, nil
	}
}

// Credentials takes librdkafka's keys, or else the options of Java's sasl.jaas.config.
func Credentials(p map[string]string) (user, password string, err error) {
	user, password = p["sasl.username"], p["sasl.password"]
	if user != "" && password != "" {
		return user, password, nil
	}
	modules, err := jaas.ParseModules(p["sasl.jaas.config"])
	if err != nil {
		return "", "", fmt.Errorf("sasl.jaas.config: %w", err)
	}
	for _, module := range modules {
		user, password = cmp.Or(user, module.Options["username"]), cmp.Or(password, module.Options["password"])
	}
	return user, password, nil
}

// IsToken reports whether the modules log in with a delegation token.
func IsToken(modules []jaas.Module) bool {
	return slices.ContainsFunc(modules, func(m jaas.Module) bool { return strings.EqualFold(m.Options["tokenauth"], "true") })
}

func (c Config) mechanism() (sasl.Mechanism, error) {
	p := c.Properties
	name := strings.ToUpper(p["sasl.mechanism"])
	if name == kerberos.Mechanism {
		return c.Kerberos()
	}
	if name == "OAUTHBEARER" {
		if p["sasl.oauthbearer.token"] == "" {
			return nil, errors.New("OAUTHBEARER needs a ready token in sasl.oauthbearer.token")
		}
		return oauth.Auth{Token: p["sasl.oauthbearer.token"]}.AsMechanism(), nil
	}
	user, password, err := Credentials(p)
	if err != nil {
		return nil, err
	}
	modules, _ := jaas.ParseModules(p["sasl.jaas.config"]) // Credentials reports the error, if the setting is needed
	var mechanism sasl.Mechanism
	switch name {
	case "PLAIN":
		mechanism = plain.Auth{User: user, Pass: password}.AsMechanism()
	case "SCRAM-SHA-256":
		mechanism = scram.Auth{User: user, Pass: password, IsToken: IsToken(modules)}.AsSha256Mechanism()
	case "SCRAM-SHA-512":
		mechanism = scram.Auth{User: user, Pass: password, IsToken: IsToken(modules)}.AsSha512Mechanism()
	default:
		return nil, fmt.Errorf("sasl.mechanism must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or GSSAPI, not %q", name)
	}
	if user == "" || password == "" {
		return nil, fmt.Errorf("%s needs a username and a password, in sasl.jaas.config, in sasl.username and sasl.password, or in the KafkaClient section of a JAAS file", name)
	}
	return mechanism, nil
}

// Renewal reads the settings that say when a Kerberos ticket is replaced.
func Renewal(p map[string]string) (renewal kerberos.Renewal, err error) {
	number := func(key *setting.Row) float64 {
		value, parseErr := strconv.ParseFloat(cmp.Or(p[key.Name], key.Default), 64)
		if parseErr != nil {
			err = fmt.Errorf("%s must be a number, not %q", key.Name, p[key.Name])
		}
		return value
	}
	renewal = kerberos.Renewal{
		WindowFactor: number(setting.SASLKerberosTicketRenewWindowFactor.Row),
		Jitter:       number(setting.SASLKerberosTicketRenewJitter.Row),
		MinInterval:  time.Duration(number(setting.SASLKerberosMinTimeBeforeRelogin.Row)) * time.Millisecond,
		KinitCommand: cmp.Or(p[setting.SASLKerberosKinitCmd.Name], setting.SASLKerberosKinitCmd.Default),
	}
	return renewal, err
}
